package showmap

import (
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// classOf maps a hit count to its class.
var classOf = func() (table [256]uint8) {
	for class, first := range []int{1, 2, 3, 4, 8, 16, 32, 128} {
		for count := first; count < len(table); count++ {
			table[count] = uint8(class + 1)
		}
	}
	return table
}()

// hits gathers one trace at a time in buffers that it reuses.
type hits struct {
	edges   []uint32 // ascending
	classes []uint8
	encoded []byte
}

func (h *hits) reset() {
	h.edges, h.classes = h.edges[:0], h.classes[:0]
}

func (h *hits) add(edge uint32, class uint8) {
	h.edges = append(h.edges, edge)
	h.classes = append(h.classes, class)
}

// trace returns a normal, untimed trace that shares no memory with h.
func (h *hits) trace() Trace {
	return Trace{Edges: h.bitmap(), Classes: append([]uint8(nil), h.classes...)}
}

// bitmap returns the edges by way of roaring's portable format, which is
// several times faster than adding them one by one.
func (h *hits) bitmap() *roaring.Bitmap {
	const (
		cookie     = 12346 // no container holds runs
		arrayLimit = 4096  // a fuller container is not a list of values
	)
	le := binary.LittleEndian
	out := le.AppendUint64(h.encoded[:0], cookie)
	containers := 0
	for rest := h.edges; len(rest) > 0; containers++ {
		key := rest[0] >> 16
		n, _ := slices.BinarySearch(rest, (key+1)<<16)
		if n > arrayLimit {
			return roaring.BitmapOf(h.edges...)
		}
		out = le.AppendUint32(out, key|uint32(n-1)<<16)
		rest = rest[n:]
	}
	le.PutUint32(out[4:], uint32(containers))
	offset := len(out) + 4*containers
	for i := range containers {
		out = le.AppendUint32(out, uint32(offset))
		offset += 2 * (int(le.Uint16(out[10+4*i:])) + 1)
	}
	for _, edge := range h.edges {
		out = le.AppendUint16(out, uint16(edge))
	}
	h.encoded = out

	edges := roaring.New()
	if err := edges.UnmarshalBinary(out); err != nil {
		return roaring.BitmapOf(h.edges...)
	}
	return edges
}
