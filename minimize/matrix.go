package minimize

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// A matrix holds candidates' traces in memory. Its elements are positions in
// the Edges of an index, whether those are edges or pairs.
//
// A row spends one bit on each common element, held or not, and two bytes on
// each other element that it holds. So it takes at most two bytes an element
// on average, and far less where most of a trace is common, as in real targets.
type matrix struct {
	x *index.Index
	// rows, once sorted, are in order of [index.Faster]. A row's number thus
	// depends only on content, and the lower of two wins a tie.
	rows    []row
	holders []int32 // for each element, how many rows were added with it
	all     *mask

	common []int32 // the element of each bit
	bit    []int32 // the bit of each element, or -1

	space   []byte   // where the next rows go
	words   []uint64 // scratch for add
	gaps    []byte   // scratch for add
	decoded []int32  // scratch for elements
}

type row struct {
	index.Input
	// data holds a word for every 64 common elements, then the 16-bit gaps
	// between the others. A gap of zero skips maxGap without naming an element.
	data []byte
}

const (
	// commonShare is the share of rows at which a bit in each of them costs as
	// much as a gap in each holder.
	commonShare = 16
	maxGap      = math.MaxUint16
	chunkSize   = 256 << 10
)

func newMatrix(x *index.Index, capacity int) *matrix {
	n := len(x.Edges)
	m := &matrix{x: x, rows: make([]row, 0, capacity), holders: make([]int32, n), bit: make([]int32, n), decoded: make([]int32, n+1)}
	for e := range x.Edges {
		m.bit[e] = -1
		if x.Edges[e].Holders*commonShare >= x.Candidates {
			m.bit[e] = int32(len(m.common))
			m.common = append(m.common, int32(e))
		}
	}
	m.words = make([]uint64, (len(m.common)+63)/64)
	m.all = m.mask(func(int) bool { return true })
	return m
}

// add appends a row, given the ids of its elements in ascending order.
func (m *matrix) add(in index.Input, ids []uint32) error {
	clear(m.words)
	gaps, previous, lastRare := m.gaps[:0], -1, -1
	for _, id := range ids {
		e := m.x.Find(id)
		if e <= previous {
			return errBadTrace(in)
		}
		previous = e
		m.holders[e]++
		if bit := m.bit[e]; bit >= 0 {
			m.words[bit>>6] |= 1 << (bit & 63)
			continue
		}
		for ; e-lastRare > maxGap; lastRare += maxGap {
			gaps = append(gaps, 0, 0)
		}
		gaps = binary.LittleEndian.AppendUint16(gaps, uint16(e-lastRare))
		lastRare = e
	}
	m.gaps = gaps

	size := 8*len(m.words) + len(gaps)
	if size > len(m.space) {
		m.space = make([]byte, max(chunkSize, 16*size))
	}
	data := m.space[:0:size]
	m.space = m.space[size:]
	for _, word := range m.words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	m.rows = append(m.rows, row{in, append(data, gaps...)})
	return nil
}

func (m *matrix) sort() {
	slices.SortFunc(m.rows, func(a, b row) int { return index.Faster(a.Input, b.Input) })
}

// only returns a view of m with some of its rows, renumbered.
func (m *matrix) only(rows []int32) *matrix {
	view := *m
	view.rows = make([]row, 0, len(rows))
	for _, i := range slices.Sorted(slices.Values(rows)) {
		view.rows = append(view.rows, m.rows[i])
	}
	return &view
}

// elements returns the elements of a row that are in a mask, the common ones
// first. The result lasts until the next call.
func (m *matrix) elements(i int32, within *mask) []int32 {
	data, out, n := m.rows[i].data, m.decoded, 0
	for w, word := range within.words {
		for word &= binary.LittleEndian.Uint64(data[8*w:]); word != 0; word &= word - 1 {
			out[n] = m.common[64*w+bits.TrailingZeros64(word)]
			n++
		}
	}
	e, has := int32(-1), within.has
	for gaps := data[8*len(within.words):]; len(gaps) >= 2; gaps = gaps[2:] {
		gap := binary.LittleEndian.Uint16(gaps)
		if gap == 0 {
			e += maxGap
			continue
		}
		e += int32(gap)
		out[n] = e
		n += int(has[e]) // a branch here would be unpredictable
	}
	return out[:n]
}

// A mask is a set of the elements of a matrix.
type mask struct {
	bit   []int32
	words []uint64 // the common elements, as a row holds them
	has   []uint8  // 1 or 0 for every element
}

func (m *matrix) mask(has func(e int) bool) *mask {
	k := &mask{bit: m.bit, words: make([]uint64, len(m.words)), has: make([]uint8, len(m.bit))}
	for e := range k.has {
		if has(e) {
			k.add(int32(e))
		}
	}
	return k
}

func (k *mask) add(e int32) {
	k.has[e] = 1
	if bit := k.bit[e]; bit >= 0 {
		k.words[bit>>6] |= 1 << (bit & 63)
	}
}

func (k *mask) remove(elements ...int32) {
	for _, e := range elements {
		k.has[e] = 0
		if bit := k.bit[e]; bit >= 0 {
			k.words[bit>>6] &^= 1 << (bit & 63)
		}
	}
}
