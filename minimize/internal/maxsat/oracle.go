package maxsat

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/irifrance/gini"
	"github.com/irifrance/gini/z"
)

// The answers of a SAT call, as gini numbers them.
const (
	unsatisfiable = -1
	unknown       = 0
	satisfiable   = 1
)

// An oracle is a SAT solver that works in steps of a fixed size.
type oracle struct {
	solver          *gini.Gini
	variables       int
	steps, maxSteps int
}

// expired returns an empty solver whose deadline has passed. gini has no limit
// on work, but it reads the clock only once every 20,000 propagations, and keeps
// a deadline for ever. So each Solve of a copy gives up after exactly that many,
// on any machine, and keeps what it has learnt for the next.
var expired = sync.OnceValue(func() *gini.Gini {
	solver := gini.New()
	solver.Try(time.Nanosecond)
	for start := time.Now(); time.Since(start) <= time.Nanosecond; {
		runtime.Gosched()
	}
	return solver
})

func newOracle(variables, maxSteps int) *oracle {
	return &oracle{solver: expired().Copy(), variables: variables, maxSteps: maxSteps}
}

func (o *oracle) newLiteral() z.Lit {
	o.variables++
	return z.Var(o.variables).Pos()
}

func (o *oracle) add(clause ...z.Lit) {
	for _, literal := range clause {
		o.solver.Add(literal)
	}
	o.solver.Add(z.LitNull)
}

// value reads the last model. A variable that gini never saw is false.
func (o *oracle) value(v z.Var) bool {
	return v <= o.solver.MaxVar() && o.solver.Value(v.Pos())
}

func (o *oracle) solve(ctx context.Context, assumptions []z.Lit) int {
	for o.steps < o.maxSteps && ctx.Err() == nil {
		o.steps++
		o.solver.Assume(assumptions...)
		if answer := o.solver.Solve(); answer != unknown {
			return answer
		}
	}
	return unknown
}

// core returns assumptions of the last, unsatisfiable call that cannot all
// hold. The clauses alone must be satisfiable.
func (o *oracle) core(ctx context.Context) []z.Lit {
	core := o.why()
	// gini's cores are not minimal, and asking again often shrinks them.
	for len(core) > 1 && o.solve(ctx, core) == unsatisfiable {
		smaller := o.why()
		if len(smaller) == len(core) {
			break
		}
		core = smaller
	}
	return core
}

func (o *oracle) why() []z.Lit {
	failed := o.solver.Why(nil)
	slices.Sort(failed)
	return slices.Compact(failed)
}
