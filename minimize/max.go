package minimize

import (
	"context"

	"github.com/mcmdb/mcmdb/index"
)

// coverEffort limits mcm-max's search for a smallest cover to a few seconds.
const coverEffort = 1 << 30

func (s *selection) mcmMax(ctx context.Context) (*Proof, error) {
	m, err := s.load(ctx, s.x, index.WithEdges, s.room.fits)
	if err != nil {
		return nil, err
	}
	v := s.valuation(m)
	var best *lineup
	bound := v.total
	if len(s.tariffs()) > 0 {
		rows, err := s.bestGreedy(ctx, v, false)
		if err != nil {
			return nil, err
		}
		best = newLineup(v, s.room, rows)
		if err := best.improve(ctx); err != nil {
			return nil, err
		}
		if bound, err = s.bound(ctx, best); err != nil {
			return nil, err
		}
	}
	if bound == v.total { // there may be room for every edge
		if l := s.fullCover(ctx, v); l != nil && (best == nil || best.value < l.value || len(l.seeds) < len(best.seeds)) {
			best = l
			if err := best.improve(ctx); err != nil {
				return nil, err
			}
		}
	}
	if err := s.takeBestFirst(ctx, m.only(best.seeds)); err != nil {
		return nil, err
	}
	value := s.corpus.value(len(s.corpus.seeds))
	return &Proof{Objective: value, Bound: value + float64(bound-best.value)/valueScale, Optimal: bound == best.value}, nil
}

// fullCover returns a smallest cover of the edges with worth. If a budget has no
// room for that, it tries the cover that takes the least of the budget. It
// returns nil if none fits.
func (s *selection) fullCover(ctx context.Context, v valuation) *lineup {
	weights := []Weight{ByCount}
	if s.MaxSize > 0 {
		weights = append(weights, BySize)
	}
	if s.MaxTime > 0 {
		weights = append(weights, ByTime)
	}
	for _, w := range weights {
		cover := v.cover(ctx, func(e int) bool { return v.worth[e] > 0 }, w, coverEffort)
		if s.room.holds(v.matrix, cover.IDs) {
			return newLineup(v, s.room, cover.IDs)
		}
	}
	return nil
}
