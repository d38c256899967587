package index

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A Builder makes an [Index] a candidate and a campaign at a time. Order does
// not matter, except that a campaign's candidates come before the campaign.
// The zero value starts from an empty history.
type Builder struct {
	campaigns  int
	candidates int
	edges      []Edge
	bars       []bar // for each of edges
	positions  positions
}

// A bar is what an input must at least match to become an edge's fastest or
// smallest holder. Nearly all fail, and this shows it without following a pointer.
type bar struct{ time, size uint64 }

func barOf(e *Edge) bar { return bar{timeKey(e.Fastest), sizeKey(e.Smallest)} }

// timeKey and sizeKey never order inputs against [Faster] and [Smaller].
func timeKey(in *Input) uint64 { return uint64(in.Time) - 1 }

func sizeKey(in *Input) uint64 {
	if in.Size >= math.MaxUint32 {
		return math.MaxUint64
	}
	return uint64(in.Size)<<32 | uint64(binary.BigEndian.Uint32(in.ID[:]))
}

// Extend returns a builder that starts from x, which it leaves unchanged.
func Extend(x *Index) *Builder {
	b := &Builder{campaigns: x.Campaigns, candidates: x.Candidates, edges: slices.Clone(x.Edges)}
	for i := range b.edges {
		b.positions.set(b.edges[i].ID, i)
		b.bars = append(b.bars, barOf(&b.edges[i]))
	}
	return b
}

// AddCandidate adds a candidate that the builder does not have yet. However
// many campaigns found an input, it is added once.
func (b *Builder) AddCandidate(c Candidate) {
	b.candidates++
	in := new(c.Input)
	own := bar{timeKey(in), sizeKey(in)}
	for _, id := range c.Edges {
		i := b.positions.get(id)
		if i < 0 {
			b.positions.set(id, len(b.edges))
			b.edges = append(b.edges, Edge{ID: id, Frequency: 1, Collected: true, Holders: 1, Fastest: in, Smallest: in})
			b.bars = append(b.bars, own)
			continue
		}
		b.edges[i].Holders++
		if own.time <= b.bars[i].time || own.size <= b.bars[i].size {
			b.offer(i, in)
		}
	}
}

// Retime notes that a candidate added earlier has been timed again, and was
// faster.
func (b *Builder) Retime(c Candidate) {
	in := new(c.Input)
	for _, id := range c.Edges {
		if i := b.positions.get(id); i >= 0 {
			b.offer(i, in)
		}
	}
}

// offer makes in an edge's fastest or smallest holder unless it has a better.
func (b *Builder) offer(i int, in *Input) {
	e := &b.edges[i]
	if Faster(*in, *e.Fastest) <= 0 {
		e.Fastest = in
	}
	if Smaller(*in, *e.Smallest) <= 0 {
		e.Smallest = in
	}
	b.bars[i] = barOf(e)
}

// AddCampaign counts a campaign in the frequencies and debuts of its edges. A
// collection needs no such call.
func (b *Builder) AddCampaign(c Coverage) {
	b.campaigns++
	handed := c.Handed.Iterator()
	n := 0
	for id := range roaring.Values(c.Edges) {
		handed.AdvanceIfNeeded(id)
		if i := b.positions.get(id); i >= 0 {
			b.edges[i].count(c.Debuts[n], handed.HasNext() && handed.PeekNext() == id)
		}
		n++
	}
}

// count adds one campaign's sighting of the edge.
func (e *Edge) count(debut uint32, handed bool) {
	if e.Collected {
		e.Collected, e.Frequency, e.Debut = false, 0, debut
	}
	switch alwaysHanded := e.Frequency == e.Handed; {
	case alwaysHanded && !handed: // the first campaign to find it unaided
		e.Debut = debut
	case alwaysHanded || !handed:
		e.Debut = min(e.Debut, debut)
	}
	e.Frequency++
	if handed {
		e.Handed++
	}
}

// ResetCampaigns forgets every campaign and keeps the candidates.
func (b *Builder) ResetCampaigns() {
	b.campaigns = 0
	for i := range b.edges {
		e := &b.edges[i]
		e.Collected, e.Frequency, e.Handed, e.Debut = true, 1, 0, 0
	}
}

// Index returns the index, which reads its traces from source. The builder
// must not be used afterwards.
func (b *Builder) Index(source Source) *Index {
	slices.SortFunc(b.edges, func(x, y Edge) int { return cmp.Compare(x.ID, y.ID) })
	return New(b.campaigns, b.candidates, b.edges, source)
}
