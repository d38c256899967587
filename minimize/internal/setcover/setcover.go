// Package setcover finds the cheapest family of sets that covers every element.
//
// It reduces the problem and splits what is left into independent parts. For
// each part, Lagrangian relaxation gives a cover and a lower bound, and rules
// out sets. Where those two do not meet, MaxSAT decides.
package setcover

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mcmdb/mcmdb/minimize/internal/maxsat"
)

// A Set is something that may be chosen.
type Set struct {
	// ID names the set in a [Cover].
	ID int32
	// Cost must not be negative.
	Cost int64
	// Elements holds small, non-negative numbers in ascending order.
	Elements []int32
}

// A Cover is a choice of sets that holds every element that any set does.
type Cover struct {
	// IDs lists the sets, in no particular order.
	IDs  []int32
	Cost int64
	// Bound is a cost that no cover is below. It equals Cost if the cover is
	// proven cheapest.
	Bound int64
}

func (c *Cover) add(s Set) {
	c.IDs = append(c.IDs, s.ID)
	c.Cost += s.Cost
}

// Unlimited is the effort with which [Solve] stops only for a proof or its
// context.
const Unlimited = math.MaxInt64

// stepEffort is about the effort of one step of package maxsat.
const stepEffort = 1 << 20

// Solve returns the best cover it has when it finds a proof, ctx ends or the
// effort is spent. A unit of effort is one look at one element of one set.
// Unless ctx ends first, the answer depends only on the arguments; of two equal
// sets it takes the earlier. Solve overwrites sets and their elements.
func Solve(ctx context.Context, sets []Set, effort int64) Cover {
	s := solver{effort: effort, limited: effort != Unlimited}
	return s.solve(ctx, sets)
}

type solver struct {
	effort  int64
	limited bool
}

// spend counts work, and reports whether the search may go on.
func (s *solver) spend(ctx context.Context, work int) bool {
	s.effort -= int64(work)
	return s.effort > 0 && ctx.Err() == nil
}

func (s *solver) solve(ctx context.Context, sets []Set) Cover {
	cover, rest := s.reduce(ctx, sets)
	parts := rest.split()
	slices.SortStableFunc(parts, func(a, b *problem) int { return cmp.Compare(a.size, b.size) })

	// Every part gets a good cover before any gets a search that may not end.
	relaxations := make([]relaxation, len(parts))
	for i, p := range parts {
		relaxations[i] = s.relax(ctx, p)
	}
	for i, p := range parts {
		c := s.prove(ctx, p, relaxations[i])
		cover.IDs = append(cover.IDs, c.IDs...)
		cover.Cost += c.Cost
		cover.Bound += c.Bound
	}
	return cover
}

// prove looks for a cover of p that is cheaper than r's.
func (s *solver) prove(ctx context.Context, p *problem, r relaxation) Cover {
	best := r.Cover
	if best.Bound == best.Cost || !s.spend(ctx, p.size) {
		return best
	}
	var rival Cover
	switch sets := r.promising(p); {
	case !p.coveredBy(sets):
		rival = Cover{Cost: best.Cost, Bound: best.Cost}
	case len(sets) < len(p.sets)-len(p.sets)/16: // enough to be worth reducing again
		rival = s.solve(ctx, sets)
	default:
		rival = s.decide(ctx, newProblem(sets), best.Cost)
	}
	bound := max(best.Bound, min(rival.Bound, best.Cost))
	if rival.Cost < best.Cost {
		best = rival
	}
	best.Bound = bound
	return best
}

// decide hands p to MaxSAT, with a hard clause for each element and a soft one
// against each set. If it finds no cover below the given cost, it returns that
// cost and no sets.
func (s *solver) decide(ctx context.Context, p *problem, below int64) Cover {
	formula := maxsat.Problem{Costs: make([]int64, len(p.sets)), Hard: make([][]int32, len(p.holders))}
	for i, set := range p.sets {
		formula.Costs[i] = set.Cost
		for _, e := range set.Elements {
			formula.Hard[e] = append(formula.Hard[e], int32(i+1))
		}
	}
	options := maxsat.Options{Below: below}
	if s.limited {
		options.Steps = 1 + int(s.effort/stepEffort)
	}
	result := maxsat.Solve(ctx, formula, options)
	s.effort -= int64(result.Steps) * stepEffort
	if result.Model == nil {
		return Cover{Cost: below, Bound: result.Bound}
	}
	var chosen []int32
	for i, in := range result.Model {
		if in {
			chosen = append(chosen, int32(i))
		}
	}
	cover := p.prune(chosen)
	cover.Bound = result.Bound
	return cover
}
