package showmap

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

func TestBitmapAgreesWithRoaring(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	var h hits
	for _, size := range []int{0, 1, 2, 500, 4095, 4096, 4097, 9000} {
		for _, gap := range []uint32{1, 20, 25000} {
			h.reset()
			for edge := uint32(0); len(h.edges) < size; edge += 1 + rng.Uint32N(gap) {
				h.add(edge, 1)
			}
			got, want := h.bitmap(), roaring.BitmapOf(h.edges...)
			if encoded, _ := want.ToBytes(); size <= 4096 && !bytes.Equal(h.encoded, encoded) {
				t.Errorf("%d edges up to %d apart are not encoded as roaring does", size, gap)
			}
			clear(h.encoded)
			if !got.Equals(want) || got.Validate() != nil {
				t.Errorf("%d edges up to %d apart give another bitmap", size, gap)
			}
		}
	}
}
