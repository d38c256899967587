package ingest

import (
	"context"
	"slices"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

// Changes lists the inputs that behave otherwise on a build than before.
type Changes struct {
	// Crashing ran normally before and now crash or run out of memory. Hanging ran
	// normally before and now hang.
	Crashing, Hanging []Changed
	// Fixed crashed before and now run normally.
	Fixed []Changed
}

// A Changed input comes with the first entry that has it.
type Changed struct {
	Campaign store.Campaign
	Entry    store.Entry
}

// changes compares the planned inputs' outcomes on build with those on the
// build before it. Where that has no trace, the fuzzer's verdict stands.
func (pl *plan) changes(ctx context.Context, s *store.Snapshot, build store.Build) (Changes, error) {
	t, err := s.Target(build.Target)
	if err != nil {
		return Changes{}, err
	}
	before := make([]store.Outcome, len(pl.ids))
	for i, crash := range pl.crashes {
		if crash {
			before[i] = store.Crashed
		}
	}
	if at := slices.IndexFunc(t.Builds, func(b store.Build) bool { return b.ID == build.ID }); at > 0 {
		err = s.Traces(ctx, t.Builds[at-1], pl.ids, index.InputsOnly, func(i int, t store.Trace) error {
			before[i] = t.Outcome
			return nil
		})
		if err != nil {
			return Changes{}, err
		}
	}

	var (
		changes Changes
		ids     []index.ID
		lists   []*[]Changed // for each of ids
	)
	err = s.Traces(ctx, build, pl.ids, index.InputsOnly, func(i int, now store.Trace) error {
		switch was := before[i]; {
		case was == store.Normal && now.Outcome == store.TimedOut:
			ids, lists = append(ids, now.Input), append(lists, &changes.Hanging)
		case was == store.Normal && now.Outcome != store.Normal:
			ids, lists = append(ids, now.Input), append(lists, &changes.Crashing)
		case was == store.Crashed && now.Outcome == store.Normal:
			ids, lists = append(ids, now.Input), append(lists, &changes.Fixed)
		}
		return nil
	})
	if err != nil || len(ids) == 0 {
		return Changes{}, err
	}
	err = s.Origins(ctx, build.Target, ids, func(i int, c store.Campaign, e store.Entry) bool {
		*lists[i] = append(*lists[i], Changed{c, e})
		return false
	})
	return changes, err
}
