package minimize

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

func (s *selection) random(ctx context.Context) error {
	m, err := s.load(ctx, s.x, index.WithEdges, s.room.fits)
	if err != nil {
		return err
	}
	open := m.mask(func(e int) bool { return !s.corpus.covers(e) })
	for _, i := range s.shuffle(m) {
		if in := m.rows[i].Input; s.room.fits(in) && len(m.elements(i, open)) > 0 {
			edges := m.elements(i, m.all)
			s.take(in, edges)
			if s.N == 0 {
				open.remove(edges...)
			}
		}
	}
	return ctx.Err()
}

// shuffle returns the rows of m in an order that depends only on their IDs and
// the random seed. A stream of random numbers would make it depend on their
// execution times, and on the version of Go.
func (s *selection) shuffle(m *matrix) []int32 {
	keys, order := make([]uint64, len(m.rows)), make([]int32, len(m.rows))
	var text []byte
	for i := range m.rows {
		text = binary.BigEndian.AppendUint64(append(text[:0], m.rows[i].ID[:]...), s.RandSeed)
		sum := sha256.Sum256(text)
		keys[i], order[i] = binary.BigEndian.Uint64(sum[:]), int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), int(a-b)) })
	return order
}
