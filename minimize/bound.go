package minimize

import (
	"context"
	"math"

	"github.com/mcmdb/mcmdb/minimize/internal/queue"
)

// The upper bound of mcm-max comes from Lagrangian relaxation. Give each edge a
// price between zero and its worth, and score each row by the prices of its
// edges. No corpus is then worth more than the unpriced worth of all edges plus
// the best scores that fit the budget.
//
// Any prices give a true bound, and good ones a tight bound. They are tuned on
// a pool of high-scoring rows, then checked against every row, which also shows
// the rows that the pool lacked.
const (
	minChecks, maxChecks = 4, 7
	settled              = 0.003 // the change in the bound at which to stop
	poolGrowth           = 500   // rows a round, plus more for more seeds and rows
	tuningSteps          = 120
	tuningPace           = 1.0
	paceDecay            = 0.975
	maxContested         = 3 // an edge that more seeds cover keeps a price of zero
)

// A relaxation bounds the worth of the corpora that cost at most budget.
type relaxation struct {
	*lineup
	tariff tariff
	budget float64
	prices []float64 // for each edge

	contested *mask // the edges that may have a price
	pooled    map[int32]bool
	costs     []float64 // of each pool member
	edges     [][]int32 // of each pool member, the contested ones
	members   [][]int32 // for each edge, the pool members that hold it
	active    []int32   // the edges that have members
}

// bound returns a worth that no corpus within the limits exceeds.
func (s *selection) bound(ctx context.Context, l *lineup) (int64, error) {
	var unit int64 // divides the worth of every corpus
	for _, worth := range l.worth {
		for worth != 0 {
			unit, worth = worth, unit%worth
		}
	}
	bound := l.total
	for _, t := range s.tariffs() {
		if bound == l.value {
			break
		}
		r := newRelaxation(l, t, t.budget(s.room))
		last := math.Inf(1)
		for left := l.passes(minChecks, maxChecks) - 1; ctx.Err() == nil; left-- {
			ceiling := r.check()
			const tolerance = 1e-10 // for the rounding in ceiling
			bound = min(bound, int64(min(ceiling*(1+tolerance), float64(l.total)))/unit*unit)
			if bound == l.value || left == 0 || math.Abs(last-ceiling) < settled*ceiling {
				break
			}
			last = ceiling
			r.tune()
		}
	}
	return bound, ctx.Err()
}

// newRelaxation starts from prices at which every seed of l scores about as
// well for its cost as the worst.
func newRelaxation(l *lineup, t tariff, budget float64) *relaxation {
	r := &relaxation{
		lineup:    l,
		tariff:    t,
		budget:    budget,
		prices:    make([]float64, len(l.worth)),
		contested: l.mask(func(e int) bool { return l.worth[e] > 0 && l.counts[e] <= maxContested }),
		pooled:    make(map[int32]bool),
		members:   make([][]int32, len(l.worth)),
	}
	yield := func(seed int32) float64 { return float64(l.loss[seed]) / t.cost(&l.rows[seed].Input) }
	worst := math.MaxFloat64
	for _, seed := range l.seeds {
		worst = min(worst, yield(seed))
		r.admit(seed)
	}
	for e, worth := range l.worth {
		switch l.counts[e] {
		case 0:
			r.prices[e] = float64(worth)
		case 1:
			r.prices[e] = float64(worth) * (worst / yield(l.owners[e]))
		}
	}
	return r
}

// admit adds a row to the pool, unless it is there.
func (r *relaxation) admit(i int32) {
	if r.pooled[i] {
		return
	}
	r.pooled[i] = true
	edges := append([]int32(nil), r.elements(i, r.contested)...)
	for _, e := range edges {
		if r.members[e] == nil {
			r.active = append(r.active, e)
		}
		r.members[e] = append(r.members[e], int32(len(r.edges)))
	}
	r.edges, r.costs = append(r.edges, edges), append(r.costs, r.tariff.cost(&r.rows[i].Input))
}

// pack takes items from q until they cost the budget, the last one only in
// part, and passes each to visit with the part taken.
func (r *relaxation) pack(q *queue.Queue, cost func(int32) float64, visit func(id int32, part float64)) {
	for left := r.budget; len(*q) > 0 && left >= 0; {
		id := q.Pop().ID
		c, part := cost(id), 1.0
		if c > left {
			part = left / c
		}
		left -= c
		visit(id, part)
	}
}

// check returns the bound at the present prices, and admits the best rows to
// the pool.
func (r *relaxation) check() float64 {
	var unpriced int64
	prices := make([]int64, len(r.prices))
	for e, price := range r.prices {
		prices[e] = int64(price)
		unpriced += r.worth[e] - prices[e]
	}
	scores := r.gauge(prices).sums(r.mask(func(e int) bool { return prices[e] > 0 }))
	cost := func(i int32) float64 { return r.tariff.cost(&r.rows[i].Input) }
	items := make([]queue.Item, 0, len(scores))
	for i, score := range scores {
		if score > 0 {
			items = append(items, queue.Item{Key: float64(score) / cost(int32(i)), ID: int32(i)})
		}
	}
	q, ceiling := queue.New(items), float64(unpriced)
	r.pack(&q, cost, func(i int32, part float64) {
		ceiling += float64(part * float64(scores[i]))
		r.admit(i)
	})
	for n := poolGrowth + 4*len(r.seeds) + len(r.rows)/256; n > 0 && len(q) > 0; n-- {
		r.admit(q.Pop().ID)
	}
	return ceiling
}

// tune lowers the bound over the pool by subgradient steps: it raises the price
// of edges that the packed rows miss, and lowers that of edges they share.
func (r *relaxation) tune() {
	scores := make([]float64, len(r.edges))
	for i, edges := range r.edges {
		for _, e := range edges {
			scores[i] += r.prices[e]
		}
	}
	var unpriced float64
	for e, price := range r.prices {
		unpriced += float64(r.worth[e]) - price
	}
	var (
		items  = make([]queue.Item, len(scores))
		slopes = make([]float64, len(r.prices))
		best   = make([]float64, len(r.prices))
		lowest = math.Inf(1)
		pace   = tuningPace
	)
	for range tuningSteps {
		for i, score := range scores {
			items[i] = queue.Item{Key: ratio(score, r.costs[i]), ID: int32(i)}
		}
		for _, e := range r.active {
			slopes[e] = 1
		}
		q, ceiling := queue.New(items), unpriced
		r.pack(&q, func(i int32) float64 { return r.costs[i] }, func(i int32, part float64) {
			ceiling += float64(part * scores[i])
			for _, e := range r.edges[i] {
				slopes[e] -= part
			}
		})
		if ceiling < lowest {
			lowest = ceiling
			copy(best, r.prices)
		}

		var steepness float64
		for _, e := range r.active {
			if slope := slopes[e]; slope > 0 && r.prices[e] < float64(r.worth[e]) || slope < 0 && r.prices[e] > 0 {
				steepness += float64(slope * slope)
			} else {
				slopes[e] = 0
			}
		}
		if steepness == 0 || ceiling <= float64(r.value) {
			break
		}
		step := pace * (ceiling - float64(r.value)) / steepness
		pace *= paceDecay
		for _, e := range r.active {
			if slopes[e] == 0 {
				continue
			}
			price := min(max(r.prices[e]+float64(step*slopes[e]), 0), float64(r.worth[e]))
			change := price - r.prices[e]
			r.prices[e], unpriced = price, unpriced-change
			for _, i := range r.members[e] {
				scores[i] += change
			}
		}
	}
	r.prices = best
}
