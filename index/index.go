// Package index holds the edge index of one build of one target: for every
// edge, how many campaigns found it, how late, and its best inputs. It is the
// MCM paper's Algorithm 1.
//
// Most programs load an [Index] from an archive with package store and hand it
// to package minimize. [Learn] makes one from traces in memory.
package index

// An Edge is what a history says about one edge.
type Edge struct {
	ID uint32
	// Frequency counts the campaigns with an entry that covers the edge.
	Frequency int
	// Handed counts the campaigns whose initial entries cover it.
	Handed int
	// Debut is the lowest queue id of an entry that covers it, among the
	// campaigns not handed it, or among all if all were.
	Debut uint32
	// Collected reports that only collections cover the edge. Its frequency is
	// then 1 and its debut 0.
	Collected bool
	// Holders counts the candidates that cover it.
	Holders int
	// Fastest and Smallest are its first holders by [Faster] and [Smaller].
	// Edges share them, so they must not be changed.
	Fastest, Smallest *Input
}

// An Index lists the edges of a history. Its fields must not be changed.
type Index struct {
	// Campaigns is the number of campaigns, K.
	Campaigns int
	// Candidates is the number of inputs that may be selected.
	Candidates int
	// Edges holds every edge that a candidate covers, in ascending order of id.
	Edges []Edge
	// Source holds the candidates' traces.
	Source Source

	positions positions
}

// New returns an index of the given edges, which it keeps. They must be in
// ascending order of id.
func New(campaigns, candidates int, edges []Edge, source Source) *Index {
	x := &Index{Campaigns: campaigns, Candidates: candidates, Edges: edges, Source: source}
	for i := range edges {
		x.positions.set(edges[i].ID, i)
	}
	return x
}

// Find returns the position of an edge in x.Edges, or -1. It takes constant
// time.
func (x *Index) Find(edge uint32) int { return x.positions.get(edge) }

// Rare reports whether one campaign alone, or fewer than half of them, found e.
func (x *Index) Rare(e Edge) bool {
	return e.Frequency == 1 || 2*e.Frequency < x.Campaigns
}

// Miss estimates the chance that a campaign not handed e fails to find it, by
// Laplace's rule. Leaving out the campaigns that were handed e keeps a rare
// edge valuable after later campaigns inherit it from a selected seed.
func (x *Index) Miss(e Edge) float64 {
	k := x.maxFrequency()
	return float64(k-e.Frequency+1) / float64(k-e.Handed+2)
}

// ByFrequency returns the number of edges of frequency 1, 2 and so on up to K.
func (x *Index) ByFrequency() []int {
	counts := make([]int, x.maxFrequency())
	for _, e := range x.Edges {
		counts[e.Frequency-1]++
	}
	return counts
}

// maxFrequency is K, except that a history of collections alone counts as one
// campaign, because its edges have frequency 1.
func (x *Index) maxFrequency() int { return max(x.Campaigns, 1) }
