package cmin

import (
	"context"
	"slices"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// maxRounds is well above the few that real programs need. Each round confirms
// at least one more seed, but a wild program could go on for long.
const maxRounds = 20

// A confirmer runs seeds several times, and returns each with the edges that it
// covered every time: none, if it failed.
type confirmer func(ctx context.Context, seeds []index.Input) ([]index.Candidate, error)

// cover returns a smallest cover of x's edges, or with classes of its pairs of
// an edge and a hit-count class.
//
// A cover leans on every edge of every seed, and the smallest prefers just the
// seeds whose one run was lucky. So for an unstable program, pass confirm: cover
// then corrects the traces of its seeds and chooses again, until all the seeds
// that it chooses are confirmed.
func cover(ctx context.Context, x *index.Index, classes bool, confirm confirmer) (*minimize.Result, error) {
	source := corrected{x.Source, make(map[index.Ref]index.Candidate)}
	for round := 1; ; round++ {
		result, err := minimize.Select(ctx, x, minimize.Options{Algorithm: minimize.OptiMin, Classes: classes})
		if err != nil || confirm == nil || round == maxRounds {
			return result, err
		}
		if changed, err := source.correct(ctx, result.Seeds, confirm); err != nil || !changed {
			return result, err
		}
		var b index.Builder
		err = source.Scan(ctx, index.WithEdges, func(c index.Candidate) error {
			b.AddCandidate(c)
			return nil
		})
		if err != nil {
			return nil, err
		}
		x = b.Index(source)
	}
}

// corrected is a source in which confirmed traces stand in for the stored ones.
type corrected struct {
	stored    index.Source
	confirmed map[index.Ref]index.Candidate
}

// correct confirms the seeds that are not yet, and reports whether any of them
// has lost an edge.
func (s corrected) correct(ctx context.Context, seeds []minimize.Seed, confirm confirmer) (changed bool, err error) {
	var doubtful []index.Input
	for _, seed := range seeds {
		if _, ok := s.confirmed[seed.Ref]; !ok {
			doubtful = append(doubtful, seed.Input)
		}
	}
	confirmed, err := confirm(ctx, doubtful)
	if err != nil {
		return false, err
	}
	for _, c := range confirmed {
		stored, err := s.stored.Candidate(c.Ref)
		if err != nil {
			return false, err
		}
		changed = changed || slices.ContainsFunc(stored.Edges, func(edge uint32) bool {
			_, kept := slices.BinarySearch(c.Edges, edge)
			return !kept
		})
		s.confirmed[c.Ref] = c
	}
	return changed, nil
}

func (s corrected) Scan(ctx context.Context, detail index.Detail, visit func(index.Candidate) error) error {
	return s.stored.Scan(ctx, detail, func(c index.Candidate) error {
		if confirmed, ok := s.confirmed[c.Ref]; ok {
			c = confirmed
		}
		return visit(c)
	})
}

func (s corrected) Candidate(ref index.Ref) (index.Candidate, error) {
	if c, ok := s.confirmed[ref]; ok {
		return index.Candidate{Input: c.Input, Edges: slices.Clone(c.Edges)}, nil
	}
	return s.stored.Candidate(ref)
}
