package store

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
)

// A state is a build's index and what it was made from. It is a pure function
// of the campaigns and the traces, which refresh keeps up with.
type state struct {
	snapshot *Snapshot
	build    *build

	blocks     uint32 // of traces, at the last refresh
	standings  map[uint32]standing
	candidates *roaring.Bitmap // refs
	index      *index.Index

	// fresh holds the coverage that is not in the file, by campaign number.
	fresh map[uint32]coverage
}

// A standing says how far a campaign is measured on a build.
type standing struct {
	untraced, failed int
	behind           bool
}

func (s standing) member(c *campaign) Member {
	return Member{Campaign: c.Campaign, Untraced: s.untraced, Failed: s.failed, Behind: s.behind}
}

// A coverage is what one campaign contributes to an index.
type coverage struct {
	index.Coverage
	candidates *roaring.Bitmap // refs
}

func (s *Snapshot) emptyState(b *build) *state {
	st := &state{snapshot: s, build: b, candidates: roaring.New(), fresh: make(map[uint32]coverage)}
	st.index = index.New(0, 0, nil, st.source())
	return st
}

// refresh makes st the state of exactly these campaigns.
func (st *state) refresh(ctx context.Context, campaigns []*campaign) error {
	standings, stale, err := st.sortOut(campaigns)
	if err != nil {
		return err
	}
	onlyAdded := len(standings) == len(st.standings)
	if onlyAdded && len(stale) == 0 {
		return nil
	}

	builder, recount := index.Extend(st.index), stale
	for _, c := range stale {
		if standings[c.number], err = st.cover(ctx, c, builder); err != nil {
			return err
		}
	}
	if !onlyAdded {
		// Counts cannot be taken back, so they start again.
		if builder, err = st.keepCandidates(ctx, campaigns, builder); err != nil {
			return err
		}
		builder.ResetCampaigns()
		recount = campaigns
	}
	for _, c := range recount {
		if standings[c.number].member(c).Counts() {
			covered, err := st.coverage(c.number)
			if err != nil {
				return err
			}
			builder.AddCampaign(covered.Coverage)
		}
	}
	st.blocks, st.standings, st.index = st.build.blocks, standings, builder.Index(st.source())
	if len(st.index.Edges) > maxEdges {
		return fmt.Errorf("build %s has more than %d edges", st.build.ID.Short(), maxEdges)
	}
	return nil
}

// sortOut returns the standings that still hold, and the other campaigns: those
// that are new, or have inputs that were traced since the last refresh.
func (st *state) sortOut(campaigns []*campaign) (standings map[uint32]standing, stale []*campaign, err error) {
	standings = make(map[uint32]standing, len(campaigns))
	traced := sync.OnceValues(st.newlyTraced)
	for _, c := range campaigns {
		was, holds := st.standings[c.number]
		if holds && was.untraced > 0 && st.blocks != st.build.blocks {
			inputs, err := traced()
			if err != nil {
				return nil, nil, err
			}
			members, _, err := st.snapshot.readMembers(c)
			if err != nil {
				return nil, nil, err
			}
			holds = !members.Intersects(inputs)
		}
		if holds {
			standings[c.number] = was
		} else {
			stale = append(stale, c)
		}
	}
	return standings, stale, nil
}

// newlyTraced returns the refs of the inputs traced since the last refresh.
func (st *state) newlyTraced() (*roaring.Bitmap, error) {
	s, inputs := st.snapshot, roaring.New()
	var ids []index.ID
	for block := st.blocks; block < st.build.blocks; block++ {
		more, err := s.readIDs(st.build.number, block)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	hits, err := s.find(s.catalog.inputs(), ids)
	for _, h := range hits {
		inputs.Add(uint32(h.ref))
	}
	return inputs, err
}

// cover works out a campaign's coverage, and gives builder its new candidates.
func (st *state) cover(ctx context.Context, c *campaign, builder *index.Builder) (standing, error) {
	stored, err := st.snapshot.readContent(c.number)
	if err != nil {
		return standing{}, err
	}
	entries := slices.DeleteFunc(queued(stored.entries), func(e Entry) bool { return e.Size == 0 })

	var (
		tally  index.Tally
		refs   = roaring.New()
		failed = roaring.New()
		traced = make([]bool, len(entries))
	)
	err = st.snapshot.visitTraces(ctx, st.build, inputsOf(entries), index.WithEdges, func(h hit, t *Trace) error {
		if traced[h.position] = true; t.Outcome != Normal {
			failed.Add(uint32(h.ref))
			return nil
		}
		e := &entries[h.position]
		tally.Add(e.QueueID, e.Kind == Initial, t.Edges)
		refs.Add(uint32(h.ref))
		if st.candidates.CheckedAdd(uint32(h.ref)) {
			builder.AddCandidate(st.build.candidate(t, h.ref))
		}
		return nil
	})
	st.fresh[c.number] = coverage{tally.Coverage(), refs}

	result := standing{failed: int(failed.GetCardinality())}
	untraced := make(map[index.ID]bool)
	for i, e := range entries {
		if !traced[i] {
			untraced[e.Input], result.behind = true, result.behind || e.Key
		}
	}
	result.untraced = len(untraced)
	return result, err
}

// keepCandidates returns a builder with the candidates of these campaigns and
// no others: the one given, if it has no others.
func (st *state) keepCandidates(ctx context.Context, campaigns []*campaign, builder *index.Builder) (*index.Builder, error) {
	var all []*roaring.Bitmap
	for _, c := range campaigns {
		covered, err := st.coverage(c.number)
		if err != nil {
			return nil, err
		}
		all = append(all, covered.candidates)
	}
	kept := union(all)
	if kept.Equals(st.candidates) {
		return builder, nil
	}
	st.candidates, builder = kept, new(index.Builder)
	return builder, st.source().Scan(ctx, index.WithEdges, func(c index.Candidate) error {
		builder.AddCandidate(c)
		return nil
	})
}

// retime tells b's persisted index that some traces have become faster.
func (tx *Tx) retime(b *build, retimed []index.Candidate) error {
	if len(retimed) == 0 || !b.indexed {
		return nil
	}
	st, err := tx.readState(b)
	if err != nil {
		return err
	}
	builder := index.Extend(st.index)
	for _, c := range retimed {
		if st.candidates.Contains(uint32(c.Ref)) {
			builder.Retime(c)
		}
	}
	st.index = builder.Index(st.source())
	return tx.putState(st)
}

// dropIndex forgets b's persisted index, so that it is next made from scratch.
func (tx *Tx) dropIndex(b *build) error {
	b.indexed = false
	return tx.deleteAll(b.number, kindIndex, kindCoverage)
}

// union joins sets of refs. Roaring's own unions add a run one value at a time,
// or make a new container for each.
func union(sets []*roaring.Bitmap) *roaring.Bitmap {
	var (
		words []uint64
		refs  [blockSlots]uint32
	)
	for _, set := range sets {
		for it := set.ManyIterator(); ; {
			n := it.NextMany(refs[:])
			if n == 0 {
				break
			}
			if need := int(slices.Max(refs[:n])/64) + 1; need > len(words) {
				words = append(words, make([]uint64, need-len(words))...)
			}
			for _, ref := range refs[:n] {
				words[ref/64] |= 1 << (ref % 64)
			}
		}
	}
	return roaring.FromDense(words, true)
}
