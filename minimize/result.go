package minimize

import (
	"math"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
)

// A Result is a corpus, with what it covers. It counts only edges of the index.
type Result struct {
	Algorithm Algorithm
	// Seeds holds the kept seeds and then the chosen ones, each best first.
	Seeds []Seed
	// Covered holds the edges that Seeds and [Options.Beyond] cover.
	Covered *roaring.Bitmap
	// RareEdges counts the rare edges in Covered.
	RareEdges int
	// ByFrequency counts those of frequency 1, 2 and so on up to K.
	ByFrequency []int
	// Value is the sum of [index.Index.Miss] over Covered.
	Value float64
	// Size and Time are the totals of Seeds.
	Size int64
	Time time.Duration
	// Proof is set by [MCMMax], [MCMOpt] and [OptiMin].
	Proof *Proof
}

// A Seed is an input in a corpus.
type Seed struct {
	index.Input
	// Kept reports that it came from [Options.Keep].
	Kept bool
	// NewEdges counts its edges that no earlier seed covers, nor [Options.Beyond].
	NewEdges int
	// OnlyEdges lists, in ascending order, its edges that no other seed covers,
	// nor [Options.Beyond].
	OnlyEdges []uint32
}

// A Proof says how good the answer of a search is.
type Proof struct {
	// For [MCMMax], Objective is the corpus's value, and no corpus within the
	// limits is worth more than Bound. For the others it is the cost that they
	// minimise, kept seeds included, and no answer costs less than Bound.
	Objective, Bound float64
	// Optimal reports that Objective equals Bound.
	Optimal bool
	// TimedOut reports that [Options.TimeLimit] ended the search before that.
	TimedOut bool
	// Untrimmed is zero unless the answer was cut down to N or a budget. Then
	// the proof describes the whole answer, which had this many seeds.
	Untrimmed int
}

// A corpus gathers seeds in rank order. It keeps nothing of their traces, which
// together can be as large as the history.
type corpus struct {
	x     *index.Index
	seeds []Seed
	// For each edge of x, first is the first seed to cover it, and shared
	// reports whether a later one does too.
	first  []int32
	shared []bool
}

// Values of corpus.first that come before and after every seed.
const (
	beyond = -1
	nobody = math.MaxInt32
)

func newCorpus(x *index.Index) *corpus {
	c := &corpus{x: x, first: make([]int32, len(x.Edges)), shared: make([]bool, len(x.Edges))}
	for e := range c.first {
		c.first[e] = nobody
	}
	return c
}

func (c *corpus) covers(e int) bool { return c.first[e] != nobody }

// own marks edges of the index, by id, as covered without a seed.
func (c *corpus) own(ids []uint32) {
	for _, id := range ids {
		c.first[c.x.Find(id)] = beyond
	}
}

// add appends a seed, given the positions of its edges in the index.
func (c *corpus) add(seed Seed, edges []int32) {
	for _, e := range edges {
		if c.covers(int(e)) {
			c.shared[e] = true
		} else {
			c.first[e] = int32(len(c.seeds))
			seed.NewEdges++
		}
	}
	c.seeds = append(c.seeds, seed)
}

// value returns the value of the first n seeds.
func (c *corpus) value(n int) float64 {
	n = min(n, len(c.seeds))
	var value float64
	for e, first := range c.first {
		if int(first) < n {
			value += c.x.Miss(c.x.Edges[e])
		}
	}
	return value
}

func (c *corpus) result() *Result {
	r := &Result{
		Seeds:       c.seeds,
		Covered:     roaring.New(),
		ByFrequency: make([]int, max(c.x.Campaigns, 1)),
		Value:       c.value(len(c.seeds)),
	}
	for _, seed := range r.Seeds {
		r.Size += seed.Size
		r.Time += seed.Time
	}
	for e, edge := range c.x.Edges {
		if !c.covers(e) {
			continue
		}
		r.Covered.Add(edge.ID)
		r.ByFrequency[edge.Frequency-1]++
		if c.x.Rare(edge) {
			r.RareEdges++
		}
		if first := c.first[e]; first != beyond && !c.shared[e] {
			r.Seeds[first].OnlyEdges = append(r.Seeds[first].OnlyEdges, edge.ID)
		}
	}
	return r
}
