package main

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// enumerate finds the p-value from the definition of U, which uses no ranks, by
// trying every split of the pooled values.
func enumerate(a, b []int) float64 {
	pooled := slices.Concat(a, b)
	distance := func(inA uint) int {
		wins := 0
		for i, x := range pooled {
			for j, y := range pooled {
				if inA>>i&1 == 1 && inA>>j&1 == 0 {
					wins += cmp.Compare(x, y)
				}
			}
		}
		return max(wins, -wins)
	}
	observed := distance(1<<len(a) - 1)
	var extreme, all float64
	for inA := range uint(1) << len(pooled) {
		if bits.OnesCount(inA) == len(a) {
			all++
			if distance(inA) >= observed {
				extreme++
			}
		}
	}
	return extreme / all
}

func TestMannWhitneyMatchesEnumeration(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	draw := func(values int) []int {
		s := make([]int, 1+rng.IntN(6))
		for i := range s {
			s[i] = rng.IntN(values)
		}
		return s
	}
	for range 100 {
		for _, values := range []int{1, 3, 1000} { // all, many and few ties
			a, b := draw(values), draw(values)
			if got, want := mannWhitney(a, b), enumerate(a, b); math.Abs(got-want) > 1e-12 {
				t.Fatalf("mannWhitney(%v, %v) = %v, want %v", a, b, got, want)
			}
		}
	}
}

func TestMannWhitneyOfSeparatedSamples(t *testing.T) {
	// Two of the 252 splits of ten values keep the lower five together.
	if got, want := mannWhitney([]int{1, 2, 3, 4, 5}, []int{6, 7, 8, 9, 10}), 2.0/252; got != want {
		t.Errorf("p = %v, want %v", got, want)
	}
}
