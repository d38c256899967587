package setcover

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func clone(sets []Set) []Set {
	sets = slices.Clone(sets)
	for i := range sets {
		sets[i].Elements = slices.Clone(sets[i].Elements)
	}
	return sets
}

// family makes the sets that give each element the listed holders.
func family(costs []int64, holders [][]int) []Set {
	sets := make([]Set, len(costs))
	for i, cost := range costs {
		sets[i] = Set{ID: int32(i), Cost: cost}
	}
	for e, list := range holders {
		for _, i := range list {
			sets[i].Elements = append(sets[i].Elements, int32(e))
		}
	}
	return sets
}

// exhaustive returns the least cost of a cover, by trying every holder of one
// uncovered element after another. It takes at most 64 sets.
func exhaustive(costs []int64, holders [][]int) int64 {
	masks := make([]uint64, len(holders))
	for e, list := range holders {
		for _, i := range list {
			masks[e] |= 1 << i
		}
	}
	best := int64(math.MaxInt64)
	var try func(e int, taken, refused uint64, cost int64)
	try = func(e int, taken, refused uint64, cost int64) {
		for e < len(masks) && masks[e]&taken != 0 {
			e++
		}
		if cost >= best || e == len(masks) {
			best = min(best, cost)
			return
		}
		for left := masks[e] &^ refused; left != 0; left &= left - 1 {
			i := bits.TrailingZeros64(left)
			try(e+1, taken|1<<i, refused, cost+costs[i])
			refused |= 1 << i
		}
	}
	try(0, 0, 0, 0)
	return best
}

// checkCover fails unless c is a cover of the cost that it states, with a bound
// that allows for the optimum.
func checkCover(t rapid.TB, c Cover, costs []int64, holders [][]int, optimum int64) {
	t.Helper()
	for e, list := range holders {
		if !slices.ContainsFunc(list, func(i int) bool { return slices.Contains(c.IDs, int32(i)) }) {
			t.Fatalf("%+v misses element %d", c, e)
		}
	}
	var cost int64
	for _, i := range c.IDs {
		cost += costs[i]
	}
	if cost != c.Cost || c.Bound > optimum {
		t.Fatalf("%+v costs %d, and the optimum is %d", c, cost, optimum)
	}
}

// Elements that all have equally few holders leave the reductions nothing to
// do. The largest of these problems are too large for MaxSAT, and so branch.
func TestAgainstExhaustiveSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		span := rapid.SampledFrom([][2]int64{{1, 1}, {0, 3}, {50, 70}, {1e9, 2e9}}).Draw(t, "costs")
		costs := make([]int64, 4+random.IntN(22))
		for i := range costs {
			costs[i] = span[0] + random.Int64N(span[1]-span[0]+1)
		}
		fewest := rapid.IntRange(1, 4).Draw(t, "fewest holders")
		most := rapid.IntRange(fewest, 4).Draw(t, "most holders")
		holders := make([][]int, random.IntN(10*len(costs)))
		for e := range holders {
			holders[e] = random.Perm(len(costs))[:fewest+random.IntN(most-fewest+1)]
		}
		optimum := exhaustive(costs, holders)

		c := Solve(t.Context(), family(costs, holders), Unlimited)
		checkCover(t, c, costs, holders, optimum)
		if c.Bound != c.Cost {
			t.Fatalf("%+v is not proven", c)
		}
		c = Solve(t.Context(), family(costs, holders), 1<<random.IntN(24))
		checkCover(t, c, costs, holders, optimum)
	})
}

// lines lists the lines of the affine space of some dimension over three
// values. Meeting every line with the fewest points is a classic hard cover: 5
// points in dimension 2, 18 in 3, and 61 in 4.
func lines(dimension int) (costs []int64, holders [][]int) {
	points := int(math.Pow(3, float64(dimension)))
	for a := range points {
		for b := range a {
			c := 0
			for unit := 1; unit < points; unit *= 3 {
				c += (6 - a/unit%3 - b/unit%3) % 3 * unit
			}
			if c < b {
				holders = append(holders, []int{a, b, c})
			}
		}
	}
	return slices.Repeat([]int64{1}, points), holders
}

func TestMaxSATDecidesWhatNothingElseCan(t *testing.T) {
	costs, holders := lines(2)
	s := solver{effort: Unlimited}
	forced, p := s.reduce(t.Context(), newProblem(family(costs, holders), nil))
	if r := s.relax(t.Context(), p, none); len(forced.IDs) > 0 || p.size != 3*len(holders) || r.Bound != 3 {
		t.Fatalf("forced %v, left a size of %d and bounded by %d; want nothing reduced, and 3", forced.IDs, p.size, r.Bound)
	}
	c := s.decide(t.Context(), p, none)
	checkCover(t, c, costs, holders, 5)
	if c.Bound != c.Cost {
		t.Errorf("%+v is not proven", c)
	}
}

func TestBranchingFinishesWhatMaxSATCannot(t *testing.T) {
	costs, holders := lines(3)
	c := Solve(t.Context(), family(costs, holders), Unlimited)
	checkCover(t, c, costs, holders, 18)
	if c.Bound != c.Cost {
		t.Errorf("%+v is not proven", c)
	}
}

func TestEffortEndsASearchReproducibly(t *testing.T) {
	costs, holders := lines(4)
	sets := family(costs, holders)
	first := Solve(t.Context(), clone(sets), 1<<24)
	checkCover(t, first, costs, holders, 61)
	if first.Bound < 27 || first.Bound == first.Cost {
		t.Errorf("got %+v, want no proof, but a bound of a third of the points", first)
	}
	if again := Solve(t.Context(), sets, 1<<24); !reflect.DeepEqual(again, first) {
		t.Errorf("got %+v, then %+v", first, again)
	}
}

func TestCancelledSearchStillCovers(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	costs, holders := lines(4)
	checkCover(t, Solve(ctx, family(costs, holders), Unlimited), costs, holders, 61)
}

func TestEarlierOfEqualSets(t *testing.T) {
	c := Solve(t.Context(), family([]int64{2, 1, 1, 1}, [][]int{{0, 1, 2, 3}, {0, 1, 2, 3}}), Unlimited)
	if want := (Cover{IDs: []int32{1}, Cost: 1, Bound: 1}); !reflect.DeepEqual(c, want) {
		t.Errorf("got %+v, want %+v", c, want)
	}
}
