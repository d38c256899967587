package report

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
)

// A Target describes a target's history on one build.
type Target struct {
	Name string `json:"name"`
	// Build is zero if the target has none. Then it has no edges either.
	Build      Hash   `json:"build"`
	BuildLabel string `json:"build_label"`
	Inputs     int    `json:"inputs"`
	Candidates int    `json:"candidates"`
	Counted    int    `json:"campaigns_counted"`
	Gaps
	Edges       int   `json:"edges"`
	RareEdges   int   `json:"rare_edges"`
	ByFrequency []int `json:"edges_by_frequency"`
	// Collected counts the edges of frequency 1 that no counted campaign covers.
	Collected int `json:"collected_edges"`
	// Expected estimates how many new edges one more campaign would find.
	Expected    float64  `json:"expected_new_edges"`
	Campaigns   []Member `json:"campaigns"`
	Collections []Member `json:"collections"`
	Builds      []Build  `json:"builds"`
}

// A Build is one way to run a target.
type Build struct {
	ID        Hash      `json:"id"`
	Label     string    `json:"label"`
	Command   []string  `json:"command"`
	FirstSeen time.Time `json:"first_seen"`
}

// A Member is a campaign or a collection.
type Member struct {
	Name    string    `json:"name"`
	ID      Hash      `json:"id"`
	Layout  string    `json:"layout"`
	Start   time.Time `json:"start"`
	Entries int       `json:"entries"`
	Crashes int       `json:"crashes"`
	Hangs   int       `json:"hangs"`
	// Counted reports that frequencies count it.
	Counted  bool `json:"counted"`
	Untraced int  `json:"untraced"`
	Failed   int  `json:"failed"`

	// Covered holds its edges. [Target.Count] works out the rest from it.
	Covered *roaring.Bitmap `json:"-"`
	Edges   int             `json:"edges"`
	// UniqueEdges counts those that no other counted campaign covers. For a
	// member that is not counted, no other member at all.
	UniqueEdges int `json:"unique_edges"`
	// NewEdges counts those that no earlier campaign covers. For a collection, no
	// campaign at all, and no earlier collection.
	NewEdges int `json:"new_edges"`
}

// Count fills in the numbers of edges from the index and from the members'
// coverage.
func (t *Target) Count(x *index.Index) {
	t.Candidates, t.Counted, t.Edges, t.ByFrequency = x.Candidates, x.Campaigns, len(x.Edges), x.ByFrequency()
	foundOnce, collected := roaring.New(), roaring.New()
	for _, e := range x.Edges {
		if x.Rare(e) {
			t.RareEdges++
		}
		if e.Collected {
			collected.Add(e.ID)
		} else if e.Frequency == 1 {
			foundOnce.Add(e.ID)
		}
	}
	t.Collected = int(collected.GetCardinality())
	if x.Campaigns > 0 {
		t.Expected = float64(foundOnce.GetCardinality()) / float64(x.Campaigns) // Good and Turing's estimate
	}

	union, collectedOnce := roaring.New(), collected.Clone()
	for m := range t.members {
		if !m.Counted {
			collectedOnce.AndNot(roaring.And(m.Covered, union))
		}
		m.Edges = int(m.Covered.GetCardinality())
		m.NewEdges = m.Edges - int(union.AndCardinality(m.Covered))
		union.Or(m.Covered)
	}
	for m := range t.members {
		unique := collectedOnce
		if m.Counted {
			unique = foundOnce
		}
		m.UniqueEdges = int(unique.AndCardinality(m.Covered))
	}
}

// members yields the campaigns and then the collections, if their coverage is
// known.
func (t *Target) members(yield func(*Member) bool) {
	for _, members := range [][]Member{t.Campaigns, t.Collections} {
		for i := range members {
			if members[i].Covered != nil && !yield(&members[i]) {
				return
			}
		}
	}
}
