package store

import (
	"context"
	"slices"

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
