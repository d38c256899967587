package main

import "slices"

// maxSample limits the size of a sample, since mannWhitney takes time in
// proportion to its fourth power.
const maxSample = 100

// median returns the median of a sample that is not empty.
func median(sample []int) float64 {
	s := slices.Sorted(slices.Values(sample))
	return float64(s[(len(s)-1)/2]+s[len(s)/2]) / 2
}

// mannWhitney returns the two-sided p-value of the Mann-Whitney U test: the
// share of all ways to split the pooled values into samples of these sizes that
// put the rank sum at least as far from its mean. It is exact with ties too;
// the usual normal approximation is poor at five trials.
func mannWhitney(a, b []int) float64 {
	pooled := slices.Sorted(slices.Values(slices.Concat(a, b)))
	// Tied values share their mean rank. Ranks are doubled to keep them whole.
	rank := func(v int) int {
		below, _ := slices.BinarySearch(pooled, v)
		upTo, _ := slices.BinarySearch(pooled, v+1)
		return below + upTo + 1
	}
	mean := len(a) * (len(pooled) + 1)
	distance := func(sum int) int { return max(sum-mean, mean-sum) }

	// ways[k][sum] counts the choices of k values whose ranks add up to sum.
	ways := make([][]float64, len(a)+1)
	for k := range ways {
		ways[k] = make([]float64, 2*mean+1)
	}
	ways[0][0] = 1
	for _, v := range pooled {
		r := rank(v)
		for k := len(a); k > 0; k-- {
			for sum := r; sum < len(ways[k]); sum++ {
				ways[k][sum] += ways[k-1][sum-r]
			}
		}
	}

	observed := 0
	for _, v := range a {
		observed += rank(v)
	}
	var extreme, all float64
	for sum, n := range ways[len(a)] {
		all += n
		if distance(sum) >= distance(observed) {
			extreme += n
		}
	}
	return extreme / all
}
