package setcover

import (
	"context"
	"slices"
)

// reduce applies three rules, each of which keeps a cheapest cover, until none
// applies. It returns the sets that it had to take and the problem that is left.
func (s *solver) reduce(ctx context.Context, p *problem) (Cover, *problem) {
	var forced Cover
	for size := 0; p.size != size; {
		size = p.size
		p = p.takeSoleHolders(&forced)
		p = s.dropDominatedSets(ctx, p)
		p = s.dropImpliedElements(ctx, p)
		if !s.spend(ctx, 8*size) {
			break
		}
	}
	forced.Bound = forced.Cost
	return forced, p
}

// takeSoleHolders adds to cover every set that alone holds an element.
func (p *problem) takeSoleHolders(cover *Cover) *problem {
	covered := make([]bool, len(p.holders))
	for e, holders := range p.holders {
		if len(holders) == 1 && !covered[e] {
			set := p.sets[holders[0]]
			cover.add(set)
			for _, e := range set.Elements {
				covered[e] = true
			}
		}
	}
	return p.without(covered)
}

// dropDominatedSets drops every set that is part of another that costs no more.
func (s *solver) dropDominatedSets(ctx context.Context, p *problem) *problem {
	sketches := make([]sketch, len(p.sets))
	for i, set := range p.sets {
		sketches[i] = sketchOf(set.Elements)
	}
	// Going backwards leaves the earliest of equal sets.
	for i, set := range slices.Backward(p.sets) {
		rarest := slices.MinFunc(set.Elements, func(a, b int32) int { return len(p.holders[a]) - len(p.holders[b]) })
		work := len(set.Elements)
		for _, j := range p.holders[rarest] {
			work++
			if sketches[i].within(sketches[j]) && int(j) != i && p.sets[j].Cost <= set.Cost {
				work += len(p.sets[j].Elements)
				if subset(set.Elements, p.sets[j].Elements) {
					p.sets[i].Elements, sketches[i] = nil, 0
					break
				}
			}
		}
		if !s.spend(ctx, work) {
			break
		}
	}
	if !slices.Contains(sketches, 0) {
		return p
	}
	return newProblem(p.sets, p.prices)
}

// dropImpliedElements drops every element that covering another is sure to cover.
func (s *solver) dropImpliedElements(ctx context.Context, p *problem) *problem {
	sketches := make([]sketch, len(p.holders))
	for e, holders := range p.holders {
		sketches[e] = sketchOf(holders)
	}
	implied := make([]bool, len(p.holders))
	for e, holders := range p.holders {
		if implied[e] {
			continue
		}
		shortest := slices.MinFunc(holders, func(a, b int32) int { return len(p.sets[a].Elements) - len(p.sets[b].Elements) })
		work := len(holders) + len(p.sets[shortest].Elements)
		for _, other := range p.sets[shortest].Elements {
			if sketches[e].within(sketches[other]) && int(other) != e && !implied[other] {
				work += len(holders)
				implied[other] = subset(holders, p.holders[other])
				if implied[other] && p.prices != nil {
					p.prices[e] += p.prices[other] // which keeps the bound that they give
				}
			}
		}
		if !s.spend(ctx, work) {
			break
		}
	}
	return p.without(implied)
}

// without returns what is left of p without some elements.
func (p *problem) without(dropped []bool) *problem {
	if !slices.Contains(dropped, true) {
		return p
	}
	for i := range p.sets {
		p.sets[i].Elements = slices.DeleteFunc(p.sets[i].Elements, func(e int32) bool { return dropped[e] })
	}
	return newProblem(p.sets, p.prices)
}

// A sketch of a list has a bit for each member, modulo 64. It refutes most
// subset tests at once.
type sketch uint64

func sketchOf(list []int32) (s sketch) {
	for _, n := range list {
		s |= 1 << (n & 63)
	}
	return s
}

func (s sketch) within(other sketch) bool { return s&^other == 0 }

// subset reports whether b holds all of a. Both are ascending.
func subset(a, b []int32) bool {
	if len(a) > len(b) {
		return false
	}
	for _, n := range a {
		i, found := slices.BinarySearch(b, n)
		if !found {
			return false
		}
		b = b[i+1:]
	}
	return true
}
