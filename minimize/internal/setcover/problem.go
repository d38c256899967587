package setcover

import (
	"cmp"
	"slices"
)

// A problem is a family of sets that can be read by set and by element. No set
// is empty, and every element has a holder.
type problem struct {
	sets    []Set
	holders [][]int32 // for each element, positions in sets, ascending
	size    int       // the sum of the sets' lengths
	prices  []float64 // for each element, once a relaxation has set them
}

// newProblem drops the empty sets and renumbers the elements, both in place.
func newProblem(sets []Set, prices []float64) *problem {
	p := &problem{sets: slices.DeleteFunc(sets, func(s Set) bool { return len(s.Elements) == 0 })}
	var limit int32
	for _, s := range p.sets {
		limit = max(limit, s.Elements[len(s.Elements)-1]+1)
		p.size += len(s.Elements)
	}
	counts := make([]int32, limit)
	for _, s := range p.sets {
		for _, e := range s.Elements {
			counts[e]++
		}
	}
	numbers, space := make([]int32, limit), make([]int32, p.size)
	for e, n := range counts {
		if n > 0 {
			numbers[e] = int32(len(p.holders))
			p.holders, space = append(p.holders, space[:0:n]), space[n:]
			if prices != nil {
				p.prices = append(p.prices, prices[e])
			}
		}
	}
	for i, s := range p.sets {
		for j, e := range s.Elements {
			e = numbers[e]
			s.Elements[j] = e
			p.holders[e] = append(p.holders[e], int32(i))
		}
	}
	return p
}

// split takes p apart into problems that share no element.
func (p *problem) split() []*problem {
	var parts []*problem
	seenSet, seenElement := make([]bool, len(p.sets)), make([]bool, len(p.holders))
	numbers := make([]int32, len(p.holders))
	for first := range p.holders {
		if seenElement[first] {
			continue
		}
		seenElement[first] = true
		elements, members := []int32{int32(first)}, []int32(nil)
		for next := 0; next < len(elements); next++ {
			for _, i := range p.holders[elements[next]] {
				if seenSet[i] {
					continue
				}
				seenSet[i], members = true, append(members, i)
				for _, e := range p.sets[i].Elements {
					if !seenElement[e] {
						seenElement[e], elements = true, append(elements, e)
					}
				}
			}
		}

		// Numbering from zero keeps the cost of a part in step with its size.
		slices.Sort(elements)
		var prices []float64
		for n, e := range elements {
			numbers[e] = int32(n)
			if p.prices != nil {
				prices = append(prices, p.prices[e])
			}
		}
		slices.Sort(members)
		sets := make([]Set, len(members))
		for n, i := range members {
			sets[n] = p.sets[i]
			for j, e := range sets[n].Elements {
				sets[n].Elements[j] = numbers[e]
			}
		}
		parts = append(parts, newProblem(sets, prices))
	}
	return parts
}

// only returns a copy of p with the sets at some positions.
func (p *problem) only(keep func(i int) bool) *problem {
	sets, space := make([]Set, 0, len(p.sets)), make([]int32, 0, p.size)
	for i, set := range p.sets {
		if keep(i) {
			space = append(space, set.Elements...)
			set.Elements = space[len(space)-len(set.Elements):]
			sets = append(sets, set)
		}
	}
	return newProblem(sets, p.prices)
}

// prune makes a cover of the sets at the chosen positions, leaving out those
// that the others make needless, dearest first.
func (p *problem) prune(chosen []int32) Cover {
	counts := make([]int32, len(p.holders))
	for _, i := range chosen {
		for _, e := range p.sets[i].Elements {
			counts[e]++
		}
	}
	slices.SortFunc(chosen, func(a, b int32) int {
		return cmp.Or(cmp.Compare(p.sets[b].Cost, p.sets[a].Cost), cmp.Compare(b, a))
	})
	var cover Cover
	for _, i := range chosen {
		set := p.sets[i]
		if slices.ContainsFunc(set.Elements, func(e int32) bool { return counts[e] == 1 }) {
			cover.add(set)
			continue
		}
		for _, e := range set.Elements {
			counts[e]--
		}
	}
	return cover
}
