package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mcmdb/mcmdb/store"
)

const (
	generatedTarget = "generated"
	buildLabel      = "recorded"
	// maxScale leaves a tenth of the longest history two campaigns.
	maxScale = 50
)

// A history is generated campaigns on one model.
type history struct {
	name  string
	model *model
	// finds is how many all its campaigns have together.
	campaigns, finds int
}

func (b *bench) newHistory(name string, s shape, campaigns, finds int) history {
	return history{name, newModel(s), max(campaigns/b.scale, 2), max(finds/b.scale/b.scale, 2*initialEntries)}
}

// findsIn returns the number of finds in the first n campaigns.
func (h history) findsIn(n int) int { return int(int64(h.finds) * int64(n) / int64(h.campaigns)) }

// campaign returns the queue of campaign i, which may lie beyond the history.
func (h history) campaign(i int) []generated {
	return h.model.campaign(i, h.findsIn(i+1)-h.findsIn(i))
}

func campaignName(i int) string { return fmt.Sprint("run", i+1) }

func campaignStart(i int) time.Time { return time.Date(2020, 1, 1+i, 0, 0, 0, 0, time.UTC) }

// archive returns an archive of the first n campaigns, which must not be changed.
// It goes on from the longest shorter one in the work folder.
func (b *bench) archive(ctx context.Context, h history, n int) (string, error) {
	path := func(n int) string {
		return filepath.Join(b.work, fmt.Sprintf("%s-%d-campaigns-%d-finds.db", h.name, n, h.findsIn(n)))
	}
	return path(n), keep(path(n), func(partial string) error {
		fmt.Fprintln(b.log, "  generating", path(n))
		done := n - 1
		for done > 0 && !exists(path(done)) {
			done--
		}
		if done > 0 {
			if err := copyFile(path(done), partial); err != nil {
				return err
			}
		}
		a, err := store.Create(partial, store.Options{})
		for i := done; i < n && err == nil; i++ {
			err = commitCampaign(ctx, a, i, h.campaign(i))
		}
		return err
	})
}

// commitCampaign writes campaign i in one transaction, as ingest would.
func commitCampaign(ctx context.Context, a *store.Archive, i int, queue []generated) error {
	inputs, traces, entries := make([][]byte, len(queue)), make([]store.Trace, len(queue)), make([]store.Entry, len(queue))
	for j, g := range queue {
		inputs[j], traces[j], entries[j] = g.data, g.trace, g.entry
	}
	build := store.RecordedBuild(generatedTarget, buildLabel)
	header := store.Campaign{Name: campaignName(i), Layout: "generated", Described: true, Start: campaignStart(i)}
	return a.Update(ctx, func(tx *store.Tx) error {
		if err := tx.AddInputs(inputs); err != nil {
			return err
		}
		if err := tx.AddTraces(build, traces); err != nil {
			return err
		}
		if _, _, err := tx.AddCampaign(ctx, build, header, entries); err != nil {
			return err
		}
		_, err := tx.Reindex(ctx, build)
		return err
	})
}

// writeCampaign lays campaign i out in folder as afl-fuzz would.
func writeCampaign(folder string, i int, queue []generated) error {
	instance := filepath.Join(folder, "default")
	if err := emptyFolder(filepath.Join(instance, "queue")); err != nil {
		return err
	}
	for _, g := range queue {
		if err := os.WriteFile(filepath.Join(instance, "queue", g.entry.Name), g.data, 0o666); err != nil {
			return err
		}
	}
	stats := fmt.Appendf(nil, "start_time : %d\n", campaignStart(i).Unix())
	return os.WriteFile(filepath.Join(instance, "fuzzer_stats"), stats, 0o666)
}

// writeRecording writes a queue's traces as afl-showmap -r would, and its times.
func writeRecording(traces, times string, queue []generated) error {
	if err := emptyFolder(traces); err != nil {
		return err
	}
	countOfClass := [...]int{1: 1, 2, 3, 5, 9, 17, 33, 129}
	table := []byte("name,exec_us\n")
	for _, g := range queue {
		var lines []byte
		for i, edge := range g.trace.Edges {
			lines = fmt.Appendf(lines, "%06d:%d\n", edge, countOfClass[g.trace.Classes[i]])
		}
		if err := os.WriteFile(filepath.Join(traces, g.entry.Name), lines, 0o666); err != nil {
			return err
		}
		table = fmt.Appendf(table, "%q,%d\n", g.entry.Name, g.trace.Time.Microseconds())
	}
	return os.WriteFile(times, table, 0o666)
}

// ingestingNext writes out the campaign that follows h, and returns the task of
// adding it.
func (b *bench) ingestingNext(h history) (task, error) {
	folder, traces, times := b.scratch("next"), b.scratch("next-traces"), b.scratch("next.csv")
	queue := h.campaign(h.campaigns)
	ingest := func(b *bench, db string) job { return b.ingestRecorded(db, generatedTarget, folder, traces, times) }
	return task{name: "`ingest --traces` of one more campaign", job: onCopy(ingest)},
		errors.Join(writeCampaign(folder, h.campaigns, queue), writeRecording(traces, times, queue))
}

// describeArchive says what a generated archive holds, by its own account.
func describeArchive(ctx context.Context, path string) (description string, err error) {
	size, err := fileSize(path)
	if err != nil {
		return "", err
	}
	a, err := store.Open(path, store.Options{})
	if err != nil {
		return "", err
	}
	err = a.View(ctx, func(s *store.Snapshot) error {
		inputs, err := s.CountInputs(generatedTarget)
		if err != nil {
			return err
		}
		h, err := s.History(ctx, store.RecordedBuild(generatedTarget, buildLabel))
		if err != nil {
			return err
		}
		description = fmt.Sprintf("%s inputs, %s campaigns, %s edges, %s", count(inputs), count(len(h.Members)), count(len(h.Index.Edges)), byteSize(size))
		return nil
	})
	return description, err
}
