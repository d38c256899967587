// Package minimize selects seeds from the history of a fuzz target.
//
// Load an [index.Index] with package store, or make one with [index.Learn],
// and pass it to [Select]. The zero [Options] give a smallest corpus that covers
// every edge; set [Options.N] for the N seeds of highest value.
//
// The value of a corpus is the sum of [index.Index.Miss] over the edges that it
// covers. A selection depends only on the content of the history, never on the
// order in which it was stored, unless a time limit cuts it short.
package minimize

import (
	"context"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// Select chooses seeds from the candidates of x. If o asks for something
// impossible the error wraps [ErrOptions], and if ctx ends it wraps ctx.Err().
// Reaching [Options.TimeLimit] is not an error.
func Select(ctx context.Context, x *index.Index, o Options) (*Result, error) {
	s, err := newSelection(ctx, x, o)
	if err != nil {
		return nil, err
	}
	proof, err := s.run(ctx)
	if err != nil {
		return nil, err
	}
	r := s.corpus.result()
	r.Algorithm, r.Proof = s.Algorithm, proof
	return r, nil
}

// A selection is one call of [Select] under way.
type selection struct {
	Options
	x      *index.Index
	corpus *corpus
	room   room              // what the seeds in the corpus have left of the limits
	owned  map[index.ID]bool // the inputs of Keep and Beyond
}

// newSelection returns a selection whose corpus holds the kept seeds.
func newSelection(ctx context.Context, x *index.Index, o Options) (*selection, error) {
	o = o.withDefaults()
	if err := o.check(); err != nil {
		return nil, err
	}
	s := &selection{Options: o, x: x, corpus: newCorpus(x), room: newRoom(o), owned: make(map[index.ID]bool)}
	for _, c := range o.Beyond {
		s.owned[c.ID] = true
		s.corpus.own(s.known(c.Edges))
	}
	var kept []index.Candidate
	for _, c := range o.Keep {
		if !s.owned[c.ID] {
			s.owned[c.ID] = true
			kept = append(kept, c)
		}
	}
	if err := o.checkKept(kept); err != nil {
		return nil, err
	}
	if s.Keep = kept; len(kept) == 0 {
		return s, ctx.Err()
	}
	m := newMatrix(x, len(kept))
	for _, c := range kept {
		if err := m.add(c.Input, s.known(c.Edges)); err != nil {
			return nil, err
		}
	}
	m.sort()
	return s, s.takeBestFirst(ctx, m)
}

func (s *selection) run(ctx context.Context) (*Proof, error) {
	switch s.Algorithm {
	case MCMMax:
		return s.mcmMax(ctx)
	case MCMOpt:
		return s.mcmOpt(ctx)
	case OptiMin:
		return s.optiMin(ctx)
	case MCMCmin:
		return nil, s.mcmCmin(ctx)
	case AFLCminE:
		return nil, s.aflCminEdges(ctx)
	case AFLCmin:
		return nil, s.aflCminPairs(ctx)
	default:
		return nil, s.random(ctx)
	}
}

// known returns, in ascending order, those of the edges that the index lists.
func (s *selection) known(edges []uint32) []uint32 {
	known := slices.DeleteFunc(slices.Clone(edges), func(id uint32) bool { return s.x.Find(id) < 0 })
	slices.Sort(known)
	return slices.Compact(known)
}

// take adds a seed, given the positions of its edges in the index.
func (s *selection) take(in index.Input, edges []int32) {
	s.room = s.room.less(in)
	s.corpus.add(Seed{Input: in, Kept: s.owned[in.ID]}, edges)
}

// takeRows adds rows of a matrix of edges, in the order given.
func (s *selection) takeRows(m *matrix, rows []int32) {
	for _, i := range rows {
		s.take(m.rows[i].Input, m.elements(i, m.all))
	}
}

// takeBestFirst adds every row of a matrix of edges, each time the one that
// adds the most value.
func (s *selection) takeBestFirst(ctx context.Context, m *matrix) error {
	rows, _, err := s.valuation(m).greedy(ctx, unlimited, perSeed, true)
	s.takeRows(m, rows)
	return err
}
