// Package maxsat solves weighted partial MaxSAT problems on the gini SAT solver.
//
// The search is core-guided (the OLL algorithm). It assumes that every soft
// clause holds, and each time the solver shows a set of them that cannot, it
// raises the lower bound and allows one more of that set to fail. The heaviest
// clauses are assumed first, which yields models on the way.
package maxsat

import (
	"context"
	"math"

	"github.com/irifrance/gini/z"
)

// A Problem asks for the cheapest assignment that satisfies every hard clause.
type Problem struct {
	// Costs[v-1], which must not be negative, is the cost of making variable v
	// true: the weight of the soft clause ¬v.
	Costs []int64
	// Hard lists clauses of literals: v for a variable, -v for its negation.
	Hard [][]int32
}

// A Result is the state of the search when it ended.
type Result struct {
	// Model holds the value of variable v at v-1. It is nil if none was found.
	Model []bool
	// Cost is that of Model. Without one it is the cost to stay below.
	Cost int64
	// Bound is a cost that no model is below. It equals Cost if the search
	// finished.
	Bound int64
	// Steps counts the steps taken.
	Steps int
}

// Solve searches for the cheapest model that costs less than below, until it has
// a proof, ctx ends or it has taken maxSteps. A step is a call of the SAT solver
// that makes at most 20,000 propagations, so where the search stops does not
// depend on the clock, and a problem must have far fewer variables than that.
func Solve(ctx context.Context, p Problem, below int64, maxSteps int) Result {
	s := search{
		Result: Result{Cost: below},
		costs:  p.Costs,
		oracle: newOracle(len(p.Costs), maxSteps),
		softOf: make(map[z.Lit]*soft),
	}
	var clause []z.Lit
	for _, hard := range p.Hard {
		clause = clause[:0]
		for _, literal := range hard {
			clause = append(clause, z.Dimacs2Lit(int(literal)))
		}
		s.oracle.add(clause...)
	}
	for v, cost := range p.Costs {
		s.charge(z.Var(v+1).Neg(), cost)
	}
	s.run(ctx)
	s.Steps = s.oracle.steps
	return s.Result
}

// A soft is a literal that costs weight to falsify. If sum is set, the literal
// says that at most allowed of its inputs are true.
type soft struct {
	literal z.Lit
	weight  int64
	sum     *totalizer
	allowed int
}

type search struct {
	Result
	costs  []int64
	oracle *oracle
	softs  []*soft
	softOf map[z.Lit]*soft
}

// A core is a set of softs that cannot all hold, with the weight already paid
// for the first to fail.
type core struct {
	softs  []*soft
	weight int64
}

func (s *search) run(ctx context.Context) {
	// If the hard clauses contradict each other, a call with assumptions may
	// blame those, and a later call then ends the process. So ask without any
	// first. The clauses that the search adds can always be satisfied.
	switch s.oracle.solve(ctx, nil) {
	case unknown:
		return
	case unsatisfiable:
		s.Bound = s.Cost
		return
	}
	s.keepModel()

	// Cores wait to be relaxed until no disjoint one is left, which keeps them
	// small and the solver's calls easy.
	var waiting []core
	level := s.nextLevel(math.MaxInt64)
	for s.Bound < s.Cost {
		switch s.oracle.solve(ctx, s.assumptions(level)) {
		case unknown:
			return
		case unsatisfiable:
			waiting = append(waiting, s.pay(s.oracle.core(ctx)))
		case satisfiable:
			s.keepModel()
			if len(waiting) == 0 {
				level = s.nextLevel(level)
			}
			for _, c := range waiting {
				s.relax(c)
			}
			waiting = waiting[:0]
		}
	}
	s.Bound = s.Cost
}

// nextLevel returns half the greatest weight below level, and at least 1.
func (s *search) nextLevel(level int64) int64 {
	var heaviest int64
	for _, f := range s.softs {
		if f.weight < level {
			heaviest = max(heaviest, f.weight)
		}
	}
	return heaviest/2 + 1
}

func (s *search) assumptions(level int64) []z.Lit {
	var literals []z.Lit
	for _, f := range s.softs {
		if f.weight >= level {
			literals = append(literals, f.literal)
		}
	}
	return literals
}

// charge adds to the cost of falsifying a literal.
func (s *search) charge(literal z.Lit, weight int64) *soft {
	f := s.softOf[literal]
	if f == nil {
		f = &soft{literal: literal}
		s.softOf[literal] = f
		s.softs = append(s.softs, f)
	}
	f.weight += weight
	return f
}

// pay moves the least weight in a core from each of its softs to the bound.
func (s *search) pay(failed []z.Lit) core {
	c := core{weight: math.MaxInt64}
	for _, literal := range failed {
		f := s.softOf[literal]
		c.softs = append(c.softs, f)
		c.weight = min(c.weight, f.weight)
	}
	for _, f := range c.softs {
		f.weight -= c.weight
	}
	s.Bound += c.weight
	return c
}

// relax charges for every failure in c after the first.
func (s *search) relax(c core) {
	failures := make([]z.Lit, len(c.softs))
	for i, f := range c.softs {
		failures[i] = f.literal.Not()
		if f.sum != nil {
			s.limit(f.sum, f.allowed+1, c.weight)
		}
	}
	s.limit(newTotalizer(failures), 1, c.weight)
}

// limit charges weight if more than allowed of sum's inputs are true.
func (s *search) limit(sum *totalizer, allowed int, weight int64) {
	if allowed < sum.inputs {
		f := s.charge(sum.moreThan(s.oracle, allowed).Not(), weight)
		f.sum, f.allowed = sum, allowed
	}
}

func (s *search) keepModel() {
	model := make([]bool, len(s.costs))
	var cost int64
	for v := range model {
		if model[v] = s.oracle.value(z.Var(v + 1)); model[v] {
			cost += s.costs[v]
		}
	}
	if cost < s.Cost {
		s.Model, s.Cost = model, cost
	}
}
