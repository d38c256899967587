package showmap

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// rerun runs the chosen inputs, whose traces are normal, again, and narrows
// those traces to what the runs share.
//
// Where a process runs many inputs, any run may be the one that initialises
// something: it takes edges that the input will not take again, and misses
// those that it otherwise takes. So only a run that follows one of the same
// input decides which edges stay.
func (p *Program) rerun(ctx context.Context, inputs [][]byte, traces []Trace, chosen []int, repeats int) error {
	stateful := p.engine.stateful
	records := make(map[int]*consensus, len(chosen))
	for _, i := range chosen {
		records[i] = &consensus{trace: traces[i], decided: !stateful, seen: traces[i].Edges.Clone()}
	}
	pass := func(chosen []int, repeats int) error {
		return p.execute(ctx, pick(inputs, chosen), repeats, func(i int, t Trace) {
			c := records[chosen[i]]
			c.add(t, !stateful || c.runs > 0)
			c.runs = (c.runs + 1) % repeats
		})
	}

	if !stateful {
		if err := pass(chosen, repeats); err != nil {
			return err
		}
	} else {
		// Nearly always these agree with the first run, and that is enough.
		repeats = max(repeats, 2)
		if err := pass(chosen, repeats); err != nil {
			return err
		}
		p.refresh()
		varied := slices.DeleteFunc(slices.Clone(chosen), func(i int) bool { return !records[i].varied })
		if err := pass(varied, 1+repeats); err != nil {
			return err
		}
	}
	for i, c := range records {
		traces[i] = c.trace
		p.unstable.Or(roaring.AndNot(c.seen, c.trace.Edges))
	}
	return nil
}

// A consensus is what several runs of one input have shown.
type consensus struct {
	trace   Trace // the edges of all deciding runs, and the shortest time
	decided bool  // there has been a deciding run
	seen    *roaring.Bitmap
	varied  bool // not all runs had the same edges
	runs    int  // in the current pass
}

// add takes a run into account, unless it failed.
func (c *consensus) add(run Trace, deciding bool) {
	if run.Outcome != Normal {
		return
	}
	if c.varied = c.varied || !run.Edges.Equals(c.seen); c.varied {
		c.seen.Or(run.Edges)
	}
	fastest := min(c.trace.Time, run.Time)
	if deciding {
		if c.decided && c.varied {
			run.keep(c.trace.Edges)
		}
		c.trace, c.decided = run, true
	}
	c.trace.Time = fastest
}

// keep drops from t every edge that is not among edges.
func (t *Trace) keep(edges *roaring.Bitmap) {
	classes := t.Classes[:0]
	for i, edge := range t.Edges.ToArray() {
		if edges.Contains(edge) {
			classes = append(classes, t.Classes[i])
		}
	}
	t.Classes = classes
	t.Edges.And(edges)
}
