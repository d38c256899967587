package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// An Explanation is the result of explain. It has either Seed or Edge.
type Explanation struct {
	Scope
	// The corpus in question is Algorithm's, or else the files in Folder.
	Algorithm minimize.Algorithm `json:"algorithm,omitempty"`
	Folder    string             `json:"folder,omitempty"`
	SeedCount int                `json:"seed_count"`

	Seed *SeedStory `json:"seed,omitempty"`
	Edge *EdgeStory `json:"edge,omitempty"`
}

// An Origin is an input's place in a campaign or a collection.
type Origin struct {
	Campaign   string `json:"campaign"`
	CampaignID Hash   `json:"campaign_id"`
	Collection bool   `json:"collection"`
	Instance   string `json:"instance"`
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	QueueID    uint32 `json:"queue_id"`
	// After is how far into the campaign it was found, or zero.
	After  time.Duration `json:"after_ns"`
	SHA256 Hash          `json:"sha256"`
}

// A SeedStory says where an input came from and what it is good for.
type SeedStory struct {
	Input
	// Outcome is [Normal], [Untraced], or how the run failed.
	Outcome   string   `json:"outcome"`
	Origins   []Origin `json:"origins"`
	Edges     int      `json:"edges"`
	RareEdges int      `json:"rare_edges"`
	Value     float64  `json:"value"`
	// SoleEdges lists its edges that no other candidate covers.
	SoleEdges []uint32 `json:"sole_edges"`
	// Rank is its place in the corpus, or zero if it has none.
	Rank int `json:"rank"`
	// OnlyEdges lists its edges that the rest of the corpus lacks, rarest first.
	OnlyEdges []EdgeFacts `json:"only_edges"`
}

// The outcomes that are not failures.
const (
	Normal   = "normal"
	Untraced = "untraced"
)

// EdgeFacts are what the index says of an edge.
type EdgeFacts struct {
	ID        uint32  `json:"id"`
	Frequency int     `json:"frequency"`
	Handed    int     `json:"handed"`
	Debut     uint32  `json:"debut"`
	Collected bool    `json:"collected"`
	Rare      bool    `json:"rare"`
	Miss      float64 `json:"miss"`
	Holders   int     `json:"holders"`
}

func newEdgeFacts(x *index.Index, e index.Edge) EdgeFacts {
	return EdgeFacts{e.ID, e.Frequency, e.Handed, e.Debut, e.Collected, x.Rare(e), x.Miss(e), e.Holders}
}

// An EdgeStory says who found an edge, and how to reach it.
type EdgeStory struct {
	EdgeFacts
	// FoundBy holds each member's first entry to cover it, oldest member first.
	FoundBy  []Origin `json:"found_by"`
	Fastest  Input    `json:"fastest"`
	Smallest Input    `json:"smallest"`
	// Covered reports that the corpus covers it, or the files under --beyond.
	Covered bool `json:"covered"`
	// CoveredBy lists the corpus's seeds that do, best first.
	CoveredBy []Hash `json:"covered_by"`
}

// NewSeedStory describes an input, and its part in a corpus chosen from x. The
// caller adds its outcome and origins.
func NewSeedStory(x *index.Index, r *minimize.Result, c index.Candidate) *SeedStory {
	s := &SeedStory{Input: newInput(c.Input), Origins: []Origin{}, Edges: len(c.Edges), SoleEdges: []uint32{}, OnlyEdges: []EdgeFacts{}}
	s.Rank = 1 + slices.IndexFunc(r.Seeds, func(seed minimize.Seed) bool { return seed.ID == c.ID })
	only := func(edge uint32) bool {
		if s.Rank == 0 {
			return !r.Covered.Contains(edge)
		}
		_, found := slices.BinarySearch(r.Seeds[s.Rank-1].OnlyEdges, edge)
		return found
	}
	for _, id := range c.Edges {
		at := x.Find(id)
		if at < 0 {
			continue
		}
		e := newEdgeFacts(x, x.Edges[at])
		if s.Value += e.Miss; e.Rare {
			s.RareEdges++
		}
		if e.Holders == 1 && x.Edges[at].Fastest.ID == c.ID {
			s.SoleEdges = append(s.SoleEdges, id)
		}
		if only(id) {
			s.OnlyEdges = append(s.OnlyEdges, e)
		}
	}
	slices.SortStableFunc(s.OnlyEdges, func(a, b EdgeFacts) int { return a.Frequency - b.Frequency })
	return s
}

// NewEdgeStory describes an edge of x. The caller adds who found it, and the
// seeds that cover it.
func NewEdgeStory(x *index.Index, r *minimize.Result, e index.Edge) *EdgeStory {
	return &EdgeStory{
		EdgeFacts: newEdgeFacts(x, e), FoundBy: []Origin{}, Fastest: newInput(*e.Fastest), Smallest: newInput(*e.Smallest),
		Covered: r.Covered.Contains(e.ID), CoveredBy: []Hash{},
	}
}

// WriteText tells the seed's or the edge's story.
func (e *Explanation) WriteText(w io.Writer) {
	p := &printer{w}
	e.writeScope(p)
	if e.Seed != nil {
		e.writeSeed(p, e.Seed)
	} else {
		e.writeEdge(p, e.Edge)
	}
}

func (e *Explanation) corpus() string {
	if e.Folder != "" {
		return fmt.Sprintf("the %s under %s", text.Count(e.SeedCount, "seed"), e.Folder)
	}
	return fmt.Sprintf("the %s by %s", text.Count(e.SeedCount, "seed"), e.Algorithm)
}

