package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
)

//go:embed testdata/nightly.c
var nightlySource []byte

// nights ingests a campaign on a new build, night after night.
func (b *bench) nights(ctx context.Context) error {
	source, program := b.scratch("nightly.c"), b.scratch("nightly")
	if err := os.WriteFile(source, nightlySource, 0o666); err != nil {
		return err
	}
	// Optimising would fold the program's branches into one.
	if _, err := execute(ctx, "env", "AFL_DONT_OPTIMIZE=1", "afl-clang-fast", "-O0", "-o", program, source); err != nil {
		return err
	}

	h := b.newHistory("nights", ordinary, 200, 200*200)
	db, folder := b.scratch("nights.db"), b.scratch("out")
	nights := make([]sample, h.campaigns)
	for i := range nights {
		err := writeCampaign(folder, i, h.campaign(i))
		if err == nil {
			nights[i], err = b.command(db, "ingest", folder, "--", program, strconv.Itoa(i)).finished()(ctx)
		}
		if err != nil {
			return err
		}
	}
	last := nights[len(nights)-1]
	var result struct{ Measured int }
	if err := json.Unmarshal(last.stdout, &result); err != nil {
		return err
	}
	size, err := fileSize(db)
	if err != nil {
		return err
	}
	b.add(row{
		work:     fmt.Sprintf("**%d nights**, each with a new build and a campaign (generated, %d finds)", len(nights), h.findsIn(1)),
		measured: fmt.Sprintf("the last runs %s inputs; archive %s", count(result.Measured), byteSize(size)),
	})
	// The second span shows growth that a night's fixed cost hides in the first.
	for _, from := range []int{max(len(nights)/10, 1), len(nights) / 2} {
		before, after := typicalNight(nights[:from]), typicalNight(nights)
		growth, goal := ratio(after.time, before.time), ratio(len(nights), from)*aboutTenfold/10
		b.add(row{
			fmt.Sprintf("night %d, and night %d", from, len(nights)), fmt.Sprintf("%v → %v", before, after),
			figure(growth) + " ×", after.peak, "linear: ≤ " + figure(goal) + " ×", judge(growth <= goal),
		})
	}
	return nil
}

// typicalNight returns the median of the last tenth of the nights, since one
// night cannot be repeated.
func typicalNight(nights []sample) sample {
	recent := slices.Clone(nights[len(nights)-max(len(nights)/10, 1):])
	slices.SortFunc(recent, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
	return recent[len(recent)/2]
}
