package minimize

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcmdb/mcmdb/minimize/internal/setcover"
)

// maxSearched limits the pairs of a row and an element that one exact search
// takes on, and so its memory. Tests lower it.
var maxSearched = 12 << 20

// cover returns the lightest set of rows it can find that holds every needed
// element that any row does. No row in it is needless.
func (m *matrix) cover(ctx context.Context, needed func(e int) bool, w Weight, effort int64) setcover.Cover {
	open := m.mask(func(e int) bool { return m.holds(e) && needed(e) })
	var cover setcover.Cover
	take := func(i int32) {
		cover.IDs = append(cover.IDs, i)
		cover.Cost += w.of(m.rows[i].Input)
		open.remove(m.elements(i, open)...)
	}

	// The rows that alone hold an element cover nearly all the common ones, so
	// taking them first leaves little to unpack.
	sole := m.mask(func(e int) bool { return m.x.Edges[e].Holders == 1 && needed(e) })
	for i := range int32(len(m.rows)) {
		if len(m.elements(i, sole)) > 0 {
			take(i)
		}
	}
	found := setcover.Solve(ctx, m.sets(m.rarest(open), w), effort)
	cover.Bound = cover.Cost + found.Bound
	for _, i := range found.IDs {
		take(i)
	}

	// Leaving the commonest elements out of a search keeps its bound true, and
	// its answer all but surely covers them anyway.
	if slices.Contains(open.has, 1) {
		for i := range int32(len(m.rows)) {
			if len(m.elements(i, open)) > 0 {
				take(i)
			}
		}
	}
	cover.IDs = m.prune(cover.IDs, func(e int) int64 {
		if needed(e) {
			return 1
		}
		return 0
	}, 0)
	cover.Cost = m.weigh(cover.IDs, w)
	return cover
}

// rarest returns as many of the rarest elements as one search can take on.
func (m *matrix) rarest(open *mask) *mask {
	var elements []int32
	for e, has := range open.has {
		if has == 1 {
			elements = append(elements, int32(e))
		}
	}
	slices.SortFunc(elements, func(a, b int32) int { return cmp.Or(m.x.Edges[a].Holders-m.x.Edges[b].Holders, int(a-b)) })
	rarest, size := m.mask(func(int) bool { return false }), 0
	for _, e := range elements {
		if size += m.x.Edges[e].Holders; size > maxSearched {
			break
		}
		rarest.add(e)
	}
	return rarest
}

// sets unpacks the part of m that is within a mask.
func (m *matrix) sets(within *mask, w Weight) []setcover.Set {
	var sets []setcover.Set
	for i := range int32(len(m.rows)) {
		if elements := m.elements(i, within); len(elements) > 0 {
			slices.Sort(elements)
			sets = append(sets, setcover.Set{ID: i, Cost: w.of(m.rows[i].Input), Elements: slices.Clone(elements)})
		}
	}
	return sets
}

// prune drops rows, slowest first, as long as the weight of the elements that
// each one takes with it is at most tolerated.
func (m *matrix) prune(rows []int32, weight func(e int) int64, tolerated int64) []int32 {
	counts := make([]int32, len(m.x.Edges))
	for _, i := range rows {
		for _, e := range m.elements(i, m.all) {
			counts[e]++
		}
	}
	slices.Sort(rows)
	var kept []int32
	for _, i := range slices.Backward(rows) {
		elements, left := m.elements(i, m.all), tolerated
		for _, e := range elements {
			if counts[e] == 1 && left >= 0 {
				left -= weight(int(e))
			}
		}
		if left < 0 {
			kept = append(kept, i)
			continue
		}
		for _, e := range elements {
			counts[e]--
		}
	}
	return kept
}

func (m *matrix) weigh(rows []int32, w Weight) (total int64) {
	for _, i := range rows {
		total += w.of(m.rows[i].Input)
	}
	return total
}
