package showmap

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"
)

// Options tells [Start] what to run. Only Command is required.
type Options struct {
	// Command is the program and its arguments. The first @@ in each argument
	// stands for the input's file. Without one, and without InputFile, input
	// goes through shared memory if the program asks for that, or else stdin.
	Command []string

	Workers int           // inputs run at once; 0 means one per CPU
	Timeout time.Duration // for one input; 0 means one second
	Memory  int64         // limit in bytes; 0 means none

	// InputFile is the path from which an AFL program reads its input, as with
	// AFL's -f. One path allows only one worker. A file that is already there
	// is put back at the end.
	InputFile string

	// Runs is how many runs must show an edge that is new to the Program.
	// With 0 it is three if the program is unstable or runs many inputs in one
	// process, and otherwise one.
	Runs int

	// Isolate gives each input a fresh process.
	Isolate bool

	// FailedEdges keeps the edges that a run took before it crashed or hung.
	// libFuzzer reports none, so [Start] refuses it for that engine.
	FailedEdges bool
}

// A Program is a running build. Its methods are safe for concurrent use;
// those that run inputs take turns, and each uses all the workers.
type Program struct {
	engine engine
	runs   int
	limits *limits

	mu        sync.Mutex // held while inputs run; guards the rest
	closed    bool
	confirmed *roaring.Bitmap // edges that repeated runs have shown
	unstable  *roaring.Bitmap
}

// An engine is a build with the means to run it.
type engine struct {
	build   Build
	workers []worker
	// stateful says that a process runs many inputs, so that one input can
	// change the trace of the next.
	stateful bool
	// batched says that each call of a worker's run starts a process.
	batched bool
	// cleanup removes what the workers leave behind once they are closed.
	cleanup func() error
}

// A worker runs one input at a time. It starts its processes when needed.
type worker interface {
	// run traces the inputs in order, and emits each trace as it completes.
	run(ctx context.Context, inputs [][]byte, emit func(Trace)) error
	// refresh forgets what earlier inputs left in memory, and tidies up.
	refresh()
	close()
}

// limits holds what all the workers of a Program go by.
type limits struct {
	nanos       atomic.Int64 // the timeout
	memory      int64
	isolate     bool
	failedEdges bool
}

func (l *limits) timeout() time.Duration { return time.Duration(l.nanos.Load()) }

// Start recognises the program's engine, checks that it starts, and identifies
// its build. It runs no input. ctx governs only the start.
//
// The error wraps [ErrNotInstrumented] or [ErrUnsupported] if no change of
// options would help.
func Start(ctx context.Context, opts Options) (*Program, error) {
	if len(opts.Command) == 0 {
		return nil, errors.New("no program to run")
	}
	if opts.Workers < 0 || opts.Timeout < 0 || opts.Memory < 0 || opts.Runs < 0 {
		return nil, errors.New("workers, timeout, memory and runs must not be negative")
	}
	opts.Workers = cmp.Or(opts.Workers, runtime.GOMAXPROCS(0))
	p := &Program{
		runs:      opts.Runs,
		limits:    &limits{memory: opts.Memory, isolate: opts.Isolate, failedEdges: opts.FailedEdges},
		confirmed: roaring.New(),
		unstable:  roaring.New(),
	}
	p.SetTimeout(opts.Timeout)
	var err error
	if p.engine, err = startEngine(ctx, opts, p.limits); err != nil {
		return nil, err
	}
	return p, nil
}

// Build describes what p runs.
func (p *Program) Build() Build {
	build := p.engine.build
	build.Libraries = slices.Clone(build.Libraries)
	return build
}

// SetTimeout sets the time after which a run is a hang. Zero or less means
// one second.
func (p *Program) SetTimeout(d time.Duration) {
	if d <= 0 {
		d = time.Second
	}
	p.limits.nanos.Store(int64(d))
}

// Unstable returns the edges that one input has so far both covered and
// missed. The caller owns the result.
func (p *Program) Unstable() *roaring.Bitmap {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.unstable.Clone()
}

// Close ends the program's processes and removes their temporary files. It
// waits for a call that is running inputs. Closing again does nothing.
func (p *Program) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	p.closed = true
	return p.engine.close()
}

func (e *engine) close() error {
	for _, w := range e.workers {
		w.close()
	}
	return e.cleanup()
}

func (p *Program) refresh() {
	for _, w := range p.engine.workers {
		w.refresh()
	}
}

// execute runs each input repeats times in a row on one worker. It calls emit
// with the input's index and each trace, concurrently for different inputs.
func (p *Program) execute(ctx context.Context, inputs [][]byte, repeats int, emit func(int, Trace)) error {
	if p.closed {
		return errors.New("the program is closed")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	workers := p.engine.workers[:min(len(p.engine.workers), len(inputs))]
	// A share is every stride-th input, since neighbours tend to cost the same.
	// Workers take one share after another.
	stride := len(inputs)
	if p.engine.batched {
		stride = len(workers)
	}
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		group.Go(func() error {
			var share [][]byte
			for {
				first := int(taken.Add(1)) - 1
				if first >= stride {
					return nil
				}
				share = share[:0]
				for i := first; i < len(inputs); i += stride {
					for range repeats {
						share = append(share, inputs[i])
					}
				}
				done := 0
				err := w.run(ctx, share, func(t Trace) {
					emit(first+done/repeats*stride, t)
					done++
				})
				if err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}
