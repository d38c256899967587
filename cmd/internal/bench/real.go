package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
)

// live times ingesting a real set against the floor, and selecting from it
// against afl-cmin.
func (b *bench) live(ctx context.Context, s realSet) error {
	u, err := b.unpack(ctx, s)
	if err != nil {
		return err
	}
	flat, err := u.flat()
	if err != nil {
		return err
	}
	shares, err := u.shares()
	if err != nil {
		return err
	}
	db, argv := b.scratch("live.db"), append([]string{filepath.Join(b.programs, s.name)}, s.args...)
	jobs := []job{b.floor(argv, u.inputs), b.ingestAfresh(db, u, argv), b.aflShowmap(shares, argv), b.aflCmin(ctx, flat, argv)}
	speedups := []struct {
		algorithm string
		goal      float64
	}{{"mcm-cmin", 500}, {"mcm-max", 50}, {"mcm-opt", 10}, {"optimin", 10}}
	for _, speedup := range speedups {
		jobs = append(jobs, b.selecting(speedup.algorithm).job(b, db))
	}
	samples, err := b.race(ctx, jobs...)
	if err != nil {
		return err
	}
	floor, ingest, showmap, cmin, selects := samples[0], samples[1], samples[2], samples[3], samples[4:]

	kind, limit := "forking", 1.15
	if s.persistent {
		kind, limit = "persistent", 2
	}
	overFloor := func(work string, s sample) row {
		return row{work: work, measured: s.String(), ratio: figure(ratio(s.time, floor.time)) + " × the floor", peak: s.peak}
	}
	b.add(row{work: fmt.Sprintf("**%s** (%s, %s inputs): the floor", s.name, kind, count(len(u.inputs))), measured: floor.String()})
	b.add(overFloor("`afl-showmap -i`", showmap))
	b.add(overFloor("`afl-cmin`", cmin))
	r := overFloor("live `ingest`", ingest)
	r.goal, r.verdict = "≤ "+figure(limit)+" ×", judge(ratio(ingest.time, floor.time) <= limit)
	b.add(r)
	for i, s := range selects {
		speedup, goal := ratio(cmin.time, s.time), speedups[i].goal
		b.add(row{
			b.selecting(speedups[i].algorithm).name, s.String(), figure(speedup) + " × as fast as afl-cmin", s.peak,
			"≥ " + figure(goal) + " ×", judge(speedup >= goal && !s.killed && !s.cut()),
		})
	}
	return nil
}

// ingestAfresh measures a set into a new archive. It fails unless that runs as
// many inputs as the floor and the peers are given.
func (b *bench) ingestAfresh(db string, u *unpackedSet, argv []string) job {
	ingest := b.command(db, "ingest", slices.Concat(u.campaigns, []string{"--"}, argv)...).finished().without(db)
	return func(ctx context.Context) (sample, error) {
		s, err := ingest(ctx)
		if err != nil {
			return s, err
		}
		var result struct{ Measured int }
		if err = json.Unmarshal(s.stdout, &result); err == nil && result.Measured != len(u.inputs) {
			err = fmt.Errorf("ingest measured %d inputs, not %d", result.Measured, len(u.inputs))
		}
		return s, err
	}
}

// libFuzzer times ingest and cmin against the faster of libFuzzer's merges.
func (b *bench) libFuzzer(ctx context.Context) error {
	u, err := b.unpack(ctx, xmlread)
	if err != nil {
		return err
	}
	flat, err := u.flat()
	if err != nil {
		return err
	}
	program, out := filepath.Join(b.programs, libFuzzerProgram), b.scratch("minimal")
	samples, err := b.race(ctx,
		b.libFuzzerMerge(program, "-merge=1", flat),
		b.libFuzzerMerge(program, "-set_cover_merge=1", flat),
		b.ingestAfresh(b.scratch("live.db"), u, []string{program}),
		b.process(b.mcmdb, "cmin", "-i", flat, "-o", out, "--", program).writing(out),
	)
	if err != nil {
		return err
	}
	merge, setCover := samples[0], samples[1]
	b.add(row{work: fmt.Sprintf("**xmlread for libFuzzer** (%s inputs): `-merge=1`", count(len(u.inputs))), measured: merge.String(), peak: merge.peak})
	b.add(row{work: "`-set_cover_merge=1`", measured: setCover.String(), peak: setCover.peak})
	for i, name := range []string{"live `ingest`", "`cmin`"} {
		s := samples[2+i]
		r := ratio(s.time, min(merge.time, setCover.time))
		b.add(row{name, s.String(), figure(r) + " × the faster merge", s.peak, "< 1 ×", judge(r < 1)})
	}
	return nil
}

// size weighs one archive of all the real sets' recorded traces.
func (b *bench) size(ctx context.Context) error {
	db, entries := b.scratch("all.db"), 0
	for _, s := range realSets {
		u, err := b.unpack(ctx, s)
		if err != nil {
			return err
		}
		entries += u.entries
		for _, c := range u.campaigns {
			name := filepath.Base(c)
			ingest := b.ingestRecorded(db, s.name, c, filepath.Join(u.folder, "traces", name), filepath.Join(u.folder, "times", name+".csv"))
			if _, err := ingest.finished()(ctx); err != nil {
				return err
			}
		}
	}
	weigh := func(work string, goal int) error {
		size, err := fileSize(db)
		if err == nil {
			each := ratio(size, int64(entries))
			b.add(row{work, byteSize(size), figure(each) + " bytes an entry", 0, "≤ " + count(goal), judge(each <= float64(goal))})
		}
		return err
	}
	if err := weigh(fmt.Sprintf("**Archive of the real sets** (%s entries)", count(entries)), 1500); err != nil {
		return err
	}
	if _, err := b.command(db, "compact").finished()(ctx); err != nil {
		return err
	}
	return weigh("after `compact`", 500)
}

func (b *bench) ingestRecorded(db, target, folder, traces, times string) job {
	return b.command(db, "ingest", folder, "--traces", traces, "--times", times, "--target", target, "--build", buildLabel)
}
