package minimize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

// An Algorithm is a rule for choosing seeds.
type Algorithm string

const (
	// MCMMax seeks the corpus of highest value, and bounds how close it came.
	// If the limits allow a corpus that covers every edge, it gives a smallest.
	MCMMax Algorithm = "mcm-max"
	// MCMCmin is the paper's Algorithm 3. It takes edges by frequency, then
	// latest debut, and picks the fastest input of each one still uncovered.
	MCMCmin Algorithm = "mcm-cmin"
	// MCMOpt is the paper's Algorithm 2. It minimises the number of seeds plus
	// the [EdgeWeights] of the edges left uncovered.
	MCMOpt Algorithm = "mcm-opt"
	// OptiMin finds the cover of all edges that has the least [Weight].
	OptiMin Algorithm = "optimin"
	// AFLCmin is [AFLCminE] over pairs of an edge and a hit-count class.
	AFLCmin Algorithm = "afl-cmin"
	// AFLCminE takes edges by how few inputs cover them, and picks the smallest
	// input of each one still uncovered.
	AFLCminE Algorithm = "afl-cmin-e"
	// Random draws uniformly from the inputs that add to Keep and Beyond.
	// Without N, it skips those that add nothing to its earlier draws.
	Random Algorithm = "random"
)

// Algorithms lists every algorithm, the default first.
func Algorithms() []Algorithm {
	return []Algorithm{MCMMax, MCMCmin, MCMOpt, OptiMin, AFLCmin, AFLCminE, Random}
}

// A Weight is what [OptiMin] minimises.
type Weight int

const (
	// ByCount minimises the number of seeds.
	ByCount Weight = iota
	// BySize minimises their bytes.
	BySize
	// ByTime minimises their execution time, in nanoseconds.
	ByTime
)

func (w Weight) of(in index.Input) int64 {
	switch w {
	case BySize:
		return in.Size
	case ByTime:
		return int64(in.Time)
	default:
		return 1
	}
}

// EdgeWeights are what [MCMOpt] pays for an uncovered edge. A seed costs 1.
type EdgeWeights struct {
	Rare, Common int
}

// Options tunes [Select]. A limit of zero is no limit, and an algorithm ignores
// the options of the others.
type Options struct {
	// Algorithm defaults to [MCMMax].
	Algorithm Algorithm
	// N limits the number of seeds, kept ones included.
	N int

	// Keep holds seeds that the corpus must have, within N, MaxSize and MaxTime.
	// Beyond holds inputs that the caller already has: they are never returned,
	// even if Keep lists them too. Both count as covering their edges. They need
	// not be candidates, and are matched by ID; edges that the index lacks are
	// ignored, and without Classes every edge is in class 1.
	Keep, Beyond []index.Candidate

	// MaxSize limits the bytes of the whole corpus.
	MaxSize int64
	// MaxTime limits its execution time. Every input must be timed.
	MaxTime time.Duration
	// MaxSeedSize limits the bytes of each seed, except the kept ones.
	MaxSeedSize int64

	// Weight is what [OptiMin] minimises. For [ByTime], every candidate must be
	// timed.
	Weight Weight
	// Classes makes [OptiMin] cover every pair of an edge and a hit-count class.
	Classes bool
	// EdgeWeights are for [MCMOpt]. The default is the paper's: 100 and 1.
	EdgeWeights *EdgeWeights
	// TrimRandom makes [MCMOpt] and [OptiMin] cut an answer down to the limits
	// at random, as the paper does, instead of keeping the most value.
	TrimRandom bool
	// RandSeed decides the draws of [Random] and TrimRandom.
	RandSeed uint64
	// TimeLimit ends the search of [MCMOpt] or [OptiMin], not counting the time
	// to read the traces. The default is 30 seconds. [MCMMax] limits itself by
	// work done instead, so that its answer is reproducible.
	TimeLimit time.Duration
}

// ErrOptions is wrapped by the errors that other [Options] would avoid.
var ErrOptions = errors.New("invalid selection options")

// An optionsError is an [ErrOptions] with a message that stands alone.
type optionsError string

func (e optionsError) Error() string { return string(e) }
func (e optionsError) Unwrap() error { return ErrOptions }

func badOptions(format string, args ...any) error {
	return optionsError(fmt.Sprintf(format, args...))
}

func errUntimed(in index.Input) error {
	return badOptions("input %s has no execution time, so seeds cannot be limited or weighted by time", in.ID.Short())
}

func (o Options) withDefaults() Options {
	o.Algorithm = cmp.Or(o.Algorithm, MCMMax)
	o.EdgeWeights = cmp.Or(o.EdgeWeights, &EdgeWeights{Rare: 100, Common: 1})
	o.TimeLimit = cmp.Or(o.TimeLimit, 30*time.Second)
	return o
}

func (o Options) check() error {
	switch {
	case !slices.Contains(Algorithms(), o.Algorithm):
		return badOptions("unknown algorithm %q; choose one of %v", o.Algorithm, Algorithms())
	case o.N < 0:
		return badOptions("the number of seeds cannot be negative")
	case o.MaxSize < 0 || o.MaxSeedSize < 0:
		return badOptions("a size limit cannot be negative")
	case o.MaxTime < 0 || o.TimeLimit < 0:
		return badOptions("a time limit cannot be negative")
	case o.Weight < ByCount || o.Weight > ByTime:
		return badOptions("unknown weight %d", o.Weight)
	case o.EdgeWeights.Rare < 0 || o.EdgeWeights.Common < 0:
		return badOptions("an edge weight cannot be negative")
	}
	for _, c := range slices.Concat(o.Keep, o.Beyond) {
		if len(c.Classes) > 0 && !validClasses(c) {
			return badOptions("input %s needs one hit-count class, from 1 to %d, for each edge", c.ID.Short(), classes)
		}
	}
	return nil
}

// checkKept reports whether the distinct kept seeds are within the limits.
func (o Options) checkKept(kept []index.Candidate) error {
	left := newRoom(o)
	for _, c := range kept {
		if o.MaxTime > 0 && c.Time == 0 {
			return errUntimed(c.Input)
		}
		left = left.less(c.Input)
	}
	switch {
	case left.seeds < 0:
		return badOptions("%d seeds are to be kept, more than the %d asked for; ask for more, or keep fewer", len(kept), o.N)
	case left.size < 0:
		return badOptions("the kept seeds take %d bytes, more than the %d allowed", o.MaxSize-left.size, o.MaxSize)
	case left.time < 0:
		return badOptions("the kept seeds run for %v, longer than the %v allowed", o.MaxTime-left.time, o.MaxTime)
	}
	return nil
}
