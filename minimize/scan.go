package minimize

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// eligible reports whether a candidate may be chosen, given room.
func (s *selection) eligible(in *index.Input) bool {
	return (s.MaxSeedSize == 0 || in.Size <= s.MaxSeedSize) && !s.owned[in.ID]
}

// scan visits the eligible candidates. With [index.WithClasses], their Edges
// hold the ids of pairs instead.
func (s *selection) scan(ctx context.Context, detail index.Detail, visit func(index.Candidate) error) error {
	needsTimes := s.MaxTime > 0 || s.Algorithm == OptiMin && s.Weight == ByTime
	var pairs []uint32
	return s.x.Source.Scan(ctx, detail, func(c index.Candidate) error {
		if !s.eligible(&c.Input) {
			return nil
		}
		if needsTimes && c.Time == 0 {
			return errUntimed(c.Input)
		}
		if detail == index.WithClasses {
			if pairs = s.appendPairs(pairs[:0], c); len(pairs) != len(c.Edges) || !validClasses(c) {
				return errBadTrace(c.Input)
			}
			c.Edges = pairs
		}
		return visit(c)
	})
}

func errBadTrace(in index.Input) error {
	return fmt.Errorf("the trace of input %s does not agree with the edge index", in.ID.Short())
}

// survey returns an index of the edges or pairs of the eligible candidates. It
// knows their holders, and nothing of campaigns.
func (s *selection) survey(ctx context.Context, detail index.Detail) (*index.Index, error) {
	var b index.Builder
	err := s.scan(ctx, detail, func(c index.Candidate) error {
		b.AddCandidate(c)
		return nil
	})
	return b.Index(nil), err
}

// load returns the matrix of the eligible candidates that want accepts, over
// the edges or pairs of x.
func (s *selection) load(ctx context.Context, x *index.Index, detail index.Detail, want func(index.Input) bool) (*matrix, error) {
	m := newMatrix(x, x.Candidates)
	err := s.scan(ctx, detail, func(c index.Candidate) error {
		if !want(c.Input) {
			return nil
		}
		return m.add(c.Input, c.Edges)
	})
	if err != nil {
		return nil, err
	}
	m.sort()
	return m, nil
}

func anyInput(index.Input) bool { return true }

// classes is the number of hit-count classes. A pair of an edge and a class has
// the id: (the edge's position in the index) × classes + class − 1.
const classes = 8

func validClasses(c index.Candidate) bool {
	return len(c.Classes) == len(c.Edges) && !slices.ContainsFunc(c.Classes, func(class uint8) bool { return class-1 >= classes })
}

// appendPairs appends the pairs of those of c's edges that the index lists.
func (s *selection) appendPairs(pairs []uint32, c index.Candidate) []uint32 {
	for i, id := range c.Edges {
		if e := s.x.Find(id); e >= 0 {
			pair := uint32(e) * classes
			if i < len(c.Classes) {
				pair += uint32(c.Classes[i]) - 1
			}
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// ownedPairs reports, for each pair of a survey, whether Keep or Beyond has it.
func (s *selection) ownedPairs(pairs *index.Index) []bool {
	owned := make([]bool, len(pairs.Edges))
	for _, c := range slices.Concat(s.Keep, s.Beyond) {
		for _, id := range s.appendPairs(nil, c) {
			if p := pairs.Find(id); p >= 0 {
				owned[p] = true
			}
		}
	}
	return owned
}
