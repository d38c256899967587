package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"
)

// settings are what must stay the same for results to be comparable. Targets,
// arms, trials, loops and generations can be added to an experiment later.
type settings struct {
	Seeds          int
	Timeout        time.Duration
	History        int
	HistoryTime    time.Duration
	TrialTime      time.Duration
	GenerationTime time.Duration
}

type experiment struct {
	settings
	targets                    []*target
	arms                       []arm
	trials, loops, generations int

	dir            string
	mcmdb, aflFuzz string
	jobs           int
	log            *log.Logger
}

func newExperiment(progress io.Writer) *experiment {
	return &experiment{log: log.New(progress, "", log.Ltime)}
}

func (e *experiment) path(elem ...string) string {
	return filepath.Join(e.dir, filepath.Join(elem...))
}

// run does whatever is not finished yet and returns every result.
func (e *experiment) run(ctx context.Context) ([]result, error) {
	if err := pin(e.path("settings.json"), e.settings); err != nil {
		return nil, err
	}
	for _, t := range e.targets {
		if err := pin(e.path(t.Name, "target.json"), t); err != nil {
			return nil, err
		}
	}
	if err := e.buildHistories(ctx); err != nil {
		return nil, err
	}
	var results []result
	for _, round := range e.schedule() {
		done := make([]result, len(round))
		err := e.each(ctx, len(round), func(ctx context.Context, i int) (err error) {
			done[i], err = e.finish(ctx, round[i])
			return err
		})
		if err != nil {
			return nil, err
		}
		results = append(results, done...)
	}
	return results, nil
}

// schedule lists the campaigns in rounds: the trials, then each generation of
// the loops. A campaign depends only on earlier rounds. Arms take turns, in an
// order that rotates, so that a change in the machine's load falls on all alike.
func (e *experiment) schedule() [][]campaign {
	rounds := make([][]campaign, 1+e.generations)
	for generation := range rounds {
		repeats := e.loops
		if generation == 0 {
			repeats = e.trials
		}
		for repeat := 1; repeat <= repeats; repeat++ {
			for _, t := range e.targets {
				if generation > 0 && t.SkipLoop {
					continue
				}
				for i := range e.arms {
					a := e.arms[(i+repeat+generation)%len(e.arms)]
					rounds[generation] = append(rounds[generation], campaign{t, a, repeat, generation})
				}
			}
		}
	}
	return rounds
}

// each calls do for 0 to n-1, e.jobs at a time, and stops at the first error.
func (e *experiment) each(ctx context.Context, n int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(e.jobs)
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i)
		})
	}
	return group.Wait()
}

// pin records want in a file, or fails if the file records something else.
func pin[T any](path string, want T) error {
	got, err := once(path, func() (T, error) {
		return want, os.MkdirAll(filepath.Dir(path), 0o777)
	})
	if err == nil && !reflect.DeepEqual(got, want) {
		return fmt.Errorf("%s records other settings, %+v; use those or a new -dir", path, got)
	}
	return err
}
