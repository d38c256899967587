package showmap

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// secondChances is how many more holders, beyond one for each worker, may try
// to confirm an edge that failed on the first. Each worker's process can have
// given one of them an edge of its initialisation.
const secondChances = 16

// confirmNewEdges reruns inputs, and drops edges, until each edge in the traces
// has been seen in every run of some input.
func (p *Program) confirmNewEdges(ctx context.Context, inputs [][]byte, traces []Trace, runs int) error {
	holders := make([]int, len(traces))
	for i := range holders {
		holders[i] = i
	}
	settled := func(i int) bool { return covers(p.confirmed, traces[i].Edges) }
	confirm := func(chosen []int) error {
		if err := p.rerun(ctx, inputs, traces, chosen, runs-1); err != nil {
			return err
		}
		for _, i := range chosen {
			p.confirmed.Or(traces[i].Edges)
		}
		holders = slices.DeleteFunc(holders, settled)
		return nil
	}

	// A few large traces can vouch for all the new edges.
	holders = slices.DeleteFunc(holders, settled)
	slices.SortStableFunc(holders, func(a, b int) int { return len(traces[b].Classes) - len(traces[a].Classes) })
	var chosen []int
	claimed := p.confirmed.Clone()
	for _, i := range holders {
		if !covers(claimed, traces[i].Edges) {
			claimed.Or(traces[i].Edges)
			chosen = append(chosen, i)
		}
	}
	if err := confirm(chosen); err != nil {
		return err
	}

	// What is left has flickered once, but may be steady on another input.
	chosen = nil
	tries := make(map[uint32]int)
	for _, i := range holders {
		edges := roaring.AndNot(traces[i].Edges, p.confirmed).ToArray()
		if slices.ContainsFunc(edges, func(edge uint32) bool { return tries[edge] < secondChances+len(p.engine.workers) }) {
			chosen = append(chosen, i)
			for _, edge := range edges {
				tries[edge]++
			}
		}
	}
	if err := confirm(chosen); err != nil {
		return err
	}
	for _, i := range holders {
		traces[i].drop(roaring.AndNot(traces[i].Edges, p.confirmed))
	}
	return nil
}

func covers(set, subset *roaring.Bitmap) bool {
	return set.AndCardinality(subset) == subset.GetCardinality()
}

// rerun runs the chosen inputs, whose traces are normal, again, and narrows
// those traces to what the runs share.
//
// Where a process runs many inputs, any run may be the one that initialises
// something: it takes edges that the input will not take again, and misses
// those that it otherwise takes. So only a run that follows one of the same
// input decides which edges stay, unless they are known to flicker.
func (p *Program) rerun(ctx context.Context, inputs [][]byte, traces []Trace, chosen []int, repeats int) error {
	stateful := p.engine.stateful
	records := make(map[int]*consensus, len(chosen))
	for _, i := range chosen {
		records[i] = &consensus{trace: traces[i], decided: !stateful, first: traces[i].Edges, varying: roaring.New()}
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
		// Mostly these differ from the first run in no edge, or in edges known
		// to flicker. The other inputs need more deciding runs.
		repeats = max(repeats, 2)
		if err := pass(chosen, repeats); err != nil {
			return err
		}
		p.refresh()
		puzzling := slices.DeleteFunc(slices.Clone(chosen), func(i int) bool { return covers(p.unstable, records[i].varying) })
		if err := pass(puzzling, 1+repeats); err != nil {
			return err
		}
	}
	known := p.unstable.Clone()
	for i, c := range records {
		c.trace.drop(roaring.And(c.varying, known))
		traces[i] = c.trace
		p.unstable.Or(roaring.AndNot(c.varying, c.trace.Edges))
	}
	return nil
}

// A consensus is what several runs of one input have shown.
type consensus struct {
	trace   Trace           // the edges of all deciding runs, and the shortest time
	decided bool            // there has been a deciding run
	first   *roaring.Bitmap // the edges of the first run
	varying *roaring.Bitmap // those in some runs but not all
	runs    int             // in the current pass
}

// add takes a run into account, unless it failed.
func (c *consensus) add(run Trace, deciding bool) {
	if run.Outcome != Normal {
		return
	}
	c.varying.Or(roaring.Xor(run.Edges, c.first))
	fastest := min(c.trace.Time, run.Time)
	if deciding {
		if c.decided {
			run.drop(roaring.AndNot(c.varying, c.trace.Edges))
		}
		c.trace, c.decided = run, true
	}
	c.trace.Time = fastest
}

// drop removes edges, which are few, from t.
func (t *Trace) drop(edges *roaring.Bitmap) {
	for edge := range roaring.Values(edges) {
		if t.Edges.CheckedRemove(edge) {
			i := int(t.Edges.Rank(edge))
			t.Classes = slices.Delete(t.Classes, i, i+1)
		}
	}
}
