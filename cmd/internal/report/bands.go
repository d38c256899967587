package report

import "github.com/mcmdb/mcmdb/cmd/internal/text"

// histogramBands has room for bands that only double, up to 1,025 campaigns.
const histogramBands = 12

// A band is a range of frequencies, with the number of its edges.
type band struct{ low, high, edges int }

func (b band) String() string {
	if b.low == b.high {
		return text.Number(b.low)
	}
	return text.Number(b.low) + "-" + text.Number(b.high)
}

// bands groups the counts of edges by frequency into at most limit bands, which
// must be 3 or more. Where they must be ranges, these grow geometrically, since
// low frequencies matter most, and the highest keeps a band of its own.
func bands(byFrequency []int, limit int) []band {
	k := len(byFrequency)
	for ratio := 1; ; ratio++ {
		var all []band
		for low := 1; low <= k; {
			b := band{low: low, high: max(low, min(ratio*(low-1), k-1))}
			for _, n := range byFrequency[low-1 : b.high] {
				b.edges += n
			}
			all, low = append(all, b), b.high+1
		}
		if len(all) <= limit {
			return all
		}
	}
}

// mostEdges returns the size of the largest band, and at least 1.
func mostEdges(all []band) int {
	most := 1
	for _, b := range all {
		most = max(most, b.edges)
	}
	return most
}
