package minimize

import (
	"context"
	"math"
	"slices"

	"github.com/mcmdb/mcmdb/minimize/internal/queue"
)

// valueScale is the worth of a value of 1. Whole numbers add up alike in any
// order, so ties are ties. This one is the least common multiple of 1 to 22,
// which makes every miss exact for up to 20 campaigns.
const valueScale = 232_792_560

// A valuation says what the rows of a matrix of edges would add to the corpus.
type valuation struct {
	*matrix
	worth []int64 // of each edge; zero if it is covered or no row holds it
	total int64
}

func (s *selection) valuation(m *matrix) valuation {
	v := valuation{matrix: m, worth: make([]int64, len(s.x.Edges))}
	for e := range v.worth {
		if m.holds(e) && !s.corpus.covers(e) {
			v.worth[e] = max(1, int64(math.Round(s.x.Miss(s.x.Edges[e])*valueScale)))
			v.total += v.worth[e]
		}
	}
	return v
}

// ratio is gain over cost, where nothing is worth nothing even if it is free.
func ratio(gain, cost float64) float64 {
	if gain == 0 {
		return 0
	}
	return gain / cost
}

// greedy fills r, each time with the row that adds the most worth for its cost.
// With idle set, it goes on to the rows that add nothing. It returns the rows
// in the order taken, and their worth.
func (v valuation) greedy(ctx context.Context, r room, t tariff, idle bool) (rows []int32, worth int64, err error) {
	open := v.mask(func(e int) bool { return v.worth[e] > 0 })
	gauge := v.gauge(v.worth)
	appeal := func(i int32, gain int64) (float64, bool) {
		in := &v.rows[i].Input
		return ratio(float64(gain), t.cost(in)), (gain > 0 || idle) && r.fits(*in)
	}
	current := func(i int32) (float64, bool) { return appeal(i, gauge.sum(i, open)) }

	items := make([]queue.Item, 0, len(v.rows))
	for i, gain := range gauge.sums(open) {
		if key, ok := appeal(int32(i), gain); ok {
			items = append(items, queue.Item{Key: key, ID: int32(i)})
		}
	}
	for q := queue.New(items); r.seeds > 0 && (worth < v.total || idle) && ctx.Err() == nil; {
		i, ok := q.PopFresh(current)
		if !ok {
			break
		}
		rows, worth, r = append(rows, i), worth+gauge.sum(i, open), r.less(v.rows[i].Input)
		open.remove(v.elements(i, open)...)
	}
	return rows, worth, ctx.Err()
}

// bestGreedy returns the most valuable of the greedy corpora under each tariff.
func (s *selection) bestGreedy(ctx context.Context, v valuation, idle bool) ([]int32, error) {
	tariffs := s.tariffs()
	// Cheap rows can crowd out one dear row that is worth more than all of them.
	if !slices.Contains(tariffs, perSeed) {
		tariffs = append(tariffs, perSeed)
	}
	var best []int32
	bestWorth := int64(-1)
	for _, t := range tariffs {
		rows, worth, err := v.greedy(ctx, s.room, t, idle)
		if err != nil {
			return nil, err
		}
		if worth > bestWorth {
			best, bestWorth = rows, worth
		}
	}
	return best, nil
}
