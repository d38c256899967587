package minimize

import (
	"context"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// Curve returns the value that an algorithm reaches with each number of seeds
// in ns, for about the cost of one [Select]. Zero seeds are worth nothing.
//
// Each value is that of Select with only Algorithm and N set, except for
// [MCMMax]. There it is the value of the greedy corpus that Select goes on to
// improve: never higher, and on real histories less than 2% lower.
func Curve(ctx context.Context, x *index.Index, algorithm Algorithm, ns []int) ([]float64, error) {
	most := 1
	if len(ns) > 0 {
		if err := (Options{N: slices.Min(ns)}).withDefaults().check(); err != nil {
			return nil, err
		}
		most = max(most, slices.Max(ns))
	}
	s, err := newSelection(ctx, x, Options{Algorithm: algorithm, N: most})
	if err != nil {
		return nil, err
	}
	if s.Algorithm == MCMMax {
		err = s.takeGreedy(ctx)
	} else {
		_, err = s.run(ctx)
	}
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(ns))
	for i, n := range ns {
		values[i] = s.corpus.value(n)
	}
	return values, nil
}

func (s *selection) takeGreedy(ctx context.Context) error {
	m, err := s.load(ctx, s.x, index.WithEdges, anyInput)
	if err != nil {
		return err
	}
	rows, _, err := s.valuation(m).greedy(ctx, s.room, perSeed, false)
	s.takeRows(m, rows)
	return err
}
