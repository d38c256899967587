package showmap

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

// A Calibration says how far a program's traces can be trusted.
type Calibration struct {
	// Reference is the median time of a fixed input. Dividing by it makes
	// times from different runs of one build comparable. It is 0 if the
	// program fails on every input that could serve.
	Reference time.Duration

	// Stability is the share of the sample's edges that never flickered.
	// A stable program has 1.
	Stability float64

	// IgnoresInput reports that varied inputs all left the same trace, as when
	// @@ is missing or the code that reads them is not instrumented.
	IgnoresInput bool
}

// probes are inputs of our own. The first that runs normally is the reference
// input and warms up new processes; stored times are relative to it, so the
// list must not change. They are long enough for harnesses that take a header
// for granted.
var probes = [][]byte{
	bytes.Repeat([]byte("mcmdb 0\n"), 8),
	make([]byte, 256),
	[]byte("<a b=\"1\">{[(\xff\x80\x01)]}</a>\r\n"),
}

// referenceRuns is enough for a median that a few lost time slices do not move.
const referenceRuns = 15

// Calibrate runs a sample of inputs, and three of its own, a few times each.
// A few dozen make a good sample. Empty and failing ones do no harm.
// If an edge flickers, [Program.Trace] confirms new edges from then on.
func (p *Program) Calibrate(ctx context.Context, sample [][]byte) (Calibration, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A driver may keep an empty input from the harness, which would pass for
	// a reaction to it.
	inputs := slices.DeleteFunc(slices.Concat(probes, sample), func(input []byte) bool { return len(input) == 0 })
	traces, err := p.confirm(ctx, inputs, max(p.runs, defaultRuns))
	if err != nil {
		return Calibration{}, err
	}

	c := Calibration{Stability: 1, IgnoresInput: alike(traces, p.unstable)}
	seen := p.unstable.Clone()
	for _, t := range traces {
		seen.Or(t.Edges)
	}
	if !seen.IsEmpty() {
		c.Stability -= float64(p.unstable.GetCardinality()) / float64(seen.GetCardinality())
	}

	if i := slices.IndexFunc(traces[:len(probes)], func(t Trace) bool { return t.Outcome == Normal }); i >= 0 {
		var times []time.Duration
		err := p.execute(ctx, probes[i:i+1], referenceRuns, func(_ int, t Trace) { times = append(times, t.Time) })
		if err != nil {
			return Calibration{}, err
		}
		c.Reference = median(times)
	}
	return c, nil
}

// alike reports whether the traces differ in nothing but flicker.
func alike(traces []Trace, unstable *roaring.Bitmap) bool {
	first := traces[0]
	for _, t := range traces[1:] {
		if t.Outcome != first.Outcome || !covers(unstable, roaring.Xor(t.Edges, first.Edges)) {
			return false
		}
		// Where edges flicker, hit counts do too.
		if unstable.IsEmpty() && !bytes.Equal(t.Classes, first.Classes) {
			return false
		}
	}
	return true
}
