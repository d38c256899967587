package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/showmap"
	"github.com/mcmdb/mcmdb/store"
)

// ErrRecording is wrapped by errors in finding or reading recorded traces.
var ErrRecording = errors.New("recorded traces")

// Recorded gives inputs the traces that afl-showmap recorded elsewhere.
type Recorded struct {
	build        store.Build
	traces, time string
	several      bool
	console      Console
	warnedClass  bool

	current recording
}

// A recording is the reading of one campaign's traces.
type recording struct {
	campaign *campaign.Campaign
	files    *traceFiles
	times    times

	read, empty, untimed, differing, maxCount int
}

// NewRecorded reads traces from the folder traces and, unless it is "",
// execution times from times. For several campaigns, traces has a folder named
// after each; times may be one CSV file, or a folder with NAME.csv for each.
func NewRecorded(build store.Build, traces, times string, several bool, console Console) *Recorded {
	return &Recorded{build: build, traces: traces, time: times, several: several, console: console}
}

// Build returns the build that the traces are said to come from.
func (r *Recorded) Build() store.Build { return r.build }

func (r *Recorded) begin(c *campaign.Campaign) (err error) {
	r.current = recording{campaign: c}
	if r.current.files, err = findTraces(r.traces, c, r.several); err != nil {
		return fmt.Errorf("%w: %w", ErrRecording, err)
	}
	if r.time != "" {
		r.current.times, err = readTimes(r.time, c)
	}
	return err
}

// wanted takes even the inputs that have a trace, since the archive keeps the
// faster of two whatever their order. afl-showmap passes over empty files.
func (r *Recorded) wanted(inputs []*input) []*input {
	return slices.DeleteFunc(inputs, func(in *input) bool { return len(in.data) == 0 })
}

func (r *Recorded) warmUp(context.Context, []*input) (time.Duration, error) {
	return time.Microsecond, nil
}

func (r *Recorded) trace(ctx context.Context, inputs []*input, _ bool, done *atomic.Int64) ([]store.Trace, error) {
	c := &r.current
	traces, maxCounts := make([]store.Trace, len(inputs)), make([]int, len(inputs))
	err := inParallel(ctx, len(inputs), func(i int) error {
		recorded, err := c.readTrace(inputs[i].entry)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrRecording, err)
		}
		traces[i], maxCounts[i] = inputs[i].storeTrace(recorded.Trace), recorded.MaxCount
		traces[i].Time = c.times.of(c.campaign, inputs[i].entry)
		done.Add(1)
		return nil
	})
	if err != nil {
		return nil, err
	}

	c.read, c.maxCount = c.read+len(traces), max(c.maxCount, slices.Max(maxCounts))
	shared, foreign := 0, 0
	for i, t := range traces {
		if len(t.Edges) == 0 {
			c.empty++
		}
		if t.Time == 0 {
			c.untimed++
		}
		if stored := inputs[i].stored; stored != nil {
			if shared++; !slices.Equal(stored.Edges, t.Edges) {
				if c.differing++; unrelated(stored.Edges, t.Edges) {
					foreign++
				}
			}
		}
	}
	switch {
	case 2*foreign > shared:
		return nil, fmt.Errorf("%w: %s in %s had quite other edges when last ingested under build label %q",
			store.ErrContradiction, text.Count(foreign, "input"), c.campaign.Path, r.build.Label)
	case c.empty == c.read:
		return nil, fmt.Errorf("%w: those for %s are all empty, as from a program without instrumentation", ErrRecording, c.campaign.Path)
	case r.time != "" && c.untimed == c.read:
		return nil, fmt.Errorf("%s has no time for any entry of %s; its name column should hold their file names", c.times.path, c.campaign.Path)
	}
	return traces, nil
}

// unrelated reports whether two traces share less than half of their edges,
// which no flickering explains.
func unrelated(a, b []uint32) bool {
	return 2*roaring.BitmapOf(a...).AndCardinality(roaring.BitmapOf(b...)) < uint64(max(len(a), len(b)))
}

func (c *recording) readTrace(e *campaign.Entry) (showmap.Recorded, error) {
	f, err := c.files.open(e)
	if err != nil {
		return showmap.Recorded{}, err
	}
	defer func() { _ = f.Close() }()
	recorded, err := showmap.ReadTrace(f)
	if err != nil {
		return recorded, fmt.Errorf("%s: %w", f.Name(), err)
	}
	return recorded, nil
}

func (r *Recorded) end() {
	c := &r.current
	if showmap.LooksClassed(c.maxCount) && !r.warnedClass {
		r.warnedClass = true
		r.console.Warnf("%s: the traces seem to hold hit-count classes, not counts, so edges may be missing; record them with afl-showmap -r or -e", c.campaign.Path)
	}
	if c.empty > 0 {
		r.console.Warnf("%s: the traces of %s are empty", c.campaign.Path, text.Count(c.empty, "entry"))
	}
	if c.untimed > 0 && r.time != "" {
		r.console.Warnf("%s has no time for %s; untimed inputs count as the slowest", c.times.path, text.Count(c.untimed, "entry"))
	}
	if c.differing > 0 {
		r.console.Warnf("%s: %s had other edges when last ingested under build label %q; the program is unstable, or was rebuilt and needs a new label",
			c.campaign.Path, text.Count(c.differing, "input"), r.build.Label)
	}
}
