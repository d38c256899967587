package maxsat

import (
	"context"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// costOf returns the cost of a model, or false if it breaks a hard clause.
func costOf(p Problem, model []bool) (cost int64, ok bool) {
	for _, clause := range p.Hard {
		if !slices.ContainsFunc(clause, func(l int32) bool { return model[max(l, -l)-1] == (l > 0) }) {
			return 0, false
		}
	}
	for v, value := range model {
		if value {
			cost += p.Costs[v]
		}
	}
	return cost, true
}

func bruteForce(p Problem) int64 {
	best, model := int64(math.MaxInt64), make([]bool, len(p.Costs))
	for bits := range 1 << len(model) {
		for v := range model {
			model[v] = bits>>v&1 == 1
		}
		if cost, ok := costOf(p, model); ok {
			best = min(best, cost)
		}
	}
	return best
}

func TestAgainstBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		heaviest := rapid.SampledFrom([]int64{1, 5, 1e9}).Draw(t, "heaviest")
		p := Problem{Costs: rapid.SliceOfN(rapid.Int64Range(0, heaviest), 1, 11).Draw(t, "costs")}
		literal := rapid.Custom(func(t *rapid.T) int32 {
			return rapid.Int32Range(1, int32(len(p.Costs))).Draw(t, "variable") * rapid.SampledFrom([]int32{1, 1, 1, -1}).Draw(t, "sign")
		})
		clauses, shortest := rapid.IntRange(0, 50).Draw(t, "clauses"), rapid.IntRange(1, 3).Draw(t, "shortest")
		p.Hard = rapid.SliceOfN(rapid.SliceOfN(literal, shortest, 3), clauses, clauses).Draw(t, "hard")
		below := rapid.OneOf(rapid.Just[int64](math.MaxInt64), rapid.Int64Range(0, 4*heaviest)).Draw(t, "below")
		best := min(bruteForce(p), below)

		for _, steps := range []int{rapid.IntRange(0, 10).Draw(t, "steps"), math.MaxInt} {
			r := Solve(t.Context(), p, below, steps)
			if r.Bound > best || r.Cost < best || r.Steps > steps || steps == math.MaxInt && r.Bound != r.Cost {
				t.Fatalf("in %d steps: %+v; the optimum is %d", steps, r, best)
			}
			if (r.Model != nil) != (r.Cost < below) {
				t.Fatalf("%+v, asked for a model below %d", r, below)
			}
			if r.Model != nil {
				if cost, ok := costOf(p, r.Model); !ok || cost != r.Cost {
					t.Fatalf("%+v: the model is valid: %v, and costs %d", r, ok, cost)
				}
			}
		}
	})
}

// Under assumptions, gini loses track of this contradiction and calls log.Fatal.
func TestContradictoryHardClauses(t *testing.T) {
	p := Problem{Costs: []int64{5, 3, 1, 2}, Hard: [][]int32{{3, -1}, {-3, -1, -2}, {-2, 1}, {-1, 2}, {4}, {2, 1}, {2, 3}}}
	if r := Solve(t.Context(), p, 99, math.MaxInt); r.Model != nil || r.Bound != 99 {
		t.Errorf("got %+v, want a proof that there is no model", r)
	}
}

// pigeonhole asks for more pigeons than holes, each in a hole of its own, at a
// cost of 1 for a pigeon left out. Proving that one must be takes a SAT solver
// exponential time.
func pigeonhole(holes int32) Problem {
	pigeons := holes + 1
	p := Problem{Costs: make([]int64, pigeons*(holes+1))}
	in := func(pigeon, hole int32) int32 { return 1 + pigeons + pigeon*holes + hole }
	for pigeon := range pigeons {
		p.Costs[pigeon] = 1
		somewhere := []int32{1 + pigeon}
		for hole := range holes {
			somewhere = append(somewhere, in(pigeon, hole))
			for other := range pigeon {
				p.Hard = append(p.Hard, []int32{-in(pigeon, hole), -in(other, hole)})
			}
		}
		p.Hard = append(p.Hard, somewhere)
	}
	return p
}

// These two tests pin the behaviour of gini that [expired] relies on.

func TestStepsEndAHardCall(t *testing.T) {
	if r := Solve(t.Context(), pigeonhole(20), 2, 10); r.Bound != 0 || r.Steps != 10 {
		t.Errorf("got %+v, want no proof after 10 steps", r)
	}
}

func TestStepsAddUpReproducibly(t *testing.T) {
	first := Solve(t.Context(), pigeonhole(7), 2, math.MaxInt)
	if easy := Solve(t.Context(), pigeonhole(2), 2, math.MaxInt); first.Cost != 1 || first.Bound != 1 || first.Steps <= easy.Steps {
		t.Fatalf("got %+v, want a proven 1 in more than %d steps", first, easy.Steps)
	}
	if again := Solve(t.Context(), pigeonhole(7), 2, math.MaxInt); !reflect.DeepEqual(again, first) {
		t.Errorf("got %+v, then %+v", first, again)
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if r := Solve(ctx, pigeonhole(20), 2, math.MaxInt); r.Bound != 0 {
		t.Errorf("got %+v, want no proof", r)
	}
}
