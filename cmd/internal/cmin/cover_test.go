package cmin

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
)

func candidate(n int, edges uint32) index.Candidate {
	c := index.Candidate{Input: index.Input{ID: index.Sum([]byte{byte(n)}), Size: int64(n + 1), Ref: index.Ref(n)}}
	for edge := range uint32(32) {
		if edges>>edge&1 == 1 {
			c.Edges, c.Classes = append(c.Edges, edge), append(c.Classes, 1)
		}
	}
	return c
}

// Each input's one run shows its stable edges and some lucky ones.
func TestCoverIsSmallestOverStableEdges(t *testing.T) {
	const inputs, edges = 8, 1 << 12
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var (
			stable  [inputs]uint32
			all     uint32
			entries []index.Entry
		)
		for n := range stable {
			stable[n] = random.Uint32N(edges) & random.Uint32N(edges)
			all |= stable[n]
			entries = append(entries, index.Entry{Candidate: candidate(n, stable[n]|random.Uint32N(edges)&random.Uint32N(edges))})
		}
		covers := func(set uint) bool {
			var union uint32
			for n := range stable {
				union |= stable[n] * uint32(set>>n&1)
			}
			return union == all
		}
		fewest := inputs
		for set := range uint(1 << inputs) {
			if covers(set) {
				fewest = min(fewest, bits.OnesCount(set))
			}
		}

		x := index.Learn([]index.Campaign{{Collection: true, Entries: entries}})
		result, err := cover(t.Context(), x, false, func(_ context.Context, seeds []index.Input, _ bool) (confirmed []index.Candidate, _ error) {
			for _, seed := range seeds {
				confirmed = append(confirmed, candidate(int(seed.Ref), stable[seed.Ref]))
			}
			return confirmed, nil
		}, roaring.New())
		if err != nil {
			t.Fatal(err)
		}
		var chosen uint
		for _, seed := range result.Seeds {
			chosen |= 1 << seed.Ref
		}
		if !covers(chosen) || len(result.Seeds) != fewest {
			t.Fatalf("stable edges %b: chose %08b, want a cover of %d", stable, chosen, fewest)
		}
	}
}

func TestAnEdgeThatNeverRepeatsIsNotChasedThroughAllItsHolders(t *testing.T) {
	const steady, flickering = 0b01, 0b10
	var entries []index.Entry
	for n := range 100 {
		entries = append(entries, index.Entry{Candidate: candidate(n, steady|flickering)})
	}
	confirmations := 0
	replay := func(_ context.Context, seeds []index.Input, confirm bool) (again []index.Candidate, _ error) {
		for _, seed := range seeds {
			if again = append(again, candidate(int(seed.Ref), steady)); confirm {
				confirmations++
			}
		}
		return again, nil
	}
	result, err := cover(t.Context(), index.Learn([]index.Campaign{{Entries: entries}}), true, replay, roaring.New())
	if err != nil || len(result.Seeds) != 1 || result.Covered.GetCardinality() != 1 || confirmations != 1+maxTrials {
		t.Errorf("got %+v and %v after %d confirmations", result, err, confirmations)
	}
}
