package ingest

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/showmap"
	"github.com/mcmdb/mcmdb/store"
)

// ErrIgnoresInput means that a program's coverage does not depend on its input.
var ErrIgnoresInput = errors.New("every input gives the same coverage, so the program does not seem to read them")

const (
	// minTimeout keeps a fuzzer's tight limit from making hangs on a busy machine.
	minTimeout = time.Second
	sampleSize = 32
)

// Live traces inputs by running a program.
type Live struct {
	Program *showmap.Program
	// Calibration is nil until an input has been run.
	Calibration *showmap.Calibration
	// Accept, if set, says which outcomes count as normal, in place of the normal
	// one. Such traces belong only in a scratch archive.
	Accept func(showmap.Outcome) bool
	// Trusted skips the test that the program reads its input.
	Trusted bool

	build   store.Build
	options showmap.Options
	timeout time.Duration
	console Console
}

// Start starts a program, as a build of target. Without a timeout in o, each
// campaign's own applies. The caller closes the Program.
func Start(ctx context.Context, target string, o showmap.Options, console Console) (*Live, error) {
	program, err := showmap.Start(ctx, o)
	if err != nil {
		return nil, err
	}
	command := slices.Concat([]string{filepath.Base(o.Command[0])}, o.Command[1:])
	build := store.Build{Target: target, ID: program.Build().ID, Command: command}
	return &Live{Program: program, build: build, options: o, console: console}, nil
}

// Build returns the program's build.
func (l *Live) Build() store.Build {
	l.build.Unstable = !l.Program.Unstable().IsEmpty()
	return l.build
}

var _ Tracer = (*Live)(nil)

func (l *Live) begin(c *campaign.Campaign) error {
	l.timeout = cmp.Or(l.options.Timeout, max(c.Timeout, minTimeout))
	l.Program.SetTimeout(l.timeout)
	return nil
}

func (l *Live) end() {}

func (l *Live) wanted(inputs []*input) []*input {
	seen := make(map[index.ID]bool, len(inputs))
	return slices.DeleteFunc(inputs, func(in *input) bool {
		again := seen[in.id]
		seen[in.id] = true
		return again || in.stored != nil && !l.retries(in.stored)
	})
}

// retries reports whether a run failed under a limit that has since risen.
func (l *Live) retries(t *store.Trace) bool {
	switch t.Outcome {
	case store.Normal:
		return false
	case store.TimedOut:
		return l.timeout > t.Timeout
	}
	// A program that is refused memory often just crashes.
	return t.Memory > 0 && (l.options.Memory == 0 || l.options.Memory > t.Memory)
}

func (l *Live) warmUp(ctx context.Context, inputs []*input) (time.Duration, error) {
	sample := spread(dataOf(inputs), sampleSize)
	start := time.Now()
	calibration, err := l.Program.Calibrate(ctx, sample)
	l.Calibration = &calibration
	const runs = 3 // of each input, at least
	return time.Since(start) / time.Duration(runs*len(sample)), err
}

func dataOf(inputs []*input) [][]byte {
	data := make([][]byte, len(inputs))
	for i, in := range inputs {
		data[i] = in.data
	}
	return data
}

func (l *Live) trace(ctx context.Context, inputs []*input, first bool, done *atomic.Int64) ([]store.Trace, error) {
	results, err := l.Program.Trace(ctx, dataOf(inputs), func() { done.Add(1) })
	if err != nil {
		return nil, err
	}
	traces := make([]store.Trace, len(inputs))
	for i, in := range inputs {
		traces[i] = in.storeTrace(l.Judge(results[i]))
		traces[i].Reference, traces[i].Timeout, traces[i].Memory = l.Calibration.Reference, l.timeout, l.options.Memory
	}
	if first && !l.Trusted && l.Calibration.IgnoresInput && alike(traces) {
		if len(traces) > 1 {
			return nil, ErrIgnoresInput
		}
		l.console.Warnf("the input gives the same coverage as arbitrary bytes do; check that the program reads it")
	}
	return traces, nil
}

// Judge returns a trace with its outcome as Accept has it.
func (l *Live) Judge(t showmap.Trace) showmap.Trace {
	switch {
	case l.Accept == nil:
	case l.Accept(t.Outcome):
		t.Outcome = showmap.Normal
	case t.Outcome == showmap.Normal:
		t.Outcome = showmap.Crash
	}
	return t
}

// spread returns up to n evenly spaced inputs.
func spread(data [][]byte, n int) [][]byte {
	sample := make([][]byte, min(n, len(data)))
	for i := range sample {
		sample[i] = data[i*len(data)/len(sample)]
	}
	return sample
}

// alike reports whether all the traces ended normally with the same coverage.
func alike(traces []store.Trace) bool {
	return !slices.ContainsFunc(traces, func(t store.Trace) bool {
		return t.Outcome != store.Normal || !slices.Equal(t.Edges, traces[0].Edges) || !slices.Equal(t.Classes, traces[0].Classes)
	})
}

func (in *input) storeTrace(t showmap.Trace) store.Trace {
	return store.Trace{
		Input: in.id, Size: int64(len(in.data)), Outcome: store.Outcome(t.Outcome),
		Edges: t.Edges.ToArray(), Classes: t.Classes, Time: t.Time, Cut: t.Cut,
	}
}
