package store

import (
	"bytes"
	"context"
	"fmt"

	"github.com/mcmdb/mcmdb/index"
)

// inputBlockBytes bounds what reading one small input decompresses.
const inputBlockBytes = 256 << 10

// Input returns the bytes stored under id. The error wraps [ErrNotFound] if id
// is absent, or [ErrCorrupt] if the stored bytes no longer hash to id.
func (s *Snapshot) Input(id index.ID) (data []byte, err error) {
	err = s.Inputs(context.Background(), []index.ID{id}, func(_ int, stored []byte) error {
		data = stored
		return nil
	})
	return data, err
}

// Inputs calls visit with the position and the bytes of each of ids, in order
// of storage, which is much faster than calling [Snapshot.Input] for each. It
// fails as Input does, and stops at visit's first error.
func (s *Snapshot) Inputs(ctx context.Context, ids []index.ID, visit func(i int, data []byte) error) error {
	hits, err := s.findInputs(ids)
	if err != nil {
		return err
	}
	for block, group := range byBlock(hits) {
		if err := ctx.Err(); err != nil {
			return err
		}
		inputs, err := s.inputBlocks.get(block, func() ([][]byte, int, error) { return s.readInputBlock(block) })
		if err != nil {
			return err
		}
		for _, h := range group {
			id, slot := ids[h.position], slotOf(h.ref)
			if slot >= len(inputs) || index.Sum(inputs[slot]) != id {
				return corrupt(fmt.Sprintf("input %s does not match its hash", id.Short()))
			}
			if err := visit(h.position, bytes.Clone(inputs[slot])); err != nil {
				return err
			}
		}
	}
	return nil
}

// Holds reports, for each of ids, whether the archive has that input's bytes.
func (s *Snapshot) Holds(ids []index.ID) ([]bool, error) {
	hits, err := s.find(s.catalog.inputs(), ids)
	return held(hits, len(ids)), err
}

func held(hits []hit, n int) []bool {
	found := make([]bool, n)
	for _, h := range hits {
		found[h.position] = true
	}
	return found
}

// findInputs is like find, but every input must be there.
func (s *Snapshot) findInputs(ids []index.ID) ([]hit, error) {
	hits, err := s.find(s.catalog.inputs(), ids)
	if err != nil {
		return nil, err
	}
	for i, found := range held(hits, len(ids)) {
		if !found {
			return nil, fmt.Errorf("input %s is %w", ids[i].Short(), ErrNotFound)
		}
	}
	return hits, nil
}

// readInputBlock returns a block's inputs and their total size.
func (s *Snapshot) readInputBlock(block uint32) (inputs [][]byte, size int, err error) {
	err = s.decode(key{kind: kindData, number: block}, func(d *decoder) {
		size = len(d.rest)
		inputs = make([][]byte, d.count(1, blockSlots))
		for i := range inputs {
			inputs[i] = d.raw(d.int())
		}
	})
	return inputs, size, err
}

// AddInputs stores the inputs that the archive lacks, each of at most 256 MiB.
// They compress best in the order of their queue. [Archive.Compact] drops those
// that no campaign has by then.
func (tx *Tx) AddInputs(inputs [][]byte) error {
	ids := make([]index.ID, len(inputs))
	for i, data := range inputs {
		if len(data) > maxInputSize {
			return fmt.Errorf("an input of %d bytes is over the limit of %d", len(data), maxInputSize)
		}
		ids[i] = index.Sum(data)
	}
	known, err := tx.Holds(ids)
	if err != nil {
		return err
	}
	var fresh []int // positions
	seen := make(map[index.ID]bool, len(ids))
	for i, id := range ids {
		if !known[i] && !seen[id] {
			seen[id], fresh = true, append(fresh, i)
		}
	}
	blocks := intoBlocks(fresh, inputBlockBytes, func(i int) int { return len(inputs[i]) })
	first := tx.catalog.inputBlocks
	tx.catalog.inputBlocks += uint32(len(blocks))
	return tx.putBlocks(0, first, len(blocks), func(block int) []part {
		var (
			data     encoder
			blockIDs []index.ID
		)
		data.int(len(blocks[block]))
		for _, i := range blocks[block] {
			data.int(len(inputs[i]))
			data.raw(inputs[i])
			blockIDs = append(blockIDs, ids[i])
		}
		return append(idParts(blockIDs), part{kindData, data})
	})
}
