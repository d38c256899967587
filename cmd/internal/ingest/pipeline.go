// Package ingest is the pipeline from folders to the archive: read inputs, skip
// those that the build has traces for, measure the rest, and commit.
//
// It holds the archive's lock only to look up and to commit, never to measure.
package ingest

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

const (
	// A batch is the inputs that are in memory together.
	batchInputs = 4096
	batchBytes  = 64 << 20
	// commitInterval is about how much measuring a kill can lose.
	commitInterval = 2 * time.Second
)

// A Console receives what a pipeline has to say while it works.
type Console interface {
	// Progress shows how many of total inputs are done, until stop is called.
	Progress(label string, total int, done *atomic.Int64) (stop func())
	Warnf(format string, args ...any)
}

// A Tracer gives inputs their traces on one build: a [Live] or a [Recorded].
type Tracer interface {
	Build() store.Build
	// begin is called before a campaign's batches, and end after them. For inputs
	// from the archive, the campaign has only a timeout.
	begin(c *campaign.Campaign) error
	end()
	// warmUp is called once, before any input is traced, with the first that are
	// wanted. It returns about how long one takes.
	warmUp(ctx context.Context, inputs []*input) (time.Duration, error)
	// wanted returns those of the inputs that it would trace.
	wanted(inputs []*input) []*input
	// trace returns the inputs' traces, and adds to done as it goes. first says
	// that the archive does not know the build yet.
	trace(ctx context.Context, inputs []*input, first bool, done *atomic.Int64) ([]store.Trace, error)
}

// An input is one member of a batch.
type input struct {
	id   index.ID
	data []byte
	// entry is nil for an input from the archive.
	entry *campaign.Entry
	// run says that it needs a trace, as crashes and hangs being archived do not.
	run    bool
	stored *store.Trace
}

// Counts sums up a pipeline's work. It counts each input once.
type Counts struct {
	// Measured counts inputs newly traced, and Reused those already traced.
	Measured, Reused int
	// Crashed, TimedOut and OutOfMemory count the measured that failed, and Cut
	// those of which the program saw only the first part.
	Crashed, TimedOut, OutOfMemory, Cut int
}

// A Pipeline fills one archive with the traces of one build.
type Pipeline struct {
	Counts

	path    string
	options store.Options
	archive *store.Archive // nil until the file exists
	tracer  Tracer
	console Console

	counted map[index.ID]bool
	// pace is how long an input has lately taken, or zero before the first.
	pace time.Duration

	// These wait for the next commit.
	inputs    [][]byte
	traces    []store.Trace
	committed time.Time
}

// New returns a pipeline to the archive at path. If there is none, the first
// commit creates it, so that a command that fails early leaves nothing.
func New(path string, o store.Options, tracer Tracer, console Console) (*Pipeline, error) {
	a, err := store.Open(path, o)
	if err != nil && !errors.Is(err, store.ErrNoArchive) {
		return nil, err
	}
	return &Pipeline{
		path: path, options: o, archive: a, tracer: tracer, console: console,
		counted: make(map[index.ID]bool), committed: time.Now(),
	}, nil
}

// View reads the archive. It does nothing if there is none yet.
func (p *Pipeline) View(ctx context.Context, read func(*store.Snapshot) error) error {
	if p.archive == nil {
		return nil
	}
	return p.archive.View(ctx, read)
}

// commit stores what is pending, and in the same transaction calls also, if set.
func (p *Pipeline) commit(ctx context.Context, also func(*store.Tx) error) (err error) {
	if len(p.inputs)+len(p.traces) == 0 && also == nil {
		return nil
	}
	if p.archive == nil {
		if p.archive, err = store.Create(p.path, p.options); err != nil {
			return err
		}
	}
	inputs, traces := p.inputs, p.traces
	p.inputs, p.traces = nil, nil
	defer func() { p.committed = time.Now() }()
	return p.archive.Update(ctx, func(tx *store.Tx) error {
		err := tx.AddInputs(inputs)
		if err == nil && len(traces) > 0 {
			err = tx.AddTraces(p.tracer.Build(), traces)
		}
		if err == nil && also != nil {
			err = also(tx)
		}
		return err
	})
}

