package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

// An Outcome says how a run ended.
type Outcome uint8

// Only an input that ends normally can be selected.
const (
	Normal Outcome = iota
	Crashed
	TimedOut
	OutOfMemory
)

func (o Outcome) String() string {
	return [...]string{"normal", "crash", "hang", "out of memory", "unknown"}[min(o, OutOfMemory+1)]
}

// A Trace is what an input did on a build.
type Trace struct {
	Input   index.ID
	Size    int64
	Outcome Outcome
	// Edges holds edge ids below 2^28 in ascending order, and Classes the
	// hit-count class of each, from 1 to 8.
	Edges   []uint32
	Classes []uint8
	// Time is the execution time as measured, or zero.
	Time time.Duration
	// Reference is how long the build's reference input took in the same
	// measuring run. With zero, Time is not corrected for the machine's speed.
	Reference time.Duration
	// Timeout and Memory are the limits it ran under; zero means none. They are
	// stored only if the run failed.
	Timeout time.Duration
	Memory  int64
	// Cut reports that the target saw only the first part of the input.
	Cut bool
}

func (t *Trace) validate() error {
	ok := t.Outcome <= OutOfMemory && t.Size >= 0 && t.Size <= maxInputSize && t.Time >= 0 && t.Reference >= 0 &&
		len(t.Edges) <= maxTraceEdges && len(t.Classes) == len(t.Edges) && validEdges(t.Edges) && validClasses(t.Classes)
	if !ok {
		return fmt.Errorf("the trace of input %s is invalid, or has more than %d edges", t.Input.Short(), maxTraceEdges)
	}
	return nil
}

func validEdges(edges []uint32) bool {
	for i := 1; i < len(edges); i++ {
		if edges[i-1] >= edges[i] {
			return false
		}
	}
	return len(edges) == 0 || edges[len(edges)-1] <= maxEdgeID
}

func validClasses(classes []uint8) bool {
	var all uint8
	for _, class := range classes {
		all |= class - 1
	}
	return all < 8
}

// candidate returns the trace as selection sees it. It shares t's slices.
func (b *Build) candidate(t *Trace, ref index.Ref) index.Candidate {
	return index.Candidate{Input: index.Input{ID: t.Input, Size: t.Size, Time: b.scale(t), Ref: ref}, Edges: t.Edges, Classes: t.Classes}
}

// prefer orders two traces of one input, the one to keep first: the normal
// outcome, then the higher limits, then the faster, then the lower hash.
func (b *Build) prefer(x, y *Trace) int {
	// Subtracting one wraps "no limit" and "untimed" around to the largest value.
	wrapped := func(v int64) uint64 { return uint64(v) - 1 }
	if c := cmp.Or(
		cmp.Compare(min(x.Outcome, 1), min(y.Outcome, 1)),
		cmp.Compare(wrapped(int64(y.Timeout)), wrapped(int64(x.Timeout))),
		cmp.Compare(wrapped(y.Memory), wrapped(x.Memory)),
		cmp.Compare(wrapped(int64(b.scale(x))), wrapped(int64(b.scale(y)))),
	); c != 0 {
		return c
	}
	return x.hash().Compare(y.hash())
}

func (t *Trace) hash() index.ID {
	var e encoder
	t.encodeHead(&e)
	for _, edge := range t.Edges {
		e.uint32(edge)
	}
	e.raw(t.Classes)
	return index.Sum(e)
}

// Traces calls visit with the position and the trace of each of ids that has
// one on b, in order of storage, and stops at the first error. The trace's
// slices are filled as far as detail asks, and last until visit returns. A
// build that the archive does not know has no traces.
func (s *Snapshot) Traces(ctx context.Context, b Build, ids []index.ID, detail index.Detail, visit func(i int, t Trace) error) error {
	stored, err := s.catalog.build(b)
	if err != nil {
		return nil
	}
	return s.visitTraces(ctx, stored, ids, detail, func(h hit, t *Trace) error { return visit(h.position, *t) })
}

