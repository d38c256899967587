package store

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
)

// traceBlockEdges bounds what reading one trace decompresses.
const traceBlockEdges = 256 << 10

// A traceBlock is a block of traces, decompressed. Reading another block into
// it reuses its memory.
type traceBlock struct {
	key    key // of its edges
	detail index.Detail
	slots  []traceSlot

	bitmaps, classes []byte
	view             roaring.Bitmap
	current          Trace
	edges            []uint32
}

type traceSlot struct {
	head    Trace
	count   int
	bitmap  []byte
	classes []byte
}

// readTraceBlock reads as many parts of a block as detail needs.
func (s *Snapshot) readTraceBlock(block *traceBlock, b *build, number uint32, detail index.Detail) error {
	block.key, block.detail = key{kindEdges, b.number, number}, detail
	ids, err := s.readList(key{kindIDs, b.number, number}, idSize)
	if err != nil {
		return err
	}
	block.slots = slices.Grow(block.slots[:0], len(ids)/idSize)[:len(ids)/idSize]
	err = s.decode(key{kindHeads, b.number, number}, func(d *decoder) {
		total := 0
		for i := range block.slots {
			slot := &block.slots[i]
			slot.head, slot.count = decodeHead(d)
			slot.head.Input = index.ID(ids[i*idSize:])
			total += slot.count
			d.require(total <= maxBlockEdges)
		}
	})
	if err == nil && detail >= index.WithEdges {
		err = s.decodeInto(&block.bitmaps, block.key, func(d *decoder) {
			for i := range block.slots {
				block.slots[i].bitmap = d.raw(d.int())
			}
		})
	}
	if err == nil && detail >= index.WithClasses {
		err = s.decodeInto(&block.classes, key{kindClasses, b.number, number}, func(d *decoder) {
			d.require(validClasses(d.rest))
			for i := range block.slots {
				block.slots[i].classes = d.raw(block.slots[i].count)
			}
		})
	}
	return err
}

// trace returns the trace in a slot. It lasts until the next call.
func (b *traceBlock) trace(slot int) (*Trace, error) {
	if slot >= len(b.slots) {
		return nil, corrupt(b.key.String() + " is too short")
	}
	s := &b.slots[slot]
	b.current = s.head
	if b.detail == index.InputsOnly {
		return &b.current, nil
	}
	b.edges = slices.Grow(b.edges[:0], s.count)[:s.count]
	err := guard(func() error {
		if _, err := b.view.FromUnsafeBytes(s.bitmap); err != nil || b.view.GetCardinality() != uint64(s.count) {
			return ErrCorrupt
		}
		b.view.ToExistingArray(&b.edges)
		return nil
	})
	if err != nil || !validEdges(b.edges) {
		return nil, corrupt(b.key.String() + " is malformed")
	}
	b.current.Edges = b.edges
	if b.detail == index.WithClasses {
		b.current.Classes = s.classes
	}
	return &b.current, nil
}

// each calls visit for each of the block's traces.
func (b *traceBlock) each(visit func(*Trace) error) error {
	for slot := range b.slots {
		t, err := b.trace(slot)
		if err != nil {
			return err
		}
		if err := visit(t); err != nil {
			return err
		}
	}
	return nil
}

// all returns copies of the block's traces.
func (b *traceBlock) all() ([]Trace, error) {
	traces := make([]Trace, 0, len(b.slots))
	err := b.each(func(t *Trace) error {
		t.Edges, t.Classes = slices.Clone(t.Edges), slices.Clone(t.Classes)
		traces = append(traces, *t)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return traces, nil
}

// encodeTraces returns the parts of a block.
func encodeTraces(traces []Trace) []part {
	total := 0
	for i := range traces {
		total += len(traces[i].Edges)
	}
	var heads encoder
	edges, classes := make(encoder, 0, 2*total+32*len(traces)), make(encoder, 0, total)
	ids := make([]index.ID, len(traces))
	for i := range traces {
		t := &traces[i]
		ids[i] = t.Input
		t.encodeHead(&heads)
		// Without run containers, similar traces stay similar bytes for zstd.
		edges.bitmap(roaring.BitmapOf(t.Edges...))
		classes.raw(t.Classes)
	}
	return append(idParts(ids), part{kindHeads, heads}, part{kindEdges, edges}, part{kindClasses, classes})
}

func (t *Trace) encodeHead(e *encoder) {
	e.size(t.Size)
	e.duration(t.Time)
	e.int(len(t.Edges))
	e.duration(t.Reference)
	e.int(int(t.Outcome))
	e.duration(t.Timeout)
	e.size(t.Memory)
	e.bool(t.Cut)
}

// decodeHead returns a trace without its input and edges, and how many edges
// it has.
func decodeHead(d *decoder) (t Trace, edges int) {
	t.Size, t.Time, edges = int64(d.upTo(maxInputSize)), d.duration(), int(d.upTo(maxTraceEdges))
	t.Reference, t.Outcome = d.duration(), Outcome(d.upTo(uint64(OutOfMemory)))
	t.Timeout, t.Memory, t.Cut = d.duration(), d.size(), d.bool()
	return t, edges
}
