package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// historyDir holds the archive from which all of t's trials and loops start.
func historyDir(t *target) string { return filepath.Join(t.Name, "history") }

// buildHistories gives every target its archive, after fuzzing a history for
// those that bring none.
func (e *experiment) buildHistories(ctx context.Context) error {
	type job struct {
		target *target
		name   string
	}
	var jobs []job
	folders := make(map[*target][]string)
	for _, t := range e.targets {
		folders[t] = slices.Clone(t.History)
		if len(t.History) > 0 {
			continue
		}
		for i := range e.History {
			name := filepath.Join(t.Name, fmt.Sprintf("history-%d", i+1))
			jobs = append(jobs, job{t, name})
			folders[t] = append(folders[t], e.path(name, "out"))
		}
	}

	err := e.each(ctx, len(jobs), func(ctx context.Context, i int) error {
		t, name := jobs[i].target, jobs[i].name
		_, err := step(e, name, func(dir string) (int, error) {
			return e.fuzz(ctx, t.historyCommand(), t.Seeds, filepath.Join(dir, "out"), e.HistoryTime, randSeed(name))
		})
		return err
	})
	if err != nil {
		return err
	}
	return e.each(ctx, len(e.targets), func(ctx context.Context, i int) error {
		t := e.targets[i]
		_, err := step(e, historyDir(t), func(dir string) (targetStats, error) {
			return archiveHistory(ctx, e.archive(dir, t), folders[t])
		})
		return err
	})
}

// archiveHistory ingests the campaigns in folders and leaves them measured on
// the version that the trials will fuzz.
func archiveHistory(ctx context.Context, a archive, folders []string) (targetStats, error) {
	t := a.target
	if err := a.ingest(ctx, t.historyCommand(), folders...); err != nil {
		return targetStats{}, err
	}
	// afl-fuzz trims the seeds in its queue, so the originals need archiving.
	if err := a.ingest(ctx, t.historyCommand(), "--collection", t.Seeds); err != nil {
		return targetStats{}, err
	}
	if len(t.HistoryCommand) > 0 {
		if err := a.measure(ctx); err != nil {
			return targetStats{}, err
		}
	}
	return a.stats(ctx)
}

func (t *target) historyCommand() []string {
	if len(t.HistoryCommand) > 0 {
		return t.HistoryCommand
	}
	return t.Command
}
