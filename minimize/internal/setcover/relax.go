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
	Cover             // the best found on the way
	floor   float64   // the highest such sum
	margins []float64 // of each set, at the prices that gave it
	shares  []float64 // how often each set's margin has lately been negative
	unit    int64     // divides every cost
}

// The schedule of the search for good prices, tuned on real histories.
const (
	coldRounds  = 1000
	warmRounds  = 200  // for a problem that inherits its prices
	greedyEvery = 50   // rounds between attempts at a better cover
	recency     = 0.05 // the weight of a round in the running averages

	firstPace, minPace, maxPace = 0.1, 0.001, 2
	speedUp, slowDown           = 1.1, 0.66
	patience                    = 6 // rounds without progress before slowing down
)

// relax seeks the prices that give the highest floor, and leaves them in p. It
// is the volume algorithm: a subgradient search from the best prices so far,
// along a running average of the slopes.
func (s *solver) relax(ctx context.Context, p *problem, below int64) relaxation {
	rounds := warmRounds
	if p.prices == nil {
		rounds, p.prices = coldRounds, p.firstPrices()
	}
	sets, elements := len(p.sets), len(p.holders)
	r := relaxation{Cover: p.greedy(), margins: make([]float64, sets), shares: make([]float64, sets), unit: p.unit()}
	heading := make([]float64, elements)
	r.floor = p.evaluate(p.prices, r.margins, heading)
	r.Bound = r.roundUp(r.floor)

	prices, margins, slopes := make([]float64, elements), make([]float64, sets), make([]float64, elements)
	pace, stalled := firstPace, 0
	for round := 1; round <= rounds && pace >= minPace; round++ {
		goal := min(r.Cost, below)
		if r.Bound >= goal || !s.spend(ctx, 2*p.size) {
			break
		}
		p.step(prices, heading, pace*(float64(goal+r.unit)-r.floor))
		floor := p.evaluate(prices, margins, slopes)

		// Converting a product forbids a fused multiply-add, so that every
		// processor takes the same path.
		weight := max(recency, 1/float64(round+1))
		for e, slope := range slopes {
			heading[e] += float64(weight * (slope - heading[e]))
		}
		for i, margin := range margins {
			if r.shares[i] -= float64(weight * r.shares[i]); margin < 0 {
				r.shares[i] += weight
			}
		}

		if stalled++; floor > r.floor {
			r.floor, r.Bound, stalled, pace = floor, r.roundUp(floor), 0, min(maxPace, pace*speedUp)
			prices, p.prices, margins, r.margins = p.prices, prices, r.margins, margins
		} else if stalled%patience == 0 {
			pace *= slowDown
		}
		if round%greedyEvery == 0 {
			if c := p.greedy(); c.Cost < r.Cost {
				r.IDs, r.Cost = c.IDs, c.Cost
			}
		}
	}
	return r
}

// step sets prices to those of p, moved as far along heading as would raise the
// floor by rise if the slope held.
func (p *problem) step(prices, heading []float64, rise float64) {
	steepness := 0.01 // never zero
	for e, slope := range heading {
		if slope > 0 || p.prices[e] > 0 {
			steepness += float64(slope * slope)
		}
	}
	length := rise / steepness
	for e, slope := range heading {
		prices[e] = max(0, p.prices[e]+float64(length*slope))
	}
}

// firstPrices returns prices that leave no margin negative.
func (p *problem) firstPrices() []float64 {
	prices := slices.Repeat([]float64{math.Inf(1)}, len(p.holders))
	for _, set := range p.sets {
		for _, e := range set.Elements {
			prices[e] = min(prices[e], float64(set.Cost)/float64(len(set.Elements)))
		}
	}
	return prices
}

// evaluate fills in the sets' margins and the floor's slope along each price.
// It returns the floor.
func (p *problem) evaluate(prices, margins, slopes []float64) (floor float64) {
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
	return floor
}

// roundUp returns the least possible cost that is not below floor, allowing
// for the error in floor.
func (r *relaxation) roundUp(floor float64) int64 {
	units := float64(floor/float64(r.unit)*(1-1e-11)) - 1e-4
	return r.unit * int64(math.Ceil(max(0, units)))
}

// allows reports whether a cover below some cost could hold the set at i.
func (r *relaxation) allows(i int, below int64) bool {
	return r.roundUp(r.floor+max(0, r.margins[i])) < below
}

// leastSettled returns the position of the set to branch on: one that the
// relaxation half takes, and that holds many elements of some price.
func (r *relaxation) leastSettled(p *problem) int {
	pivot, most := 0, -1.0
	for i, set := range p.sets {
		var stake float64
		for _, e := range set.Elements {
			if 20*p.prices[e] > float64(set.Cost) {
				stake += float64(set.Cost)
			}
		}
		if doubt := stake * min(r.shares[i], 1-r.shares[i]); doubt > most {
			pivot, most = i, doubt
		}
	}
	return pivot
}

// greedy builds a cover by taking the set with the best margin over the
// elements still uncovered.
func (p *problem) greedy() Cover {
	covered := make([]bool, len(p.holders))
	appeal := func(i int32) (float64, bool) {
		margin, fresh := float64(p.sets[i].Cost), 0.0
		for _, e := range p.sets[i].Elements {
			if !covered[e] {
				margin -= p.prices[e]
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

// unit returns the greatest common divisor of the costs, or 1 if all are zero.
func (p *problem) unit() int64 {
	var unit int64
	for _, set := range p.sets {
		for cost := set.Cost; cost != 0; {
			unit, cost = cost, unit%cost
		}
	}
	return max(unit, 1)
}
