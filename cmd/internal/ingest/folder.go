package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

// A Result says what ingesting one campaign did.
type Result struct {
	store.Member
	Change store.Change
	// Listed holds the folder's entries. The archive may know them by other names.
	Listed []store.Entry
	// NewInputs counts the inputs that its target did not have.
	NewInputs int
	// Edges counts its edges, and NewEdges those that no other campaign has.
	Edges, NewEdges int
}

// Options says what the user knows of a campaign beyond its folder.
type Options struct {
	// Name replaces the folder's name.
	Name string
	// Collection says that no campaign produced the inputs.
	Collection bool
	// Initial holds inputs that the campaign was given.
	Initial map[index.ID]bool
}

// Ingest archives a campaign and traces what the build has not seen.
func (p *Pipeline) Ingest(ctx context.Context, c *campaign.Campaign, o Options) (Result, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		r, err := p.ingest(ctx, c, o)
		// Another process's compact drops the batches of an unfinished campaign.
		if !errors.Is(err, store.ErrNotFound) || attempt == attempts {
			return r, err
		}
	}
}

func (p *Pipeline) ingest(ctx context.Context, c *campaign.Campaign, o Options) (Result, error) {
	if err := p.tracer.begin(c); err != nil {
		return Result{}, err
	}
	var done atomic.Int64
	defer p.console.Progress(c.Name, len(c.Entries), &done)()

	var entries []store.Entry
	for rest := c.Entries; len(rest) > 0; {
		if err := p.commit(ctx, nil); err != nil {
			return Result{}, err
		}
		n := batchLength(len(rest), func(i int) int64 { return rest[i].Size })
		batch, err := read(ctx, rest[:n])
		if err != nil {
			return Result{}, err
		}
		for _, in := range batch {
			p.inputs, entries = append(p.inputs, in.data), append(entries, in.storeEntry(o.Initial))
		}
		if err := p.process(ctx, batch, &done); err != nil {
			return Result{}, err
		}
		rest = rest[n:]
	}
	if gone := len(c.Entries) - len(entries); gone > 0 {
		p.console.Warnf("%s: %s vanished while being read; if the fuzzer is running, ingest again when it ends", c.Path, text.Count(gone, "file"))
	}
	p.tracer.end()

	header := store.Campaign{
		Name: cmp.Or(o.Name, c.Name), Layout: c.Layout, Collection: c.Collection || o.Collection,
		Described: c.Described, Start: c.Start, Timeout: c.Timeout,
	}
	var r Result
	err := p.commit(ctx, func(tx *store.Tx) (err error) {
		r, err = add(ctx, tx, p.tracer.Build(), header, entries)
		return err
	})
	r.Listed = entries
	return r, err
}

// read returns the entries' inputs, without those whose files have vanished.
func read(ctx context.Context, entries []campaign.Entry) ([]*input, error) {
	batch := make([]*input, len(entries))
	err := inParallel(ctx, len(entries), func(i int) error {
		e := &entries[i]
		data, err := e.Read()
		if err == nil {
			batch[i] = &input{id: index.Sum(data), data: data, entry: e, run: e.Kind == campaign.Initial || e.Kind == campaign.Find}
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(batch, func(in *input) bool { return in == nil }), err
}

// inParallel calls work for 0 to n-1 on all CPUs, and stops at the first error.
func inParallel(ctx context.Context, n int, work func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := work(i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (in *input) storeEntry(initial map[index.ID]bool) store.Entry {
	e := in.entry
	stored := store.Entry{
		Input: in.id, Size: int64(len(in.data)), Kind: store.Kind(e.Kind), Instance: e.Instance, Name: e.Name,
		QueueID: e.QueueID, Time: e.Time, Mark: e.Mark, Peer: e.Peer, PeerID: e.PeerID,
	}
	// A marked find is what its campaign is known by, so it stays one.
	if stored.Kind == store.Find && e.Mark == 0 && initial[in.id] {
		stored.Kind = store.Initial
	}
	return stored
}

// add completes a campaign, and sees what it brought.
func add(ctx context.Context, tx *store.Tx, build store.Build, header store.Campaign, entries []store.Entry) (r Result, err error) {
	before, err := tx.CountInputs(build.Target)
	if err != nil {
		return r, err
	}
	if r.Campaign, r.Change, err = tx.AddCampaign(ctx, build, header, entries); err != nil {
		return r, err
	}
	after, err := tx.CountInputs(build.Target)
	if err != nil {
		return r, err
	}
	r.NewInputs = max(after-before, 0)

	h, err := tx.Reindex(ctx, build)
	if err != nil {
		return r, err
	}
	at := slices.IndexFunc(h.Members, func(m store.Member) bool { return m.ID == r.ID })
	if at < 0 {
		return r, fmt.Errorf("campaign %q is missing from its own history", header.Name)
	}
	covered, err := h.Coverage(at)
	if err != nil {
		return r, err
	}
	r.Member, r.Edges = h.Members[at], len(covered.Debuts)
	covered.Edges.Iterate(func(id uint32) bool {
		if i := h.Index.Find(id); i >= 0 && h.Index.Edges[i].Frequency == 1 && h.Index.Edges[i].Collected != r.Counts() {
			r.NewEdges++
		}
		return true
	})
	return r, nil
}
