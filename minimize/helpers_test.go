package minimize_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// epsilon allows for the rounding in a sum of values.
const epsilon = 1e-6

// tester is what testing.TB and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t tester, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func mustSelect(tb testing.TB, x *index.Index, o minimize.Options) *minimize.Result {
	tb.Helper()
	r, err := minimize.Select(tb.Context(), x, o)
	must(tb, err)
	return r
}

// An outcome is the part of a result that must not depend on the order of storage.
type outcome struct {
	Seeds []minimize.Seed
	Value float64
	Proof minimize.Proof
}

func content(r *minimize.Result) outcome {
	c := outcome{Seeds: slices.Clone(r.Seeds), Value: r.Value}
	for i := range c.Seeds {
		c.Seeds[i].Ref = 0
	}
	if r.Proof != nil {
		c.Proof = *r.Proof
	}
	return c
}

// shuffled returns the same history with campaigns and entries in another order.
func shuffled(history []index.Campaign, seed uint64) []index.Campaign {
	random := rand.New(rand.NewPCG(seed, 0))
	history = permuted(random, history)
	for i := range history {
		history[i].Entries = permuted(random, history[i].Entries)
	}
	return history
}

func permuted[T any](random *rand.Rand, list []T) []T {
	list = slices.Clone(list)
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

func oneCampaign(inputs []index.Candidate) []index.Campaign {
	var campaign index.Campaign
	for i, c := range inputs {
		campaign.Entries = append(campaign.Entries, index.Entry{Candidate: c, QueueID: uint32(i)})
	}
	return []index.Campaign{campaign}
}

// candidates returns the distinct inputs of a history.
func candidates(history []index.Campaign) (all []index.Candidate) {
	seen := make(map[index.ID]bool)
	for _, campaign := range history {
		for _, e := range campaign.Entries {
			if !seen[e.ID] {
				seen[e.ID], all = true, append(all, e.Candidate)
			}
		}
	}
	return all
}

// traces looks up the seeds of r among inputs.
func traces(r *minimize.Result, inputs []index.Candidate) (seeds []index.Candidate) {
	for _, seed := range r.Seeds {
		seeds = append(seeds, inputs[slices.IndexFunc(inputs, func(c index.Candidate) bool { return c.ID == seed.ID })])
	}
	return seeds
}

// A feature is an edge, with its class or with class 0.
type feature struct {
	edge  uint32
	class uint8
}

func edgesOf(c index.Candidate) (features []feature) {
	for _, edge := range c.Edges {
		features = append(features, feature{edge, 0})
	}
	return features
}

func pairsOf(c index.Candidate) (features []feature) {
	for i, edge := range c.Edges {
		features = append(features, feature{edge, c.Classes[i]})
	}
	return features
}

// union counts the holders of each feature.
func union(of func(index.Candidate) []feature, groups ...[]index.Candidate) map[feature]int {
	holders := make(map[feature]int)
	for _, c := range slices.Concat(groups...) {
		for _, f := range of(c) {
			holders[f]++
		}
	}
	return holders
}
