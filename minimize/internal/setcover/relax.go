package setcover

import (
	"context"
	"math"
	"slices"

	"github.com/mcmdb/mcmdb/minimize/internal/queue"
)

// A relaxation is what putting a price on each element shows of a problem.
//
// A set's margin is its cost less the prices of its elements. Whatever the
// prices, no cover costs less than their sum plus all the negative margins, and
// a cover with a set of positive margin costs at least that much more.
type relaxation struct {
	Cover
	floor   float64   // the best such sum
	margins []float64 // at the prices that gave it
	unit    int64     // divides every cost
}

// The schedule of the subgradient search for good prices.
const (
	maxRounds   = 2000
	patience    = 20 // rounds without progress before the pace is halved
	minPace     = 1.0 / 1024
	greedyEvery = 10 // rounds between attempts at a better cover
)

func (s *solver) relax(ctx context.Context, p *problem) relaxation {
	r := relaxation{floor: -1}
	prices := make([]float64, len(p.holders))
	r.Cover = p.greedy(prices)
	for _, set := range p.sets {
		r.unit = gcd(r.unit, set.Cost)
	}
	for e, holders := range p.holders {
		prices[e] = math.Inf(1)
		for _, i := range holders {
			prices[e] = min(prices[e], float64(p.sets[i].Cost)/float64(len(p.sets[i].Elements)))
		}
	}

	margins, slopes := make([]float64, len(p.sets)), make([]float64, len(prices))
	pace, stalled := 1.0, 0
	for round := 0; round < maxRounds && pace >= minPace && r.Bound < r.Cost; round++ {
		floor, steepness := p.evaluate(prices, margins, slopes)
		if stalled++; floor > r.floor {
			r.floor, r.margins, stalled = floor, append(r.margins[:0], margins...), 0
			r.Bound = r.roundUp(floor)
		} else if stalled%patience == 0 {
			pace /= 2
		}
		if !s.spend(ctx, 2*p.size) {
			break
		}
		if round%greedyEvery == 0 || steepness == 0 {
			if c := p.greedy(prices); c.Cost < r.Cost {
				r.IDs, r.Cost = c.IDs, c.Cost
			}
		}
		if steepness == 0 {
			break
		}
		step := pace * (float64(r.Cost) - floor) / steepness
		for e, slope := range slopes {
			// The conversion forbids a fused multiply-add, so that every
			// processor takes the same path.
			prices[e] = max(0, prices[e]+float64(step*slope))
		}
	}
	return r
}

// evaluate fills in the sets' margins and the floor's slope along each price.
// It returns the floor and the sum of the squared slopes.
func (p *problem) evaluate(prices, margins, slopes []float64) (floor, steepness float64) {
	for e, price := range prices {
		floor += price
		slopes[e] = 1
	}
	for i, set := range p.sets {
		margin := float64(set.Cost)
		for _, e := range set.Elements {
			margin -= prices[e]
		}
		if margins[i] = margin; margin < 0 {
			floor += margin
			for _, e := range set.Elements {
				slopes[e]--
			}
		}
	}
	for e, slope := range slopes {
		if slope > 0 || prices[e] > 0 {
			steepness += slope * slope
		}
	}
	return floor, steepness
}

// roundUp returns the least possible cost that is not below floor, allowing
// for the error in floor.
func (r *relaxation) roundUp(floor float64) int64 {
	const tolerance = 1e-9
	return r.unit * int64(math.Ceil(floor*(1-tolerance)/float64(r.unit)))
}

// promising returns copies of the sets that a cover cheaper than r's could hold.
func (r *relaxation) promising(p *problem) []Set {
	var sets []Set
	for i, set := range p.sets {
		if r.roundUp(r.floor+max(0, r.margins[i])) < r.Cost {
			set.Elements = slices.Clone(set.Elements)
			sets = append(sets, set)
		}
	}
	return sets
}

// greedy builds a cover by taking the set with the best margin over the
// elements still uncovered. With prices of zero that is the least cost for each
// new element.
func (p *problem) greedy(prices []float64) Cover {
	covered := make([]bool, len(p.holders))
	appeal := func(i int32) (float64, bool) {
		margin, fresh := float64(p.sets[i].Cost), 0.0
		for _, e := range p.sets[i].Elements {
			if !covered[e] {
				margin -= prices[e]
				fresh++
			}
		}
		if margin > 0 {
			return -margin / fresh, fresh > 0
		}
		return -margin * fresh, fresh > 0
	}
	items := make([]queue.Item, len(p.sets))
	for i := range items {
		items[i].ID = int32(i)
		items[i].Key, _ = appeal(int32(i))
	}
	var chosen []int32
	for q, left := queue.New(items), len(covered); left > 0; {
		i, _ := q.PopFresh(appeal)
		chosen = append(chosen, i)
		for _, e := range p.sets[i].Elements {
			if !covered[e] {
				covered[e] = true
				left--
			}
		}
	}
	return p.prune(chosen)
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
