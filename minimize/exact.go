package minimize

import (
	"context"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize/internal/setcover"
)

func (s *selection) optiMin(ctx context.Context) (*Proof, error) {
	x, detail, covered := s.x, index.WithEdges, s.corpus.covers
	if s.Classes {
		pairs, err := s.survey(ctx, index.WithClasses)
		if err != nil {
			return nil, err
		}
		owned := s.ownedPairs(pairs)
		x, detail, covered = pairs, index.WithClasses, func(p int) bool { return owned[p] }
	}
	m, err := s.load(ctx, x, detail, anyInput)
	if err != nil {
		return nil, err
	}
	rows, proof := s.search(ctx, m, func(e int) bool { return !covered(e) }, s.Weight)
	answer := m.only(rows)
	if s.Classes { // ranking needs edges
		chosen := make(map[index.ID]bool)
		for _, r := range answer.rows {
			chosen[r.ID] = true
		}
		if answer, err = s.load(ctx, s.x, index.WithEdges, func(in index.Input) bool { return chosen[in.ID] }); err != nil {
			return nil, err
		}
	}
	return proof, s.takeAnswer(ctx, answer, proof)
}

// mcmOpt solves the paper's soft clauses as hard ones. An edge whose weight is
// not zero costs at least as much to leave out as a seed that would cover it,
// so a smallest cover of those edges is an optimum. Dropping the seeds that only
// just pay for themselves leaves it one.
func (s *selection) mcmOpt(ctx context.Context) (*Proof, error) {
	m, err := s.load(ctx, s.x, index.WithEdges, anyInput)
	if err != nil {
		return nil, err
	}
	weight := func(e int) int64 {
		switch {
		case s.corpus.covers(e):
			return 0
		case s.x.Rare(s.x.Edges[e]):
			return int64(s.EdgeWeights.Rare)
		default:
			return int64(s.EdgeWeights.Common)
		}
	}
	rows, proof := s.search(ctx, m, func(e int) bool { return weight(e) > 0 }, ByCount)
	for e := range s.x.Edges {
		if !m.holds(e) { // no eligible input covers it
			proof.Objective += float64(weight(e))
			proof.Bound += float64(weight(e))
		}
	}
	// Every seed of the cover has an edge of its own, so each one dropped loses
	// exactly 1 and saves 1.
	return proof, s.takeAnswer(ctx, m.only(m.prune(rows, weight, 1)), proof)
}

// search finds a lightest cover within the time limit.
func (s *selection) search(ctx context.Context, m *matrix, needed func(e int) bool, w Weight) ([]int32, *Proof) {
	ctx, cancel := context.WithTimeout(ctx, s.TimeLimit)
	defer cancel()
	cover := m.cover(ctx, needed, w, setcover.Unlimited)
	var kept int64
	for _, seed := range s.corpus.seeds {
		kept += w.of(seed.Input)
	}
	return cover.IDs, &Proof{
		Objective: float64(kept + cover.Cost),
		Bound:     float64(kept + cover.Bound),
		Optimal:   cover.Bound == cover.Cost,
		TimedOut:  cover.Bound < cover.Cost && ctx.Err() != nil,
	}
}

// takeAnswer adds the rows of a matrix of edges, or as many as there is room
// for, and notes in proof if it had to trim.
func (s *selection) takeAnswer(ctx context.Context, answer *matrix, proof *Proof) (err error) {
	var rows []int32
	left := s.room
	for _, i := range s.shuffle(answer) {
		if in := answer.rows[i].Input; left.fits(in) {
			rows, left = append(rows, i), left.less(in)
		}
	}
	if len(rows) < len(answer.rows) {
		proof.Untrimmed = len(s.corpus.seeds) + len(answer.rows)
		if !s.TrimRandom {
			if rows, err = s.bestGreedy(ctx, s.valuation(answer), true); err != nil {
				return err
			}
		}
	}
	return s.takeBestFirst(ctx, answer.only(rows))
}