func (s *Snapshot) visitTraces(ctx context.Context, b *build, ids []index.ID, detail index.Detail, visit func(hit, *Trace) error) error {
	hits, err := s.find(b.traces(), ids)
	if err != nil {
		return err
	}
	var block traceBlock
	for number, group := range byBlock(hits) {
		if err := cmp.Or(ctx.Err(), s.readTraceBlock(&block, b, number, detail)); err != nil {
			return err
		}
		for _, h := range group {
			t, err := block.trace(slotOf(h.ref))
			if err != nil {
				return err
			}
			if err := visit(h, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// AddTraces stores traces on b, and adds b and its target if they are new. Of
// two traces of one input it keeps the one with a normal outcome, then the one
// that ran under higher limits, then the faster, then the one of lower hash.
func (tx *Tx) AddTraces(b Build, traces []Trace) error {
	stored, err := tx.listBuild(b)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(traces, func(t Trace) bool { return t.Reference > 0 }); i >= 0 && stored.reference == 0 {
		stored.reference = traces[i].Reference
		if err := tx.putBuild(stored); err != nil {
			return err
		}
	}
	traces, ids, err := stored.distinct(traces)
	if err != nil {
		return err
	}
	hits, err := tx.find(stored.traces(), ids)
	if err != nil {
		return err
	}
	if err := tx.replaceTraces(stored, traces, hits); err != nil {
		return err
	}

	var fresh []Trace
	for i, known := range held(hits, len(traces)) {
		if !known {
			fresh = append(fresh, traces[i])
		}
	}
	blocks := intoBlocks(fresh, traceBlockEdges, func(t Trace) int { return len(t.Edges) })
	first := stored.blocks
	stored.blocks += uint32(len(blocks))
	return tx.putBlocks(stored.number, first, len(blocks), func(i int) []part { return encodeTraces(blocks[i]) })
}

// distinct returns the preferred trace of each input, as it would be stored.
func (b *Build) distinct(traces []Trace) (best []Trace, ids []index.ID, err error) {
	positions := make(map[index.ID]int, len(traces))
	for _, t := range traces {
		if err := t.validate(); err != nil {
			return nil, nil, err
		}
		if t.Outcome == Normal {
			t.Timeout, t.Memory = 0, 0
		}
		if i, seen := positions[t.Input]; !seen {
			positions[t.Input] = len(best)
			best, ids = append(best, t), append(ids, t.Input)
		} else if b.prefer(&t, &best[i]) < 0 {
			best[i] = t
		}
	}
	return best, ids, nil
}

// replaceTraces puts traces in the slots of stored ones that they are preferred
// to, and keeps the index true.
func (tx *Tx) replaceTraces(b *build, traces []Trace, hits []hit) error {
	var (
		retimed []index.Candidate
		changed bool // whether some candidate's edges did
		block   traceBlock
	)
	for number, group := range byBlock(hits) {
		if err := tx.readTraceBlock(&block, b, number, index.WithClasses); err != nil {
			return err
		}
		better := make(map[int]*Trace)
		for _, h := range group {
			old, err := block.trace(slotOf(h.ref))
			if err != nil {
				return err
			}
			t := &traces[h.position]
			if b.prefer(t, old) >= 0 {
				continue
			}
			better[slotOf(h.ref)] = t
			if old.Outcome == Normal && slices.Equal(old.Edges, t.Edges) {
				retimed = append(retimed, b.candidate(t, h.ref))
			} else if t.Outcome == Normal {
				changed = true
			}
		}
		if len(better) == 0 {
			continue
		}
		all, err := block.all()
		if err != nil {
			return err
		}
		for slot, t := range better {
			all[slot] = *t
		}
		total := 0
		for _, t := range all {
			total += len(t.Edges)
		}
		if total > maxBlockEdges {
			return fmt.Errorf("a block of traces would have more than %d edges", maxBlockEdges)
		}
		if err := tx.putBlocks(b.number, number, 1, func(int) []part { return encodeTraces(all) }); err != nil {
			return err
		}
	}
	if changed {
		return tx.dropIndex(b)
	}
	return tx.retime(b, retimed)
}
