// Package showmap runs inputs on an instrumented program and returns their
// traces. It also reads the traces that afl-showmap recorded elsewhere.
//
// Call [Start] with the program's command line, [Program.Calibrate] with a few
// inputs, then [Program.Trace] with as many as there are, and [Program.Close].
// The program may be built with AFL or AFL++, whose forkserver protocols this
// package speaks, or with libFuzzer. No tool of either needs to be installed.
//
// Running programs needs Linux. [ReadTrace] and [ReadTimes] work everywhere.
package showmap

import (
	"errors"
	"fmt"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

var (
	// ErrNotInstrumented means that the program reports no coverage.
	ErrNotInstrumented = errors.New("the program is not instrumented")

	// ErrUnsupported means that the program may well report coverage, but not
	// in a way that this package can collect on this system.
	ErrUnsupported = errors.New("the program cannot be measured")
)

// edgeLimit is above every edge id, and so is the size of the largest map.
const edgeLimit = 1 << 28

// An Outcome says how a run ended.
type Outcome uint8

// The outcomes. Any exit status is normal unless a sanitizer or
// AFL_CRASH_EXITCODE gives it a meaning.
const (
	Normal Outcome = iota
	Crash
	Hang
	OutOfMemory
)

// String returns the outcome in lower-case words.
func (o Outcome) String() string {
	switch o {
	case Normal:
		return "normal"
	case Crash:
		return "crash"
	case Hang:
		return "hang"
	case OutOfMemory:
		return "out of memory"
	}
	return fmt.Sprintf("outcome %d", uint8(o))
}

// A Trace is what one input did on one build. It belongs to the caller.
type Trace struct {
	Outcome Outcome

	// Edges holds ids below 1<<28. It is never nil, and is empty unless the
	// outcome is normal or [Options.FailedEdges] is set.
	Edges *roaring.Bitmap

	// Classes holds a hit-count class for each edge, in ascending order of
	// edge. Classes 1 to 8 stand for 1, 2, 3, 4-7, 8-15, 16-31, 32-127 and
	// 128 or more hits.
	Classes []uint8

	// Time is the input's own execution time, or 0 if it is untimed.
	Time time.Duration

	// Cut reports that the program was given only the first part of the input.
	Cut bool
}

// A Build is one exact way to run a target. Edge ids mean something only
// within one build.
type Build struct {
	// ID is a hash of the executable, its instrumented libraries, the
	// arguments and the delivery. It does not depend on where the executable,
	// the libraries or the input file lie.
	ID [32]byte

	Engine    string   // "AFL" or "libFuzzer"
	Delivery  string   // "file", "stdin" or "shared memory"
	Libraries []string // base names of the instrumented libraries, sorted
}

func failed(outcome Outcome, elapsed time.Duration) Trace {
	return Trace{Outcome: outcome, Edges: roaring.New(), Time: elapsed}
}