// process traces those of a batch that the tracer wants. It commits now and
// then, and leaves the rest pending for the caller to commit.
func (p *Pipeline) process(ctx context.Context, batch []*input, done *atomic.Int64) error {
	first, err := p.lookUp(ctx, batch)
	if err != nil {
		return err
	}
	wanted := p.tracer.wanted(slices.DeleteFunc(slices.Clone(batch), func(in *input) bool { return !in.run }))
	done.Add(int64(len(batch) - len(wanted)))

	if len(wanted) > 0 && p.pace == 0 {
		if p.pace, err = p.tracer.warmUp(ctx, wanted); err != nil {
			return err
		}
	}
	for len(wanted) > 0 {
		start, n := time.Now(), p.stride(len(wanted))
		traces, err := p.tracer.trace(ctx, wanted[:n], first, done)
		if err != nil {
			return err
		}
		for i, in := range wanted[:n] {
			p.count(in, &traces[i])
		}
		p.traces, wanted, first = append(p.traces, traces...), wanted[n:], false
		p.pace = max(time.Since(start)/time.Duration(n), 1)
		if len(wanted) > 0 && time.Since(p.committed) > commitInterval/2 {
			if err := p.commit(ctx, nil); err != nil {
				return err
			}
		}
	}
	for _, in := range batch {
		if in.run && in.stored != nil {
			p.count(in, nil)
		}
	}
	return nil
}

// stride returns how many of the inputs that are left to trace before the next
// commit. Each stride has costs of its own, so it leaves no small remainder.
func (p *Pipeline) stride(left int) int {
	const fewest = 16
	if n := int(max(commitInterval/max(p.pace, time.Microsecond), fewest)); left >= 2*n {
		return n
	}
	return left
}

// lookUp fills in the batch's stored traces, and reports whether the build is
// new to the archive.
func (p *Pipeline) lookUp(ctx context.Context, batch []*input) (first bool, err error) {
	ids := make([]index.ID, len(batch))
	for i, in := range batch {
		ids[i] = in.id
	}
	build, detail := p.tracer.Build(), index.InputsOnly
	if build.Label != "" {
		detail = index.WithEdges // to notice a label that names two builds
	}
	first = true
	err = p.View(ctx, func(s *store.Snapshot) error {
		first = !hasBuild(s, build)
		return s.Traces(ctx, build, ids, detail, func(i int, t store.Trace) error {
			t.Edges = slices.Clone(t.Edges)
			batch[i].stored = &t
			return nil
		})
	})
	return first, err
}

func hasBuild(s *store.Snapshot, build store.Build) bool {
	t, _ := s.Target(build.Target) // a target that is not there has no builds
	return slices.ContainsFunc(t.Builds, func(b store.Build) bool { return b.ID == build.ID })
}

// count notes an input, with the trace that it has just been given or nil.
func (p *Pipeline) count(in *input, t *store.Trace) {
	if p.counted[in.id] {
		return
	}
	p.counted[in.id] = true
	if t == nil || in.stored != nil && in.stored.Outcome == store.Normal {
		p.Reused++
		return
	}
	p.Measured++
	switch t.Outcome {
	case store.Crashed:
		p.Crashed++
	case store.TimedOut:
		p.TimedOut++
	case store.OutOfMemory:
		p.OutOfMemory++
	}
	if t.Cut {
		p.Cut++
	}
}

// batchLength returns how many of n inputs make the next batch.
func batchLength(n int, size func(i int) int64) int {
	count, total := 0, int64(0)
	for count < min(n, batchInputs) && total < batchBytes {
		total += size(count)
		count++
	}
	return count
}
