package store

import (
	"maps"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

func (tx *Tx) putState(st *state) error {
	st.build.indexed = true
	return tx.put(key{kind: kindIndex, owner: st.build.number}, st.encode())
}

// encode gives equal states equal bytes, if they share their candidates' bitmap.
func (st *state) encode() []byte {
	var e encoder
	e.word(uint64(st.blocks))
	e.int(len(st.standings))
	for _, number := range slices.Sorted(maps.Keys(st.standings)) {
		s := st.standings[number]
		e.uint32(number)
		e.int(s.untraced)
		e.int(s.failed)
		e.bool(s.behind)
	}
	e.refs(st.candidates)
	e.int(st.index.Campaigns)

	// Each best holder is written in full the first time, and by number later.
	numbers := make(map[index.Ref]int)
	holder := func(in *index.Input) {
		n, seen := numbers[in.Ref]
		if e.int(n); !seen {
			numbers[in.Ref] = len(numbers) + 1
			e.raw(in.ID[:])
			e.size(in.Size)
			e.duration(in.Time)
			e.uint32(uint32(in.Ref))
		}
	}
	e.int(len(st.index.Edges))
	next := uint32(0)
	for _, edge := range st.index.Edges {
		e.uint32(edge.ID - next)
		next = edge.ID + 1
		e.int(edge.Frequency)
		e.int(edge.Handed)
		e.uint32(edge.Debut)
		e.bool(edge.Collected)
		e.int(edge.Holders)
		holder(edge.Fastest)
		holder(edge.Smallest)
	}
	return e
}

// readState returns b's persisted state, or the empty one.
func (s *Snapshot) readState(b *build) (*state, error) {
	st := s.emptyState(b)
	if !b.indexed {
		return st, nil
	}
	return st, s.decode(key{kind: kindIndex, owner: b.number}, st.decode)
}

func (st *state) decode(d *decoder) {
	st.blocks, st.standings = uint32(d.word()), make(map[uint32]standing)
	for range d.count(4, maxListed) {
		number := d.uint32()
		st.standings[number] = standing{untraced: d.int(), failed: d.int(), behind: d.bool()}
	}
	st.candidates = d.bitmap(min(maxRefs, uint64(st.build.blocks)*blockSlots))
	campaigns, candidates := int(d.upTo(uint64(len(st.standings)))), st.candidates.GetCardinality()

	var holders []*index.Input
	holder := func() *index.Input {
		if n := d.upTo(uint64(len(holders))); n > 0 || d.bad && len(holders) > 0 {
			return holders[max(n, 1)-1]
		}
		in := &index.Input{ID: d.id(), Size: int64(d.upTo(maxInputSize)), Time: d.duration(), Ref: index.Ref(d.uint32())}
		d.require(st.candidates.Contains(uint32(in.Ref)))
		holders = append(holders, in)
		return in
	}
	edges := make([]index.Edge, d.count(8, maxEdges))
	next := uint64(0)
	for i := range edges {
		id := next + d.upTo(maxEdgeID)
		next = id + 1
		edges[i] = index.Edge{
			ID: uint32(id), Frequency: int(d.upTo(uint64(max(campaigns, 1)))), Handed: d.int(), Debut: d.uint32(),
			Collected: d.bool(), Holders: int(d.upTo(candidates)), Fastest: holder(), Smallest: holder(),
		}
		d.require(id <= maxEdgeID && edges[i].Frequency >= max(edges[i].Handed, 1) && edges[i].Holders > 0)
	}
	if !d.bad {
		st.index = index.New(campaigns, int(candidates), edges, st.source())
	}
}

func (st *state) coverageKey(campaign uint32) key {
	return key{kindCoverage, st.build.number, campaign}
}

func (st *state) coverage(campaign uint32) (coverage, error) {
	c, ok := st.fresh[campaign]
	if ok {
		return c, nil
	}
	err := st.snapshot.decode(st.coverageKey(campaign), func(d *decoder) {
		c.candidates, c.Edges, c.Handed = d.bitmap(maxEntries), d.bitmap(maxEdges), d.bitmap(maxEdges)
		c.Debuts = make([]uint32, d.count(1, maxEdges))
		for i := range c.Debuts {
			c.Debuts[i] = d.uint32()
		}
		d.require(uint64(len(c.Debuts)) == c.Edges.GetCardinality())
	})
	return c, err
}

func (c coverage) encode() []byte {
	var e encoder
	e.refs(c.candidates)
	e.bitmap(c.Edges)
	e.bitmap(c.Handed)
	e.int(len(c.Debuts))
	for _, debut := range c.Debuts {
		e.uint32(debut)
	}
	return e
}
