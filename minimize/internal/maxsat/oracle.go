package maxsat

import (
	"context"
	"runtime"
	"slices"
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

// An oracle is a SAT solver that can be interrupted, or limited by work done.
type oracle struct {
	solver          *gini.Gini
	variables       int
	steps, maxSteps int
}

func newOracle(variables, maxSteps int) *oracle {
	o := &oracle{solver: gini.New(), variables: variables, maxSteps: maxSteps}
	if maxSteps > 0 {
		// gini has no limit on work. But it reads the clock only once every
		// 20,000 propagations, and keeps an expired deadline for ever, so from
		// here on each Solve gives up after exactly that many.
		o.solver.Try(time.Nanosecond)
		for start := time.Now(); time.Since(start) <= time.Nanosecond; {
			runtime.Gosched()
		}
	}
	return o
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
	for ctx.Err() == nil {
		if o.maxSteps == 0 {
			o.solver.Assume(assumptions...)
			return o.await(ctx)
		}
		if o.steps == o.maxSteps {
			break
		}
		o.steps++
		o.solver.Assume(assumptions...)
		if answer := o.solver.Solve(); answer != unknown {
			return answer
		}
	}
	return unknown
}

// await runs the solver until it answers or ctx ends. It has to poll, because
// gini's Wait holds the lock that its Stop needs.
func (o *oracle) await(ctx context.Context) int {
	call, start := o.solver.GoSolve(), time.Now()
	for ctx.Err() == nil {
		if answer, done := call.Test(); done {
			return answer
		}
		// Most calls take far less time than the shortest sleep.
		if time.Since(start) < time.Millisecond {
			runtime.Gosched()
		} else {
			time.Sleep(time.Millisecond)
		}
	}
	return call.Stop()
}

// core returns assumptions of the last, unsatisfiable call that cannot all
// hold. If there are none, the oracle must not be used again: gini may then
// end the process.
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
