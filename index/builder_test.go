package index_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcmdb/mcmdb/index"
)

// edgeIDs lie on both sides of the boundaries of pages and of roaring's containers.
var edgeIDs = []uint32{0, 1, 1023, 1024, 65535, 65536, 6_927_890}

func drawHistory(t *rapid.T) []index.Campaign {
	inputs := make([]index.Candidate, rapid.IntRange(1, 8).Draw(t, "inputs"))
	for i := range inputs {
		inputs[i] = index.Candidate{
			Input: index.Input{ID: index.Sum([]byte{byte(i)}), Size: rapid.Int64Range(1, 3).Draw(t, "size"), Time: time.Duration(rapid.IntRange(0, 3).Draw(t, "time"))},
			Edges: slices.Sorted(slices.Values(rapid.SliceOfDistinct(rapid.SampledFrom(edgeIDs), rapid.ID).Draw(t, "edges"))),
		}
	}
	entry := rapid.Custom(func(t *rapid.T) index.Entry {
		return index.Entry{Candidate: rapid.SampledFrom(inputs).Draw(t, "input"), QueueID: rapid.Uint32Range(0, 9).Draw(t, "id"), Initial: rapid.Bool().Draw(t, "initial")}
	})
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) index.Campaign {
		return index.Campaign{Collection: rapid.IntRange(0, 3).Draw(t, "kind") == 3, Entries: rapid.SliceOfN(entry, 0, 5).Draw(t, "entries")}
	}), 0, 6).Draw(t, "history")
}

// define works out one edge straight from the definitions. It reports false if
// no entry covers it.
func define(history []index.Campaign, id uint32) (index.Edge, bool) {
	edge := index.Edge{ID: id}
	var holders []index.Input
	var unaided, all []uint32
	for _, campaign := range history {
		var queueIDs []uint32
		handed := false
		for _, e := range campaign.Entries {
			if slices.Contains(e.Edges, id) {
				queueIDs, handed = append(queueIDs, e.QueueID), handed || e.Initial
				if !slices.Contains(holders, e.Input) {
					holders = append(holders, e.Input)
				}
			}
		}
		if campaign.Collection || queueIDs == nil {
			continue
		}
		edge.Frequency++
		if all = append(all, queueIDs...); handed {
			edge.Handed++
		} else {
			unaided = append(unaided, queueIDs...)
		}
	}
	switch {
	case holders == nil:
		return edge, false
	case unaided != nil:
		edge.Debut = slices.Min(unaided)
	case all != nil:
		edge.Debut = slices.Min(all)
	default:
		edge.Collected, edge.Frequency = true, 1
	}
	edge.Holders, edge.Fastest, edge.Smallest = len(holders), new(slices.MinFunc(holders, index.Faster)), new(slices.MinFunc(holders, index.Smaller))
	return edge, true
}

func checkIndex(t *rapid.T, x *index.Index, history []index.Campaign) {
	t.Helper()
	campaigns, inputs := 0, make(map[index.ID]bool)
	for _, campaign := range history {
		if !campaign.Collection {
			campaigns++
		}
		for _, e := range campaign.Entries {
			inputs[e.ID] = true
		}
	}
	if x.Campaigns != campaigns || x.Candidates != len(inputs) {
		t.Fatalf("%d campaigns and %d candidates, want %d and %d", x.Campaigns, x.Candidates, campaigns, len(inputs))
	}
	byFrequency, n := make([]int, max(1, campaigns)), 0
	for _, id := range edgeIDs {
		want, covered := define(history, id)
		if at := x.Find(id); covered && at != n || !covered && at != -1 {
			t.Fatalf("edge %d is at %d; covered: %v, after %d others", id, at, covered, n)
		}
		if !covered {
			continue
		}
		got := x.Edges[n]
		got.Fastest, got.Smallest = new(*got.Fastest), new(*got.Smallest)
		got.Fastest.Ref, got.Smallest.Ref = 0, 0
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v with %v and %v, want %+v with %v and %v", got, got.Fastest, got.Smallest, want, want.Fastest, want.Smallest)
		}
		byFrequency[want.Frequency-1]++
		n++
	}
	if got := x.ByFrequency(); !slices.Equal(got, byFrequency) {
		t.Fatalf("edges by frequency %v, want %v", got, byFrequency)
	}
}

func TestLearnFollowsTheDefinitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := drawHistory(t)
		checkIndex(t, index.Learn(history), history)
	})
}

// add gives b the campaigns, and those of their inputs that are not yet known.
func add(b *index.Builder, known map[index.ID]bool, history []index.Campaign) {
	for _, campaign := range history {
		var tally index.Tally
		for _, e := range campaign.Entries {
			if !known[e.ID] {
				known[e.ID] = true
				b.AddCandidate(e.Candidate)
			}
			tally.Add(e.QueueID, e.Initial, e.Edges)
		}
		if !campaign.Collection {
			b.AddCampaign(tally.Coverage())
		}
	}
}

func TestExtend(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := drawHistory(t)
		cut, known := rapid.IntRange(0, len(history)).Draw(t, "cut"), make(map[index.ID]bool)
		b := new(index.Builder)
		add(b, known, history[:cut])
		earlier := b.Index(nil)

		b = index.Extend(earlier)
		add(b, known, history[cut:])
		checkIndex(t, b.Index(nil), history)
		checkIndex(t, earlier, history[:cut])
	})
}

func TestResetCampaigns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history, known := drawHistory(t), make(map[index.ID]bool)
		var b index.Builder
		add(&b, known, history)
		b.ResetCampaigns()
		for i := range history {
			history[i].Collection = rapid.Bool().Draw(t, "now a collection")
		}
		add(&b, known, history)
		checkIndex(t, b.Index(nil), history)
	})
}

func TestRetime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := drawHistory(t)
		b := index.Extend(index.Learn(history))
		for _, campaign := range history {
			for i := range campaign.Entries {
				if e := &campaign.Entries[i]; e.ID[0]%2 == 0 {
					e.Time = 1
					b.Retime(e.Candidate)
				}
			}
		}
		checkIndex(t, b.Index(nil), history)
	})
}