func (e *Explanation) writeSeed(p *printer, s *SeedStory) {
	p.field("Input", "%s", index.ID(s.SHA256))
	p.field("", "%s", s.cost())
	if len(s.Origins) > 0 {
		p.field("From", "%s", s.Origins[0].story())
		p.field("", "%s", s.Origins[0].file())
	}
	switch s.Outcome {
	case Untraced:
		p.field("Outcome", "unknown: it has no trace on this build")
	case Normal:
		p.field("Edges", "%s, %s of them rare, worth %s", text.Number(s.Edges), text.Number(s.RareEdges), decimal(s.Value))
		if len(s.SoleEdges) > 0 {
			p.field("", "no other input covers %s", edgeList(s.SoleEdges))
		}
		p.field("Corpus", "%s", e.role(s))
	default:
		p.field("Outcome", "%s on this build, so no algorithm chooses it", s.Outcome)
	}
	if len(s.Origins) > 1 {
		p.table(originTable(s.Origins))
	}

	edges := newTable(column{"edge", numbers}, column{"found by", numbers}, column{"debut", numbers}, column{"miss", numbers}, column{"inputs", numbers})
	for _, edge := range s.OnlyEdges {
		edges.add(strconv.Itoa(int(edge.ID)), e.foundBy(edge), strconv.Itoa(int(edge.Debut)), fmt.Sprintf("%.2f", edge.Miss), text.Number(edge.Holders))
	}
	edges.abridge(15, 0, "--json lists them")
	p.table(edges)
}

func (e *Explanation) role(s *SeedStory) string {
	edges := text.Count(len(s.OnlyEdges), "edge")
	switch {
	case s.Rank == 0:
		return fmt.Sprintf("not among %s; it would add %s", e.corpus(), edges)
	case e.Folder != "": // the folder's own order may differ
		return fmt.Sprintf("one of %s; it alone brings %s", e.corpus(), edges)
	}
	return fmt.Sprintf("rank %s of %s; it alone brings %s", text.Number(s.Rank), e.corpus(), edges)
}

func (e *Explanation) foundBy(edge EdgeFacts) string {
	if edge.Collected {
		return "0 of " + text.Number(e.Campaigns)
	}
	return text.Number(edge.Frequency) + " of " + text.Number(e.Campaigns)
}

func (e *Explanation) writeEdge(p *printer, s *EdgeStory) {
	var rare, handed string
	if s.Rare {
		rare = "rare"
	}
	if s.Handed > 0 {
		handed = fmt.Sprintf("; %s had it from the start", text.Number(s.Handed))
	}
	p.field("Edge", "%s", list(strconv.Itoa(int(s.ID)), rare, "covered by "+text.Count(s.Holders, "candidate")))
	p.field("Found by", "%s campaigns%s", e.foundBy(s.EdgeFacts), handed)
	p.field("Miss", "%.2f, the chance that a campaign not handed it fails to find it", s.Miss)
	p.field("Fastest", "%s, %s", s.Fastest.SHA256, s.Fastest.cost())
	p.field("Smallest", "%s, %s", s.Smallest.SHA256, s.Smallest.cost())
	switch {
	case len(s.CoveredBy) == 1:
		p.field("Corpus", "covered by %s alone of %s", s.CoveredBy[0], e.corpus())
	case len(s.CoveredBy) > 1:
		p.field("Corpus", "covered by %s of %s, first by %s", text.Number(len(s.CoveredBy)), e.corpus(), s.CoveredBy[0])
	case s.Covered:
		p.field("Corpus", "covered by the files under --beyond")
	default:
		p.field("Corpus", "lost by %s", e.corpus())
	}
	p.table(originTable(s.FoundBy))
}

func (in Input) cost() string {
	if in.Time == 0 {
		return text.Count(int(in.Size), "byte")
	}
	return text.Count(int(in.Size), "byte") + ", " + text.Duration(in.Time) + " to run"
}

func edgeList(edges []uint32) string {
	const shown = 4
	var ids []string
	for _, id := range edges[:min(shown, len(edges))] {
		ids = append(ids, strconv.Itoa(int(id)))
	}
	if len(edges) > shown {
		ids = append(ids, ellipsis)
	}
	return text.Number(len(edges)) + " of them: " + strings.Join(ids, " ")
}

func (o Origin) story() string {
	switch name := labelled(o.Campaign, o.CampaignID); {
	case o.Collection:
		return "collection " + name
	case o.After > 0:
		return fmt.Sprintf("campaign %s, %s after %s", name, o.Kind, text.Duration(o.After))
	default:
		return fmt.Sprintf("campaign %s, %s", name, o.Kind)
	}
}

// file leaves out the name that AFL++ gives an only instance.
func (o Origin) file() string {
	if o.Instance == "" || o.Instance == "default" {
		return o.Name
	}
	return o.Instance + "/" + o.Name
}

func originTable(origins []Origin) *table {
	t := newTable(column{"campaign", names}, column{"id", words}, column{"as", words}, column{"queue id", numbers}, column{"after", numbers}, column{"file", names})
	for _, o := range origins {
		kind, queueID := o.Kind, strconv.Itoa(int(o.QueueID))
		if o.Collection {
			kind, queueID = "collected", "-"
		}
		t.add(o.Campaign, shortID(o.CampaignID), kind, queueID, duration(o.After), o.file())
	}
	t.abridge(10, 5, "--json lists them")
	return t
}
