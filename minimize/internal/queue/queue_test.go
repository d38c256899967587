package queue

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestPopFreshYieldsByCurrentKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOf(rapid.IntRange(-2, 5)).Draw(t, "keys") // the negative are discarded
		var stale []Item
		var want, got []int32
		for id, key := range keys {
			stale = append(stale, Item{float64(key + rapid.IntRange(0, 3).Draw(t, "fall")), int32(id)})
			if key >= 0 {
				want = append(want, int32(id))
			}
		}
		slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(keys[b], keys[a]) })

		q := New(rapid.Permutation(stale).Draw(t, "order"))
		for {
			id, ok := q.PopFresh(func(id int32) (float64, bool) { return float64(keys[id]), keys[id] >= 0 })
			if !ok {
				break
			}
			got = append(got, id)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
