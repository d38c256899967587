package showmap

import (
	"context"
	"slices"
	"time"
)

const (
	// defaultRuns lets an edge that shows half the time through once in four
	// tries, and costs little because few inputs bring new edges.
	defaultRuns = 3

	// A run is suspiciously slow if it takes slowFactor times the median plus
	// slowMargin, which is about the least that losing the CPU once costs.
	slowFactor = 3
	slowMargin = time.Millisecond

	// fewTimes is the number of times below which their median means little.
	fewTimes = 8
)

// Trace runs the inputs on all workers and returns their traces in the same
// order. progress, unless nil, is called once per input, concurrently.
//
// A suspiciously slow input is timed again. For each edge new to p, an input
// that brings it is run as often as [Options.Runs] says and keeps the edges
// seen every time, which also keeps one-time initialisation out of all traces.
// An input that hangs, or fails in a process that ran others, gets one more try.
//
// After an error, cancellation included, p is still usable.
func (p *Program) Trace(ctx context.Context, inputs [][]byte, progress func()) ([]Trace, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	traces, err := p.runOnce(ctx, inputs, progress)
	if err != nil {
		return nil, err
	}

	if runs := p.confirmingRuns(); runs > 1 {
		if err := p.confirmNewEdges(ctx, inputs, traces, runs); err != nil {
			return nil, err
		}
	}
	if err := p.retime(ctx, inputs, traces, suspiciouslySlow(traces)); err != nil {
		return nil, err
	}
	return traces, nil
}

// Confirm runs each input at least runs times, or three times if runs is not
// positive. Each trace keeps the edges seen every time, and the shortest time.
// An input whose first run fails is not repeated.
func (p *Program) Confirm(ctx context.Context, inputs [][]byte, runs int) ([]Trace, error) {
	if runs <= 0 {
		runs = defaultRuns
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.confirm(ctx, inputs, runs)
}

func (p *Program) confirm(ctx context.Context, inputs [][]byte, runs int) ([]Trace, error) {
	traces, err := p.runOnce(ctx, inputs, nil)
	if err != nil || runs == 1 {
		return traces, err
	}
	var normal []int
	for i, t := range traces {
		if t.Outcome == Normal {
			normal = append(normal, i)
		}
	}
	// Some programs draw their random numbers once per process.
	p.refresh()
	if err := p.rerun(ctx, inputs, traces, normal, runs-1); err != nil {
		return nil, err
	}
	return traces, nil
}

func (p *Program) confirmingRuns() int {
	switch {
	case p.runs > 0:
		return p.runs
	case p.engine.stateful || !p.unstable.IsEmpty():
		return defaultRuns
	}
	return 1
}

func (p *Program) runOnce(ctx context.Context, inputs [][]byte, progress func()) ([]Trace, error) {
	p.refresh()
	traces := make([]Trace, len(inputs))
	err := p.execute(ctx, inputs, 1, func(i int, t Trace) {
		traces[i] = t
		if progress != nil {
			progress()
		}
	})
	if err != nil {
		return nil, err
	}
	return traces, nil
}

// retime runs the chosen inputs once more, for their time alone.
func (p *Program) retime(ctx context.Context, inputs [][]byte, traces []Trace, chosen []int) error {
	return p.execute(ctx, pick(inputs, chosen), 1, func(i int, again Trace) {
		if t := &traces[chosen[i]]; again.Outcome == Normal {
			t.Time = min(t.Time, again.Time)
		}
	})
}

// suspiciouslySlow returns the indices of the traces worth timing again.
func suspiciouslySlow(traces []Trace) (slow []int) {
	var times []time.Duration
	for _, t := range traces {
		if t.Outcome == Normal {
			times = append(times, t.Time)
		}
	}
	limit := slowMargin
	if len(times) >= fewTimes {
		limit += slowFactor * median(times)
	}
	for i, t := range traces {
		if t.Outcome == Normal && t.Time > limit {
			slow = append(slow, i)
		}
	}
	return slow
}

// median sorts times, of which there must be at least one.
func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func pick(inputs [][]byte, indices []int) [][]byte {
	picked := make([][]byte, len(indices))
	for i, index := range indices {
		picked[i] = inputs[index]
	}
	return picked
}
