package minimize

import (
	"encoding/binary"
	"math/bits"
	"runtime"
	"slices"
	"sync"
)

// A gauge sums the weights of a row's elements without listing them.
type gauge struct {
	rows    []row
	weights []int64
	// runs has, for each bit, itself and the bits after it in its word, for as
	// long as they weigh the same.
	runs []run
}

type run struct {
	bits   uint64
	weight int64
}

func (m *matrix) gauge(weights []int64) gauge {
	g := gauge{m.rows, weights, make([]run, len(m.common))}
	for bit, e := range slices.Backward(m.common) {
		g.runs[bit] = run{1 << (bit % 64), weights[e]}
		if next := bit + 1; next%64 != 0 && next < len(g.runs) && g.runs[next].weight == weights[e] {
			g.runs[bit].bits |= g.runs[next].bits
		}
	}
	return g
}

// sum returns the total weight of the elements of a row that are in a mask.
func (g gauge) sum(i int32, within *mask) (total int64) {
	data := g.rows[i].data
	for w, word := range within.words {
		for word &= binary.LittleEndian.Uint64(data[8*w:]); word != 0; {
			run := g.runs[64*w+bits.TrailingZeros64(word)]
			total += run.weight * int64(bits.OnesCount64(word&run.bits))
			word &^= run.bits
		}
	}
	e, has := -1, within.has
	for gaps := data[8*len(within.words):]; len(gaps) >= 2; gaps = gaps[2:] {
		gap := binary.LittleEndian.Uint16(gaps)
		if gap == 0 {
			e += maxGap
			continue
		}
		e += int(gap)
		total += g.weights[e] * int64(has[e])
	}
	return total
}

// sums returns the sum of every row, using all processors.
func (g gauge) sums(within *mask) []int64 {
	sums := make([]int64, len(g.rows))
	share := max(1024, len(sums)/runtime.GOMAXPROCS(0)+1)
	var workers sync.WaitGroup
	for first := 0; first < len(sums); first += share {
		workers.Go(func() {
			for i := first; i < min(first+share, len(sums)); i++ {
				sums[i] = g.sum(int32(i), within)
			}
		})
	}
	workers.Wait()
	return sums
}
