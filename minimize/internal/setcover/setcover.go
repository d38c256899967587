// Package setcover finds the cheapest family of sets that covers every element.
//
// It reduces the problem and splits what is left into independent parts. For
// each part, Lagrangian relaxation gives a cover and a lower bound, and rules
// out sets. Where those two do not meet, MaxSAT decides. A part too large for
// that is first broken up by branching on a set.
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

// Solve returns the best cover it has when it finds a proof, ctx ends or the
// effort is spent. A unit of effort is one look at one element of one set. It
// also gives up a proof that would take too much memory.
//
// Unless ctx ends first, the answer depends only on the arguments; of two equal
// sets it takes the earlier. Solve overwrites sets and their elements.
func Solve(ctx context.Context, sets []Set, effort int64) Cover {
	s := solver{effort: effort, formula: maxFormula}
	return s.solve(ctx, newProblem(sets, nil), none)
}

const (
	// none is a cost above that of every cover, yet safe to add to.
	none = math.MaxInt64 / 4
	// maxHeld keeps the copies that a deep search makes to a few hundred megabytes.
	maxHeld = 12 << 20

	// maxFormula is the size of the largest part that MaxSAT gets, and maxSteps
	// what it may spend there. Core-guided search stalls on large parts with
	// uneven costs, such as execution times.
	maxFormula = 512
	maxSteps   = 150
	// stepEffort is roughly the effort of one such step.
	stepEffort = 1 << 17
)

type solver struct {
	effort  int64
	held    int // the total size of the problems being proved, one within another
	formula int // the size of the largest part that MaxSAT still gets
}

// spend counts work, and reports whether the search may go on.
func (s *solver) spend(ctx context.Context, work int) bool {
	s.effort -= int64(work)
	return s.effort > 0 && ctx.Err() == nil
}

// solve returns a cover of p and a true bound. Since the caller has no use for
// a cover that is not below some cost, it stops once the bound reaches that.
func (s *solver) solve(ctx context.Context, p *problem, below int64) Cover {
	cover, rest := s.reduce(ctx, p)
	parts := rest.split()
	slices.SortStableFunc(parts, func(a, b *problem) int { return cmp.Compare(a.size, b.size) })

	// Every part gets a good cover before any gets a search that may not end.
	relaxations := make([]relaxation, len(parts))
	for i, p := range parts {
		relaxations[i] = s.relax(ctx, p, below-cover.Bound)
		cover.Bound += relaxations[i].Bound
	}
	for i, p := range parts {
		cover.Bound -= relaxations[i].Bound
		c := s.prove(ctx, p, relaxations[i], below-cover.Bound)
		cover.IDs = append(cover.IDs, c.IDs...)
		cover.Cost += c.Cost
		cover.Bound += c.Bound
	}
	return cover
}

// prove closes the gap that a relaxation of p has left, as far as below.
func (s *solver) prove(ctx context.Context, p *problem, r relaxation, below int64) Cover {
	best := r.Cover
	below = min(below, best.Cost)
	if best.Bound >= below || s.held+p.size > maxHeld || !s.spend(ctx, p.size) {
		return best
	}
	s.held += p.size
	defer func() { s.held -= p.size }()

	rival := Cover{Cost: none, Bound: below}
	switch rest := p.only(func(i int) bool { return r.allows(i, below) }); {
	case len(rest.holders) < len(p.holders): // the sets that are left cover too little
	case len(rest.sets) < len(p.sets)-len(p.sets)/8: // enough to be worth reducing again
		rival = s.solve(ctx, rest, below)
	case rest.size <= s.formula:
		if rival = s.decide(ctx, rest, below); rival.Bound >= min(rival.Cost, below) {
			break
		}
		s.formula = rest.size / 2 // or it would fail again on every branch
		fallthrough
	default:
		rival = s.branch(ctx, p, r.leastSettled(p), below)
	}
	bound := max(best.Bound, min(rival.Bound, below))
	if rival.Cost < best.Cost {
		best = rival
	}
	best.Bound = bound
	return best
}

// branch solves p with one of its sets, then without it. Every element of p
// must have two holders.
func (s *solver) branch(ctx context.Context, p *problem, pivot int, below int64) Cover {
	set, covered := p.sets[pivot], make([]bool, len(p.holders))
	for _, e := range set.Elements {
		covered[e] = true
	}
	others := func() *problem { return p.only(func(i int) bool { return i != pivot }) }
	with := s.solve(ctx, others().without(covered), below-set.Cost)
	with.add(set)
	with.Bound += set.Cost
	if !s.spend(ctx, p.size) {
		with.Bound = 0 // nothing is known of the covers without the set
		return with
	}
	best := s.solve(ctx, others(), min(below, with.Cost))
	bound := min(with.Bound, best.Bound)
	if with.Cost <= best.Cost {
		best = with
	}
	best.Bound = bound
	return best
}

// decide hands p to MaxSAT, with a hard clause for each element and a soft one
// against each set.
func (s *solver) decide(ctx context.Context, p *problem, below int64) Cover {
	formula := maxsat.Problem{Costs: make([]int64, len(p.sets)), Hard: make([][]int32, len(p.holders))}
	for i, set := range p.sets {
		formula.Costs[i] = set.Cost
		for _, e := range set.Elements {
			formula.Hard[e] = append(formula.Hard[e], int32(i+1))
		}
	}
	result := maxsat.Solve(ctx, formula, below, maxSteps)
	s.effort -= int64(result.Steps) * stepEffort
	if result.Model == nil {
		return Cover{Cost: none, Bound: result.Bound}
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
