package main

import (
	"context"
	"slices"

	"github.com/mcmdb/mcmdb/cmd/internal/report"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
	"github.com/mcmdb/mcmdb/store"
)

func (sel *selector) explainSeed(ctx context.Context, corpus *minimize.Result, in index.Input) (*report.SeedStory, error) {
	traced, outcomes, err := sel.trace(ctx, []index.Input{in})
	if err != nil {
		return nil, err
	}
	story := report.NewSeedStory(sel.history.Index, corpus, traced[0])
	story.Outcome = report.Untraced
	if outcome, ok := outcomes[in.ID]; ok {
		story.Outcome = outcome.String()
	}
	return story, sel.snapshot.Origins(ctx, sel.target.Name, []index.ID{in.ID}, func(_ int, c store.Campaign, e store.Entry) bool {
		story.Origins = append(story.Origins, originOf(c, e))
		return true
	})
}

func (sel *selector) explainEdge(ctx context.Context, corpus *minimize.Result, edge index.Edge) (*report.EdgeStory, error) {
	story := report.NewEdgeStory(sel.history.Index, corpus, edge)
	seeds := make([]index.ID, len(corpus.Seeds))
	for i, seed := range corpus.Seeds {
		seeds[i] = seed.ID
	}
	holders, err := sel.holders(ctx, seeds, edge.ID)
	if err != nil {
		return nil, err
	}
	for _, i := range holders {
		story.CoveredBy = append(story.CoveredBy, report.Hash(seeds[i]))
	}
	for i, m := range sel.history.Members {
		first, err := sel.firstToCover(ctx, i, edge.ID)
		if err != nil {
			return nil, err
		}
		if first != nil {
			story.FoundBy = append(story.FoundBy, originOf(m.Campaign, *first))
		}
	}
	return story, nil
}

// firstToCover returns the entry with which a member first covered an edge, or
// nil.
func (sel *selector) firstToCover(ctx context.Context, member int, edge uint32) (*store.Entry, error) {
	covered, err := sel.history.Coverage(member)
	if err != nil || !covered.Edges.Contains(edge) {
		return nil, err
	}
	entries, err := sel.snapshot.Entries(sel.history.Members[member].Campaign)
	if err != nil {
		return nil, err
	}
	// Parallel instances and folders without an order have several such entries.
	debut, handed := covered.Debuts[covered.Edges.Rank(edge)-1], covered.Handed.Contains(edge)
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool {
		return e.Size == 0 || handed && e.Kind != store.Initial || !handed && (e.Kind != store.Find || e.QueueID != debut)
	})
	ids := make([]index.ID, len(entries))
	for i, e := range entries {
		ids[i] = e.Input
	}
	holders, err := sel.holders(ctx, ids, edge)
	if err != nil || len(holders) == 0 {
		return nil, err
	}
	return &entries[holders[0]], nil
}

// holders returns the positions of those of ids that cover an edge, in order.
func (sel *selector) holders(ctx context.Context, ids []index.ID, edge uint32) (positions []int, err error) {
	err = sel.snapshot.Traces(ctx, sel.history.Build, ids, index.WithEdges, func(i int, t store.Trace) error {
		if _, covers := slices.BinarySearch(t.Edges, edge); covers && t.Outcome == store.Normal {
			positions = append(positions, i)
		}
		return nil
	})
	slices.Sort(positions)
	return positions, err
}

func originOf(c store.Campaign, e store.Entry) report.Origin {
	return report.Origin{
		Campaign: c.Name, CampaignID: report.Hash(c.ID), Collection: c.Collection,
		Instance: e.Instance, Name: e.Name, Kind: e.Kind.String(), QueueID: e.QueueID, After: e.Time, SHA256: report.Hash(e.Input),
	}
}
