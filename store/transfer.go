package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// transferBytes is how much a transfer gathers before it commits: enough that
// syncing costs little, and little enough to hold the lock only briefly.
const transferBytes = 48 << 20

// A transfer copies targets from a snapshot to another archive, in commits that
// each leave it sound. Merging, compacting and salvaging are transfers.
type transfer struct {
	from    *Snapshot
	to      *Archive
	targets []*target
	// load returns a campaign as it is to be copied; without entries, it is not.
	load func(*campaign) (content, error)
	// add stores a campaign.
	add func(*Tx, content) error
	// tolerate is given each error in reading a block, and may return nil to do
	// without the block.
	tolerate func(error) error

	pending      []func(*Tx) error
	pendingBytes int
}

// newTransfer returns a transfer of everything, to an archive that has none of it.
func newTransfer(from *Snapshot, to *Archive) *transfer {
	return &transfer{
		from: from, to: to, targets: from.catalog.targets,
		load: func(c *campaign) (content, error) { return from.readContent(c.number) },
		add: func(tx *Tx, c content) error {
			_, err := tx.putCampaign(c)
			return err
		},
		tolerate: func(err error) error { return err },
	}
}

// run copies the campaigns' inputs, then their traces, then the campaigns, so
// that none counts before it is complete.
func (t *transfer) run(ctx context.Context) error {
	wanted := make(map[*target]map[index.ID]bool)
	for _, target := range t.targets {
		wanted[target] = make(map[index.ID]bool)
		for _, c := range target.campaigns {
			loaded, err := t.load(c)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			for _, e := range loaded.entries {
				wanted[target][e.Input] = true
			}
		}
	}
	err := t.copyInputs(ctx, func(id index.ID) bool {
		return slices.ContainsFunc(t.targets, func(target *target) bool { return wanted[target][id] })
	})
	if err != nil {
		return err
	}
	for _, target := range t.targets {
		for _, b := range target.builds {
			if err := t.copyTraces(ctx, b, wanted[target]); err != nil {
				return err
			}
		}
		delete(wanted, target)
		if err := t.copyCampaigns(ctx, target); err != nil {
			return err
		}
	}
	return t.flush(ctx)
}

// queue puts off a write of about size bytes until enough have gathered.
func (t *transfer) queue(ctx context.Context, size int, write func(*Tx) error) error {
	t.pending = append(t.pending, write)
	if t.pendingBytes += size; t.pendingBytes < transferBytes {
		return nil
	}
	return t.flush(ctx)
}

func (t *transfer) flush(ctx context.Context) error {
	pending := t.pending
	t.pending, t.pendingBytes = nil, 0
	return t.to.Update(ctx, func(tx *Tx) error {
		for _, write := range pending {
			if err := cmp.Or(ctx.Err(), write(tx)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *transfer) copyInputs(ctx context.Context, wanted func(index.ID) bool) error {
	var (
		batch [][]byte
		size  int
	)
	for block := range t.from.catalog.inputBlocks {
		inputs, _, err := t.from.readInputBlock(block)
		if err != nil {
			inputs, err = nil, t.tolerate(err)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, data := range inputs {
			if wanted(index.Sum(data)) {
				batch, size = append(batch, slices.Clone(data)), size+len(data)+2*idSize
			}
		}
		if last := block+1 == t.from.catalog.inputBlocks; last || size >= transferBytes {
			full := batch
			if err := t.queue(ctx, size, func(tx *Tx) error { return tx.AddInputs(full) }); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return nil
}

func (t *transfer) copyTraces(ctx context.Context, b *build, wanted map[index.ID]bool) error {
	var (
		block traceBlock
		batch []Trace
		size  int
	)
	send := func() error {
		full, fullSize := batch, size
		batch, size = nil, 0
		return t.queue(ctx, fullSize, func(tx *Tx) error { return errors.Join(tx.adoptBuild(b.Build), tx.AddTraces(b.Build, full)) })
	}
	for number := range b.blocks {
		var traces []Trace
		err := t.from.readTraceBlock(&block, b, number, index.WithClasses)
		if err == nil {
			traces, err = block.all()
		}
		if err != nil {
			err = t.tolerate(err)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, trace := range traces {
			const headBytes, edgeBytes = 160, 5
			if wanted[trace.Input] {
				batch, size = append(batch, trace), size+headBytes+edgeBytes*len(trace.Edges)
			}
		}
		if size >= transferBytes {
			if err := send(); err != nil {
				return err
			}
		}
	}
	return send()
}

// adoptBuild lists a build of another archive. If both have it, it is as the
// one that saw it first describes it.
func (tx *Tx) adoptBuild(b Build) error {
	stored, err := tx.listBuild(b)
	if err != nil {
		return err
	}
	first, second := stored.Build, b
	if cmp.Or(b.FirstSeen.Compare(first.FirstSeen), cmp.Compare(b.reference, first.reference)) < 0 {
		first, second = second, first
	}
	first.reference, first.Unstable = cmp.Or(first.reference, second.reference), stored.Unstable
	if first.FirstSeen.Equal(stored.FirstSeen) && first.reference == stored.reference {
		return nil
	}
	if first.reference != stored.reference { // every execution time changes
		err = tx.dropIndex(stored)
	}
	stored.Build = first
	return errors.Join(err, tx.putBuild(stored))
}

func (t *transfer) copyCampaigns(ctx context.Context, target *target) error {
	for _, c := range target.campaigns {
		loaded, err := t.load(c)
		if err != nil {
			return err
		}
		if len(loaded.entries) == 0 {
			continue
		}
		const entryBytes = 300
		if err := t.queue(ctx, entryBytes*len(loaded.entries), func(tx *Tx) error { return t.add(tx, loaded) }); err != nil {
			return err
		}
	}
	return t.queue(ctx, 0, func(tx *Tx) error { return tx.reindexNewest(ctx, target.name) })
}

// reindexNewest calls [Tx.Reindex] for a target's newest build, the one that
// commands read by default, if it has one.
func (tx *Tx) reindexNewest(ctx context.Context, target string) error {
	builds := tx.catalog.target(target).builds
	if len(builds) == 0 {
		return nil
	}
	_, err := tx.Reindex(ctx, builds[len(builds)-1].Build)
	return err
}
