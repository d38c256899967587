package minimize

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcmdb/mcmdb/index"
)

func TestMatrixReturnsWhatItWasGiven(t *testing.T) {
	// Runs of common edges lie between gaps too long for 16 bits. The last edges
	// have ids too large to be treated as common.
	edges := make([]index.Edge, 3*maxGap)
	weights := make([]int64, len(edges))
	for e := range edges {
		edges[e] = index.Edge{ID: uint32(e) * 100, Holders: 1, Frequency: e % 3}
		if e%maxGap > maxGap-100 {
			edges[e].Holders = 100
		}
		weights[e] = int64(e % 3 * (1 + e%20/19))
	}
	x := index.New(3, 100, edges, nil)
	element := rapid.OneOf(rapid.IntRange(0, len(edges)-1), rapid.IntRange(maxGap-110, maxGap+10), rapid.IntRange(2*maxGap-110, 2*maxGap+10))

	m := newMatrix(x, 0)
	even, gauge := m.mask(func(e int) bool { return e%2 == 0 }), m.gauge(weights)
	rapid.Check(t, func(t *rapid.T) {
		var ids []uint32
		var want []int32
		var total int64
		for _, e := range slices.Sorted(slices.Values(rapid.SliceOfDistinct(element, rapid.ID).Draw(t, "elements"))) {
			ids, want = append(ids, edges[e].ID), append(want, int32(e))
			total += weights[e] * int64(1-e%2)
		}
		if err := m.add(index.Input{}, ids); err != nil {
			t.Fatal(err)
		}
		i := int32(len(m.rows) - 1)
		if got := slices.Sorted(slices.Values(m.elements(i, m.all))); !slices.Equal(got, want) {
			t.Fatalf("got elements %v, want %v", got, want)
		}
		gauge.rows = m.rows
		if got := gauge.sum(i, even); got != total {
			t.Fatalf("got a sum of %d, want %d", got, total)
		}
	})
}
