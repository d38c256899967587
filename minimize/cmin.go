package minimize

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// A walk goes through edges or pairs in a fixed order, and picks a holder of
// each that is still uncovered.
type walk struct {
	x       *index.Index // the edges or pairs, with their eligible holders
	covered []bool
	// order compares two edges or pairs. Ties go to the lower id.
	order func(a, b *index.Edge) int
	// fastest prefers the fastest holder to the smallest.
	fastest bool
	// trace returns an input's positions in x, and in the selection's index.
	trace func(index.Input) (elements, edges []int32, err error)
}

func byHolders(a, b *index.Edge) int { return cmp.Compare(a.Holders, b.Holders) }

func (s *selection) mcmCmin(ctx context.Context) error {
	w, err := s.edgeWalk(ctx)
	if err != nil {
		return err
	}
	w.fastest = true
	w.order = func(a, b *index.Edge) int {
		a, b = &s.x.Edges[s.x.Find(a.ID)], &s.x.Edges[s.x.Find(b.ID)] // a survey lacks campaigns
		return cmp.Or(cmp.Compare(a.Frequency, b.Frequency), cmp.Compare(b.Debut, a.Debut))
	}
	return s.follow(ctx, w)
}

func (s *selection) aflCminEdges(ctx context.Context) error {
	w, err := s.edgeWalk(ctx)
	if err != nil {
		return err
	}
	w.order = byHolders
	return s.follow(ctx, w)
}

// edgeWalk prepares a walk that, if the holders in the index will do, reads
// only the traces of the seeds that it picks.
func (s *selection) edgeWalk(ctx context.Context) (w walk, err error) {
	w.x = s.x
	if s.needsSurvey() {
		if w.x, err = s.survey(ctx, index.WithEdges); err != nil {
			return w, err
		}
	}
	w.covered = make([]bool, len(w.x.Edges))
	for i := range w.x.Edges {
		e := s.x.Find(w.x.Edges[i].ID)
		if e < 0 {
			return w, errBadTrace(*w.x.Edges[i].Fastest)
		}
		w.covered[i] = s.corpus.covers(e)
	}
	w.trace = func(in index.Input) (elements, edges []int32, err error) {
		c, err := s.x.Source.Candidate(in.Ref)
		if err != nil {
			return nil, nil, err
		}
		for _, id := range c.Edges {
			elements, edges = append(elements, int32(w.x.Find(id))), append(edges, int32(s.x.Find(id)))
		}
		if c.ID != in.ID || slices.Contains(elements, -1) {
			return nil, nil, errBadTrace(in)
		}
		return elements, edges, nil
	}
	return w, nil
}

// needsSurvey reports whether the index may name or count a holder that is not
// eligible, or hide one that is untimed.
func (s *selection) needsSurvey() bool {
	// An owned input that comes with its trace holds only covered edges.
	untraced := func(c index.Candidate) bool { return len(c.Edges) == 0 }
	if s.MaxSeedSize > 0 || s.MaxTime > 0 || slices.ContainsFunc(s.Keep, untraced) || slices.ContainsFunc(s.Beyond, untraced) {
		return true
	}
	for e := range s.x.Edges {
		if edge := &s.x.Edges[e]; !s.corpus.covers(e) && (!s.eligible(edge.Fastest) || !s.eligible(edge.Smallest)) {
			return true
		}
	}
	return false
}

func (s *selection) aflCminPairs(ctx context.Context) error {
	pairs, err := s.survey(ctx, index.WithClasses)
	if err != nil {
		return err
	}
	// Only a scan gives classes, so load every input that the walk might pick.
	rowOf := make(map[index.ID]int32)
	for _, pair := range pairs.Edges {
		rowOf[pair.Smallest.ID] = -1
		if s.MaxTime > 0 {
			rowOf[pair.Fastest.ID] = -1
		}
	}
	m, err := s.load(ctx, pairs, index.WithClasses, func(in index.Input) bool { return rowOf[in.ID] < 0 })
	if err != nil {
		return err
	}
	for i := range m.rows {
		rowOf[m.rows[i].ID] = int32(i)
	}
	trace := func(in index.Input) (elements, edges []int32, err error) {
		elements = m.elements(rowOf[in.ID], m.all)
		for _, p := range elements {
			edges = append(edges, int32(pairs.Edges[p].ID/classes))
		}
		return elements, edges, nil
	}
	return s.follow(ctx, walk{x: pairs, covered: s.ownedPairs(pairs), order: byHolders, trace: trace})
}

func (s *selection) follow(ctx context.Context, w walk) error {
	var steps []int
	for i, covered := range w.covered {
		if !covered {
			steps = append(steps, i)
		}
	}
	slices.SortFunc(steps, func(a, b int) int { return cmp.Or(w.order(&w.x.Edges[a], &w.x.Edges[b]), a-b) })

	for _, i := range steps {
		if w.covered[i] {
			continue
		}
		// When a budget has no room for one of the two, the other has the best
		// chance of fitting.
		pick, fallback := w.x.Edges[i].Smallest, w.x.Edges[i].Fastest
		if w.fastest {
			pick, fallback = fallback, pick
		}
		if !s.room.fits(*pick) {
			if pick = fallback; !s.room.fits(*pick) {
				continue
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		elements, edges, err := w.trace(*pick)
		if err != nil {
			return err
		}
		for _, e := range elements {
			w.covered[e] = true
		}
		if !w.covered[i] {
			return errBadTrace(*pick)
		}
		s.take(*pick, edges)
	}
	return nil
}
