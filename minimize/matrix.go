package minimize

import (
	"cmp"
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
	rows []row
	size int // the bytes of their data
	all  *mask
	held *mask // the elements of the rows that were added

	// common lists the common elements in order of their bits, which puts edges
	// of equal value side by side. bit is its inverse, with -1 for the others.
	common, bit []int32
	words       int      // in a row, for the bits
	flagOf      []uint32 // by id: a common element's place in flags, or 0

	space   []byte  // where the next rows go
	flags   []byte  // scratch: a spare byte, then one for each bit
	decoded []int32 // scratch: elements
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
	// maxCommonID limits the table that is indexed by id.
	maxCommonID = 1 << 24
	maxGap      = math.MaxUint16
	chunkSize   = 256 << 10
)

func newMatrix(x *index.Index, capacity int) *matrix {
	n := len(x.Edges)
	m := &matrix{x: x, rows: make([]row, 0, capacity), bit: make([]int32, n), decoded: make([]int32, n+1)}
	var lastID uint32
	for e := range x.Edges {
		m.bit[e] = -1
		if edge := &x.Edges[e]; edge.Holders*commonShare >= x.Candidates && edge.ID <= maxCommonID {
			lastID = edge.ID
			m.common = append(m.common, int32(e))
		}
	}
	slices.SortFunc(m.common, func(a, b int32) int {
		ea, eb := &x.Edges[a], &x.Edges[b]
		return cmp.Or(ea.Frequency-eb.Frequency, ea.Handed-eb.Handed, int(a-b))
	})
	m.flagOf = make([]uint32, lastID+1)
	for bit, e := range m.common {
		m.bit[e], m.flagOf[x.Edges[e].ID] = int32(bit), uint32(bit+1)
	}
	m.words = (len(m.common) + 63) / 64
	m.flags = make([]byte, 1+64*m.words)
	m.all = m.mask(func(int) bool { return true })
	m.held = m.mask(func(int) bool { return false })
	return m
}

// add appends a row, given the ids of its elements in ascending order.
func (m *matrix) add(in index.Input, ids []uint32) error {
	if len(ids) > len(m.bit) {
		return errBadTrace(in)
	}
	rare := m.decoded[:sift(ids, m.flagOf, m.flags, m.decoded)]
	if most := 8*m.words + 2*(len(rare)+len(m.bit)/maxGap); most > cap(m.space) {
		m.space = make([]byte, 0, max(chunkSize, 16*most))
	}
	data := m.space
	for w := range m.words {
		word := pack((*[64]byte)(m.flags[1+64*w:]))
		data = binary.LittleEndian.AppendUint64(data, word)
		for fresh := word &^ m.held.words[w]; fresh != 0; fresh &= fresh - 1 {
			m.held.add(m.common[64*w+bits.TrailingZeros64(fresh)])
		}
	}
	last := -1
	for _, id := range rare {
		e := m.x.Find(uint32(id))
		if e <= last {
			return errBadTrace(in)
		}
		for ; e-last > maxGap; last += maxGap {
			data = append(data, 0, 0)
		}
		data, last = binary.LittleEndian.AppendUint16(data, uint16(e-last)), e
		m.held.has[e] = 1
	}
	m.rows, m.space = append(m.rows, row{in, data}), data[len(data):]
	m.size += len(data)
	return nil
}

// sift sets the flags of the common ids alone, copies the others to rare and
// counts them. It sees every edge of the history, so it is kept free of
// unpredictable branches, and out of line where its variables fit in registers.
//
//go:noinline
func sift(ids, flagOf []uint32, flags []byte, rare []int32) (n int) {
	clear(flags)
	for _, id := range ids {
		var flag uint32
		if uint(id) < uint(len(flagOf)) {
			flag = flagOf[id]
		}
		flags[flag], rare[n] = 1, int32(id)
		n += int((flag - 1) >> 31)
	}
	return n
}

// pack turns bytes of 0 or 1 into bits.
func pack(flags *[64]byte) (word uint64) {
	for i := 0; i < 64; i += 8 {
		// The product gathers the low bits of eight bytes in its top byte.
		word |= binary.LittleEndian.Uint64(flags[i:]) * 0x0102040810204080 >> 56 << i
	}
	return word
}

// holds reports whether a row was added with element e.
func (m *matrix) holds(e int) bool { return m.held.has[e] == 1 }

// passes returns how many times, from least to most, a search can afford to read
// every row.
func (m *matrix) passes(least, most int) int {
	const budget = 600 << 20 // bytes
	return min(most, max(least, budget/(1+m.size)))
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
	for gaps := data[8*m.words:]; len(gaps) >= 2; gaps = gaps[2:] {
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
