// Package cmin minimises a folder of inputs, as afl-cmin does: it ingests them
// as a collection, and writes a smallest cover that holds up when run again.
package cmin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/cmd/internal/corpus"
	"github.com/mcmdb/mcmdb/cmd/internal/ingest"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
	"github.com/mcmdb/mcmdb/showmap"
	"github.com/mcmdb/mcmdb/store"
)

// A Job is one minimisation.
type Job struct {
	Pipeline *ingest.Pipeline
	// Live is the pipeline's tracer.
	Live *ingest.Live
	// Inputs is a collection.
	Inputs *campaign.Campaign
	// Classes keeps hit-count classes as well as edges.
	Classes bool
	// Runs is how often to confirm a seed of an unstable program, as in
	// [showmap.Options].
	Runs   int
	Output *corpus.Folder
	// Traces, unless empty, is a folder for the trace of every input.
	Traces string
}

// A Result is a cover that has been written.
type Result struct {
	*minimize.Result
	// Files holds the names of the seeds' files.
	Files []string
	// Inputs counts the files that they were chosen from.
	Inputs int
}

// Run does the job.
func (j *Job) Run(ctx context.Context) (r Result, err error) {
	if _, _, err := j.Pipeline.CatchUp(ctx); err != nil {
		return r, err
	}
	added, err := j.Pipeline.Ingest(ctx, j.Inputs, ingest.Options{})
	if err != nil {
		return r, err
	}
	r.Inputs = len(j.Inputs.Entries)
	err = j.Pipeline.View(ctx, func(s *store.Snapshot) error {
		h, err := s.History(ctx, j.Live.Build(), added.Campaign)
		if err != nil {
			return err
		}
		if h.Index.Candidates == 0 {
			return errors.New("no input qualifies: each is empty, or " + j.rejection())
		}
		if r.Result, err = cover(ctx, h.Index, j.Classes, j.replayer(s, h.Build), j.Live.Program.Unstable()); err != nil {
			return err
		}
		if r.Files, err = j.write(ctx, s, added.Listed, r.Seeds); err != nil || j.Traces == "" {
			return err
		}
		return j.writeTraces(ctx, s, added.Listed)
	})
	return r, err
}

func (j *Job) rejection() string {
	if j.Live.Accept != nil && !j.Live.Accept(showmap.Normal) {
		return "does not crash"
	}
	return "crashes or times out; check the program's arguments, -t and -m"
}

// replayer returns nil for a program that has never been seen to vary.
func (j *Job) replayer(s *store.Snapshot, build store.Build) replayer {
	if j.Runs == 1 || j.Runs == 0 && !build.Unstable {
		return nil
	}
	return func(ctx context.Context, seeds []index.Input, confirm bool) ([]index.Candidate, error) {
		data := make([][]byte, len(seeds))
		err := s.Inputs(ctx, idsOf(seeds), func(i int, stored []byte) error {
			data[i] = stored
			return nil
		})
		if err != nil {
			return nil, err
		}
		runs := 1
		if confirm {
			runs = j.Runs
		}
		traces, err := j.Live.Program.Confirm(ctx, data, runs)
		confirmed := make([]index.Candidate, len(traces))
		for i, t := range traces {
			if confirmed[i].Input = seeds[i]; j.Live.Judge(t).Outcome == showmap.Normal {
				confirmed[i].Edges, confirmed[i].Classes = t.Edges.ToArray(), t.Classes
			}
		}
		return confirmed, err
	}
}

func idsOf(inputs []index.Input) []index.ID {
	ids := make([]index.ID, len(inputs))
	for i, in := range inputs {
		ids[i] = in.ID
	}
	return ids
}

func (j *Job) write(ctx context.Context, s *store.Snapshot, entries []store.Entry, chosen []minimize.Seed) ([]string, error) {
	positions := make(map[index.ID]int, len(chosen))
	ids, seeds := make([]index.ID, len(chosen)), make([]corpus.Seed, len(chosen))
	for i, seed := range chosen {
		positions[seed.ID], ids[i], seeds[i].ID = i, seed.ID, seed.ID
	}
	for _, e := range entries {
		if i, ok := positions[e.Input]; ok && seeds[i].Source == "" {
			seeds[i].Source = e.Name
		}
	}
	return j.Output.Write(ctx, seeds, corpus.Original, func(put func(int, []byte) error) error { return s.Inputs(ctx, ids, put) })
}

// writeTraces writes a file of edge:class lines for each input, as afl-showmap
// does. Inputs of one name are told apart by their hashes.
func (j *Job) writeTraces(ctx context.Context, s *store.Snapshot, entries []store.Entry) error {
	if err := os.MkdirAll(j.Traces, 0o777); err != nil {
		return err
	}
	ids := make([]index.ID, len(entries))
	for i, e := range entries {
		ids[i] = e.Input
	}
	taken := make(map[string]bool)
	return s.Traces(ctx, j.Live.Build(), ids, index.WithClasses, func(i int, t store.Trace) error {
		name := campaign.SafeName(campaign.OriginalName(entries[i].Name))
		if taken[name] {
			name += "-" + t.Input.Short()
		}
		taken[name] = true
		var lines []byte
		for n, edge := range t.Edges {
			class := uint8(1)
			if j.Classes {
				class = t.Classes[n]
			}
			lines = fmt.Appendf(lines, "%06d:%d\n", edge, class)
		}
		return os.WriteFile(filepath.Join(j.Traces, name), lines, 0o666)
	})
}
