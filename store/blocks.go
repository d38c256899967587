package store

import (
	"cmp"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/mcmdb/mcmdb/index"
)

// A part is one record of a block, without its seal.
type part struct {
	kind    kind
	payload []byte
}

// idParts returns the parts of a block that [Snapshot.find] reads.
func idParts(ids []index.ID) []part {
	var tags, whole encoder
	for _, id := range ids {
		tags.raw(id[:tagSize])
		whole.raw(id[:])
	}
	return []part{{kindTags, tags}, {kindIDs, whole}}
}

// putBlocks writes count blocks, numbered from first. It calls encode for each,
// from 0, concurrently. All parts of a block get one generation.
func (tx *Tx) putBlocks(owner, first uint32, count int, encode func(i int) []part) error {
	if int64(first)+int64(count) > maxBlocks {
		return errors.New("the archive has too many blocks; compact it")
	}
	var group errgroup.Group
	group.SetLimit(sealers())
	sealed, generation := make([]map[key][]byte, count), tx.file.generation()
	for i := range count {
		group.Go(func() error {
			sealed[i] = make(map[key][]byte)
			for _, p := range encode(i) {
				k := key{p.kind, owner, first + uint32(i)}
				sealed[i][k] = seal(k, generation, p.payload)
			}
			return nil
		})
	}
	err := group.Wait()
	for _, records := range sealed {
		for k, record := range records {
			tx.dirty, err = true, cmp.Or(err, tx.file.put(k, record))
		}
	}
	return err
}

// intoBlocks cuts items into blocks of at least one item, and otherwise of no
// more than limit in size.
func intoBlocks[T any](items []T, limit int, size func(T) int) (blocks [][]T) {
	for len(items) > 0 {
		count, total := 1, size(items[0])
		for ; count < min(len(items), blockSlots); count++ {
			if total += size(items[count]); total > limit {
				break
			}
		}
		blocks, items = append(blocks, items[:count]), items[count:]
	}
	return blocks
}
