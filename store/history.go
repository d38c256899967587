package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
)

// A History is a target's campaigns as one build sees them. It reads from its
// snapshot, so it lasts, with its index, until the transaction ends.
type History struct {
	Build Build
	Index *index.Index
	// Members lists the campaigns and collections, oldest first.
	Members []Member

	state *state
}

// A Member is a campaign or collection in a [History].
type Member struct {
	Campaign
	// Untraced counts the inputs of its queues that have no trace on the build,
	// and Failed those that crash, hang or run out of memory there.
	Untraced, Failed int
	// Behind reports that some of its key entries have no trace on the build.
	Behind bool
}

// Counts reports whether m is one of the campaigns that frequencies count. The
// others only supply candidates.
func (m Member) Counts() bool { return !m.Collection && !m.Behind && m.Entries > 0 }

// History returns the history of b's target on b, or only that of the given
// campaigns. It reads the persisted index, and works out in memory whatever has
// changed since [Tx.Reindex].
func (s *Snapshot) History(ctx context.Context, b Build, only ...Campaign) (*History, error) {
	stored, err := s.catalog.build(b)
	if err != nil {
		return nil, err
	}
	campaigns := slices.Clone(s.catalog.target(b.Target).campaigns)
	if len(only) > 0 {
		wanted := make(map[*campaign]bool)
		for _, c := range only {
			found, err := s.catalog.campaign(c)
			if err != nil {
				return nil, err
			}
			wanted[found] = true
		}
		campaigns = slices.DeleteFunc(campaigns, func(c *campaign) bool { return !wanted[c] })
	}
	st, err := s.readState(stored)
	if err == nil {
		err = st.refresh(ctx, campaigns)
	}
	if err != nil {
		return nil, err
	}
	return st.history(campaigns), nil
}

// Reindex brings b's persisted index up to date and returns the history. That
// changes no answer, but makes [Snapshot.History] quick. It costs in proportion
// to what has been added since.
func (tx *Tx) Reindex(ctx context.Context, b Build) (*History, error) {
	stored, err := tx.catalog.build(b)
	if err != nil {
		return nil, err
	}
	campaigns := tx.catalog.target(b.Target).campaigns
	st, err := tx.readState(stored)
	if err != nil {
		return nil, err
	}
	before := st.standings
	if err := st.refresh(ctx, campaigns); err != nil {
		return nil, err
	}
	changed := len(st.fresh) > 0
	for number := range before {
		if _, kept := st.standings[number]; !kept {
			if changed, err = true, tx.delete(st.coverageKey(number)); err != nil {
				return nil, err
			}
		}
	}
	for number, c := range st.fresh {
		if err := tx.put(st.coverageKey(number), c.encode()); err != nil {
			return nil, err
		}
	}
	if changed {
		err = tx.putState(st)
	}
	return st.history(campaigns), err
}

func (st *state) history(campaigns []*campaign) *History {
	h := &History{Build: st.build.Build, Index: st.index, state: st}
	for _, c := range campaigns {
		h.Members = append(h.Members, st.standings[c.number].member(c))
	}
	return h
}

// Coverage returns what the member at a position in h.Members covers. The
// result must not be changed.
func (h *History) Coverage(member int) (index.Coverage, error) {
	stored, err := h.state.snapshot.catalog.campaign(h.Members[member].Campaign)
	if err != nil {
		return index.Coverage{}, err
	}
	c, err := h.state.coverage(stored.number)
	return c.Coverage, err
}

// Candidates calls visit with the position and the trace of each of ids that
// ran normally on the build, whether or not the history has it. The caller
// owns the candidates, which have their classes.
func (h *History) Candidates(ctx context.Context, ids []index.ID, visit func(i int, c index.Candidate)) error {
	b := h.state.build
	return h.state.snapshot.visitTraces(ctx, b, ids, index.WithClasses, func(at hit, t *Trace) error {
		if t.Outcome == Normal {
			c := b.candidate(t, at.ref)
			c.Edges, c.Classes = slices.Clone(c.Edges), slices.Clone(c.Classes)
			visit(at.position, c)
		}
		return nil
	})
}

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
	standings := make(map[uint32]standing, len(campaigns))
	var stale []*campaign
	for _, c := range campaigns {
		if was, ok := st.standings[c.number]; ok && (was.untraced == 0 || st.blocks == st.build.blocks) {
			standings[c.number] = was
		} else {
			stale = append(stale, c)
		}
	}
	onlyAdded := len(standings) == len(st.standings)
	if onlyAdded && len(stale) == 0 {
		return nil
	}

	builder, recount := index.Extend(st.index), stale
	for _, c := range stale {
		var err error
		if standings[c.number], err = st.cover(ctx, c, builder); err != nil {
			return err
		}
	}
	if !onlyAdded {
		// Counts cannot be taken back, so they start again.
		var err error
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
	kept := roaring.New()
	for _, c := range campaigns {
		covered, err := st.coverage(c.number)
		if err != nil {
			return nil, err
		}
		kept.Or(covered.candidates)
	}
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
