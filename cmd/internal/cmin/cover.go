package cmin

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

const (
	// maxRounds is well above the few that real programs need.
	maxRounds = 20
	// maxTrials is how many other holders may try to repeat an edge that a cover
	// has lost, before it is taken to flicker on all.
	maxTrials = 8
)

// A replayer runs seeds once or, to confirm them, several times. It returns each
// with the edges that it covered every time: none, if it failed.
type replayer func(ctx context.Context, seeds []index.Input, confirm bool) ([]index.Candidate, error)

// cover returns a smallest cover of x's edges, or with classes of its pairs of
// an edge and a hit-count class.
//
// A cover leans on every edge of every seed, and the smallest prefers just the
// seeds whose one run was lucky. So for an unstable program, pass a replayer and
// the edges known to flicker. cover then corrects the traces of its seeds and
// chooses again, until a confirmed seed has each edge that is in doubt.
func cover(ctx context.Context, x *index.Index, classes bool, replay replayer, doubtful *roaring.Bitmap) (*minimize.Result, error) {
	a := &audit{
		stored: x.Source, replay: replay, doubtful: doubtful, abandoned: roaring.New(),
		replayed: make(map[index.Ref]bool), confirmed: make(map[index.Ref]index.Candidate),
	}
	for round := 1; ; round++ {
		result, err := minimize.Select(ctx, x, minimize.Options{Algorithm: minimize.OptiMin, Classes: classes})
		if err != nil || replay == nil || round == maxRounds {
			return result, err
		}
		lost, err := a.verify(ctx, result)
		if err != nil || lost.IsEmpty() {
			return result, err
		}
		if err := a.retry(ctx, lost); err != nil {
			return nil, err
		}
		var b index.Builder
		err = a.Scan(ctx, index.WithEdges, func(c index.Candidate) error {
			b.AddCandidate(c)
			return nil
		})
		if err != nil {
			return nil, err
		}
		x = b.Index(a)
	}
}

// An audit is a source whose traces are corrected by what replays have shown.
type audit struct {
	stored index.Source
	replay replayer

	replayed  map[index.Ref]bool
	confirmed map[index.Ref]index.Candidate
	// A doubtful edge has flickered. An abandoned one counts only in confirmed traces.
	doubtful, abandoned *roaring.Bitmap
}

// verify returns the edges that a cover loses once it is corrected.
func (a *audit) verify(ctx context.Context, cover *minimize.Result) (*roaring.Bitmap, error) {
	var fresh []index.Input
	for _, seed := range cover.Seeds {
		if !a.replayed[seed.Ref] {
			a.replayed[seed.Ref], fresh = true, append(fresh, seed.Input)
		}
	}
	// One run of each is cheap, and shows which edges to look at closely.
	if err := a.run(ctx, fresh, false); err != nil {
		return nil, err
	}
	for {
		witnesses, covered, err := a.witnesses(cover.Seeds)
		if err != nil {
			return nil, err
		}
		if len(witnesses) == 0 {
			return roaring.AndNot(cover.Covered, covered), nil
		}
		if err := a.run(ctx, witnesses, true); err != nil {
			return nil, err
		}
	}
}

// retry confirms some other holders of each lost edge, and abandons the edge, so
// that the next cover need not try its holders one by one.
func (a *audit) retry(ctx context.Context, lost *roaring.Bitmap) error {
	var holders []index.Input
	trials := make(map[uint32]int)
	err := a.Scan(ctx, index.WithEdges, func(c index.Candidate) error {
		_, confirmed := a.confirmed[c.Ref]
		wanted := false
		for _, edge := range c.Edges {
			if !confirmed && lost.Contains(edge) && trials[edge] < maxTrials {
				trials[edge]++
				wanted = true
			}
		}
		if wanted {
			holders = append(holders, c.Input)
		}
		return nil
	})
	if err != nil {
		return err
	}
	a.abandoned.Or(lost)
	return a.run(ctx, holders, true)
}

// witnesses returns seeds to confirm, which between them have every doubtful edge
// that no confirmed seed has. It also returns the edges of all seeds.
func (a *audit) witnesses(seeds []minimize.Seed) (witnesses []index.Input, covered *roaring.Bitmap, err error) {
	open, covered := a.doubtful.Clone(), roaring.New()
	for _, seed := range seeds {
		open.AndNot(roaring.BitmapOf(a.confirmed[seed.Ref].Edges...))
	}
	for _, seed := range seeds {
		c, err := a.Candidate(seed.Ref)
		if err != nil {
			return nil, nil, err
		}
		edges := roaring.BitmapOf(c.Edges...)
		if covered.Or(edges); open.Intersects(edges) {
			open.AndNot(edges)
			witnesses = append(witnesses, seed.Input)
		}
	}
	return witnesses, covered, nil
}

// run replays seeds, and notes the edges that they do not repeat.
func (a *audit) run(ctx context.Context, seeds []index.Input, confirm bool) error {
	replays, err := a.replay(ctx, seeds, confirm)
	if err != nil {
		return err
	}
	for _, again := range replays {
		stored, err := a.stored.Candidate(again.Ref)
		if err != nil {
			return err
		}
		a.doubtful.Or(roaring.AndNot(roaring.BitmapOf(stored.Edges...), roaring.BitmapOf(again.Edges...)))
		if confirm {
			a.confirmed[again.Ref] = again
		}
	}
	return nil
}

// correct returns c as the replays have it, without changing c's slices.
func (a *audit) correct(c index.Candidate) index.Candidate {
	if confirmed, ok := a.confirmed[c.Ref]; ok {
		return confirmed
	}
	for edge := range roaring.Values(a.abandoned) {
		if i, found := slices.BinarySearch(c.Edges, edge); found {
			if c.Edges = slices.Concat(c.Edges[:i], c.Edges[i+1:]); c.Classes != nil {
				c.Classes = slices.Concat(c.Classes[:i], c.Classes[i+1:])
			}
		}
	}
	return c
}

func (a *audit) Scan(ctx context.Context, detail index.Detail, visit func(index.Candidate) error) error {
	return a.stored.Scan(ctx, detail, func(c index.Candidate) error { return visit(a.correct(c)) })
}

func (a *audit) Candidate(ref index.Ref) (index.Candidate, error) {
	c, err := a.stored.Candidate(ref)
	c = a.correct(c)
	return index.Candidate{Input: c.Input, Edges: slices.Clone(c.Edges)}, err
}
