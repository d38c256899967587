package showmap

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestScanAgreesWithAPlainLoop(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var got, want hits
	for range 500 {
		counters := make([]byte, scanBlock*rng.IntN(8))
		sparseness := 1 + rng.IntN(50)
		want.reset()
		for i := range counters {
			if rng.IntN(sparseness) == 0 {
				counters[i] = byte(1 + rng.IntN(255))
				want.add(uint32(i), classOf[counters[i]])
			}
		}
		if got.scan(counters); !slices.Equal(got.edges, want.edges) || !slices.Equal(got.classes, want.classes) {
			t.Fatalf("scan(%v) = %v, want %v", counters, got, want)
		}
	}
}
