package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// A source gives an index its candidates' traces.
type source struct {
	*state
	blocks cache[*traceBlock]
}

func (st *state) source() *source { return &source{state: st} }

func (s *source) Scan(ctx context.Context, detail index.Detail, visit func(index.Candidate) error) error {
	var block traceBlock
	loaded := uint32(maxBlocks)
	for refs := s.candidates.Iterator(); refs.HasNext(); {
		ref := index.Ref(refs.Next())
		if blockOf(ref) != loaded {
			loaded = blockOf(ref)
			if err := cmp.Or(ctx.Err(), s.snapshot.readTraceBlock(&block, s.build, loaded, detail)); err != nil {
				return err
			}
		}
		t, err := block.trace(slotOf(ref))
		if err != nil {
			return err
		}
		if err := visit(s.build.candidate(t, ref)); err != nil {
			return err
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
