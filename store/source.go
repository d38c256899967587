package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
)

// A source gives an index its candidates' traces.
type source struct {
	*state
	blocks cache[*traceBlock]
}

func (st *state) source() *source { return &source{state: st} }

// Scan decodes the next few blocks on other goroutines while it visits one.
func (s *source) Scan(ctx context.Context, detail index.Detail, visit func(index.Candidate) error) error {
	var ahead [4]decoding
	defer func() { // the records go with the transaction
		for i := range ahead {
			ahead[i].done.Wait()
		}
	}()
	refs := s.candidates.Iterator()
	for started, visited := 0, 0; refs.HasNext() || visited < started; visited++ {
		for ; refs.HasNext() && started < visited+len(ahead); started++ {
			if err := ahead[started%len(ahead)].start(s.state, refs, detail); err != nil {
				return err
			}
		}
		d := &ahead[visited%len(ahead)]
		if d.done.Wait(); d.err != nil || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), d.err)
		}
		for _, c := range d.candidates {
			if err := visit(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// A decoding is the candidates of one block, in the making. Starting it again
// reuses its memory.
type decoding struct {
	done       sync.WaitGroup
	block      traceBlock
	edges      []uint32
	candidates []index.Candidate
	err        error
}

// start takes the next block's refs. It fetches the block's records itself,
// since a transaction belongs to one goroutine.
func (d *decoding) start(st *state, refs roaring.IntPeekable, detail index.Detail) error {
	number := blockOf(index.Ref(refs.PeekNext()))
	d.candidates = d.candidates[:0]
	for refs.HasNext() && blockOf(index.Ref(refs.PeekNext())) == number {
		d.candidates = append(d.candidates, index.Candidate{Input: index.Input{Ref: index.Ref(refs.Next())}})
	}
	fetched := make(memory)
	for _, kind := range []kind{kindIDs, kindHeads, kindEdges, kindClasses}[:2+min(detail, index.WithClasses)] {
		k := key{kind, st.build.number, number}
		var err error
		if fetched[k], err = st.snapshot.records.get(k); err != nil {
			return err
		}
	}
	d.done.Go(func() { d.err = d.decode(&Snapshot{records: fetched}, st.build, number, detail) })
	return nil
}

func (d *decoding) decode(s *Snapshot, b *build, number uint32, detail index.Detail) error {
	if err := s.readTraceBlock(&d.block, b, number, detail); err != nil {
		return err
	}
	d.edges = d.edges[:0]
	for i := range d.candidates {
		ref := d.candidates[i].Ref
		t, err := d.block.trace(slotOf(ref))
		if err != nil {
			return err
		}
		if d.candidates[i] = b.candidate(t, ref); detail >= index.WithEdges {
			d.edges = append(d.edges, t.Edges...)
			d.candidates[i].Edges = slices.Clip(d.edges[len(d.edges)-len(t.Edges):])
		}
	}
	return nil
}

func (s *source) Candidate(ref index.Ref) (index.Candidate, error) {
	if !s.candidates.Contains(uint32(ref)) {
		return index.Candidate{}, fmt.Errorf("candidate %d is %w", ref, ErrNotFound)
	}
	block, err := s.blocks.get(blockOf(ref), func() (*traceBlock, int, error) {
		block := new(traceBlock)
		err := s.snapshot.readTraceBlock(block, s.build, blockOf(ref), index.WithEdges)
		const slotBytes = 200
		return block, len(block.bitmaps) + len(block.slots)*slotBytes, err
	})
	if err != nil {
		return index.Candidate{}, err
	}
	t, err := block.trace(slotOf(ref))
	if err != nil {
		return index.Candidate{}, err
	}
	c := s.build.candidate(t, ref)
	c.Edges = slices.Clone(c.Edges)
	return c, nil
}
