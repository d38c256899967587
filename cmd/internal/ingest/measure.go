package ingest

import (
	"context"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

// A Scope says which of a target's inputs to measure. The zero value takes its
// queues and its crashes. Hangs are never run: each would cost a whole timeout.
type Scope struct {
	// Quick takes only the key entries.
	Quick bool
	// Shard, from 1 to Shards, takes one share of the inputs. It depends only on
	// their bytes, so machines need not agree on anything else.
	Shard, Shards int
}

func (s Scope) takes(e store.Entry) bool {
	if s.Shards > 1 && binary.BigEndian.Uint64(e.Input[:])%uint64(s.Shards) != uint64(s.Shard-1) {
		return false
	}
	return e.Key || !s.Quick && e.Kind != store.Hang
}

// A plan lists the archived inputs to measure, each once, oldest first.
type plan struct {
	ids   []index.ID
	sizes []int64
	// crashes says which of them some campaign has as a crash.
	crashes []bool
	timeout time.Duration
}

func (pl *plan) make(s *store.Snapshot, campaigns []store.Campaign, scope Scope) error {
	positions := make(map[index.ID]int)
	for _, c := range campaigns {
		entries, err := s.Entries(c)
		if err != nil {
			return err
		}
		pl.timeout = max(pl.timeout, c.Timeout)
		for _, e := range entries {
			if !scope.takes(e) {
				continue
			}
			i, seen := positions[e.Input]
			if !seen {
				i, positions[e.Input] = len(pl.ids), len(pl.ids)
				pl.ids, pl.sizes, pl.crashes = append(pl.ids, e.Input), append(pl.sizes, e.Size), append(pl.crashes, false)
			}
			pl.crashes[i] = pl.crashes[i] || e.Kind == store.Crash
		}
	}
	return nil
}

// Measure traces a target's history on the build and brings its index up to
// date. The error wraps [store.ErrNotFound] if there is no such target.
func (p *Pipeline) Measure(ctx context.Context, scope Scope) (Changes, error) {
	var pl plan
	err := p.View(ctx, func(s *store.Snapshot) error {
		t, err := s.Target(p.tracer.Build().Target)
		if err != nil {
			return err
		}
		return pl.make(s, t.Campaigns, scope)
	})
	if err != nil {
		return Changes{}, err
	}
	return p.carryOut(ctx, "measuring", pl)
}

// CatchUp does a quick [Pipeline.Measure] of the campaigns that are behind on
// the build, and returns how many there were.
func (p *Pipeline) CatchUp(ctx context.Context) (int, Changes, error) {
	var (
		pl     plan
		behind []store.Campaign
	)
	err := p.View(ctx, func(s *store.Snapshot) error {
		build := p.tracer.Build()
		t, _ := s.Target(build.Target) // a target that is not there has no campaigns
		if behind = t.Campaigns; hasBuild(s, build) {
			h, err := s.History(ctx, build)
			if err != nil {
				return err
			}
			behind = nil
			for _, m := range h.Members {
				if m.Behind {
					behind = append(behind, m.Campaign)
				}
			}
		}
		return pl.make(s, behind, Scope{Quick: true})
	})
	if err != nil || len(pl.ids) == 0 {
		return 0, Changes{}, err
	}
	changes, err := p.carryOut(ctx, "catching up", pl)
	return len(behind), changes, err
}

func (p *Pipeline) carryOut(ctx context.Context, label string, pl plan) (Changes, error) {
	if err := p.tracer.begin(&campaign.Campaign{Timeout: pl.timeout}); err != nil {
		return Changes{}, err
	}
	var done atomic.Int64
	defer p.console.Progress(label, len(pl.ids), &done)()

	for at := 0; at < len(pl.ids); {
		if err := p.commit(ctx, nil); err != nil {
			return Changes{}, err
		}
		n := batchLength(len(pl.ids)-at, func(i int) int64 { return pl.sizes[at+i] })
		batch, err := p.load(ctx, pl.ids[at:at+n])
		if err == nil {
			err = p.process(ctx, batch, &done)
		}
		if err != nil {
			return Changes{}, err
		}
		at += n
	}
	build := p.tracer.Build()
	err := p.commit(ctx, func(tx *store.Tx) error {
		if !hasBuild(tx.Snapshot, build) {
			return nil // there was nothing to measure
		}
		_, err := tx.Reindex(ctx, build)
		return err
	})
	if err != nil {
		return Changes{}, err
	}
	var changes Changes
	err = p.View(ctx, func(s *store.Snapshot) (err error) {
		changes, err = pl.changes(ctx, s, build)
		return err
	})
	return changes, err
}

// load reads a batch from the archive. It leaves out inputs that another
// process has removed since the plan was made.
func (p *Pipeline) load(ctx context.Context, ids []index.ID) (batch []*input, err error) {
	err = p.View(ctx, func(s *store.Snapshot) error {
		held, err := s.Holds(ids)
		if err != nil {
			return err
		}
		var present []index.ID
		for i, id := range ids {
			if held[i] {
				present = append(present, id)
			}
		}
		batch = slices.Grow(batch, len(present))
		return s.Inputs(ctx, present, func(i int, data []byte) error {
			batch = append(batch, &input{id: present[i], data: data, run: true})
			return nil
		})
	})
	return batch, err
}
