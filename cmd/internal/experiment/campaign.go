package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
)

// A campaign is one trial, or one generation of a loop: select, fuzz, ingest.
type campaign struct {
	target     *target
	arm        arm
	repeat     int // which trial or loop, from 1
	generation int // from 1 in a loop; 0 for a trial
}

// A result is what one campaign achieved.
type result struct {
	Target     string
	Arm        arm
	Repeat     int
	Generation int

	Seeds        int // size of the corpus
	HistoryEdges int // edges in the archive beforehand
	SeedEdges    int // edges that the corpus carried in
	Edges        int // edges reached, those carried in included
	NewEdges     int // edges that the archive lacked
	Crashes      int // files that afl-fuzz saved as crashes
	Execs        int
}

// name is the campaign's folder within the experiment's.
func (c campaign) name() string {
	leaf := fmt.Sprintf("trial-%d", c.repeat)
	if c.generation > 0 {
		leaf = fmt.Sprintf("loop-%d-generation-%d", c.repeat, c.generation)
	}
	return filepath.Join(c.target.Name, string(c.arm), leaf)
}

// parent is the folder whose archive the campaign starts from.
func (c campaign) parent() string {
	if c.generation <= 1 {
		return historyDir(c.target)
	}
	c.generation--
	return c.name()
}

// randSeed gives each campaign its own random numbers, the same on every run.
func randSeed(name string) uint32 {
	return crc32.ChecksumIEEE([]byte(filepath.ToSlash(name)))
}

// finish returns c's result, running c unless that was done before.
func (e *experiment) finish(ctx context.Context, c campaign) (result, error) {
	r, err := step(e, c.name(), func(dir string) (result, error) {
		return e.runCampaign(ctx, c, dir)
	})
	if err != nil {
		return result{}, err
	}
	// Copies of the history would fill the disk: keep only each loop's latest.
	switch {
	case c.generation == 0:
		err = os.RemoveAll(e.path(c.name(), archiveName))
	case c.generation > 1:
		err = os.RemoveAll(e.path(c.parent(), archiveName))
	}
	return r, err
}

func (e *experiment) runCampaign(ctx context.Context, c campaign, dir string) (result, error) {
	t, seed := c.target, randSeed(c.name())
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	length := e.TrialTime
	if c.generation > 0 {
		length = e.GenerationTime
	}

	a := e.archive(dir, t)
	if err := copyFile(a.path, e.path(c.parent(), archiveName)); err != nil {
		return result{}, err
	}
	before, err := a.stats(ctx)
	if err != nil {
		return result{}, err
	}
	initial, err := countInputs(t.Seeds)
	if err != nil {
		return result{}, err
	}
	corpus, err := a.selectSeeds(ctx, in, c.arm.selectFlags(e.Seeds, initial, seed))
	if err != nil {
		return result{}, err
	}
	execs, err := e.fuzz(ctx, t.Command, in, out, length, seed)
	if err != nil {
		return result{}, err
	}
	name := filepath.Base(dir)
	if err := a.ingest(ctx, t.Command, "--name", name, out); err != nil {
		return result{}, err
	}
	after, err := a.stats(ctx)
	if err != nil {
		return result{}, err
	}
	i := slices.IndexFunc(after.Campaigns, func(s campaignStats) bool { return s.Name == name })
	if i < 0 || len(after.Campaigns) != len(before.Campaigns)+1 {
		return result{}, errors.New("mcmdb did not archive it as a new campaign")
	}
	return result{
		Target: t.Name, Arm: c.arm, Repeat: c.repeat, Generation: c.generation,
		Seeds:        len(corpus.Seeds),
		HistoryEdges: before.Edges,
		SeedEdges:    corpus.EdgesCovered,
		Edges:        after.Campaigns[i].Edges,
		NewEdges:     after.Edges - before.Edges,
		Crashes:      after.Campaigns[i].Crashes,
		Execs:        execs,
	}, nil
}
