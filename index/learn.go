package index

import (
	"context"
	"fmt"
	"slices"
)

// A Campaign is one fuzzer run, as [Learn] takes it.
type Campaign struct {
	// Collection marks inputs that no campaign produced. They are candidates,
	// but do not count in frequencies.
	Collection bool
	Entries    []Entry
}

// An Entry is a candidate's place in a campaign.
type Entry struct {
	// Candidate needs no Ref. Without Classes, every edge is in class 1.
	Candidate
	QueueID uint32
	Initial bool
}

// Learn returns the index of a history held in memory. It keeps the entries'
// slices. Entries with one ID are one input, and share the first one's trace.
func Learn(history []Campaign) *Index {
	var (
		b      Builder
		source memory
		refs   = make(map[ID]Ref)
	)
	for _, campaign := range history {
		var tally Tally
		for _, e := range campaign.Entries {
			ref, known := refs[e.ID]
			if !known {
				ref = Ref(len(source))
				refs[e.ID], e.Ref = ref, ref
				source = append(source, e.Candidate)
				b.AddCandidate(e.Candidate)
			}
			tally.Add(e.QueueID, e.Initial, source[ref].Edges)
		}
		if !campaign.Collection {
			b.AddCampaign(tally.Coverage())
		}
	}
	return b.Index(source)
}

// memory is a [Source] whose refs are positions in a slice.
type memory []Candidate

func (m memory) Scan(ctx context.Context, detail Detail, visit func(Candidate) error) error {
	for _, c := range m {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch {
		case detail == InputsOnly:
			c.Edges, c.Classes = nil, nil
		case detail == WithEdges:
			c.Classes = nil
		case c.Classes == nil:
			c.Classes = slices.Repeat([]uint8{1}, len(c.Edges))
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}

func (m memory) Candidate(ref Ref) (Candidate, error) {
	if int(ref) >= len(m) {
		return Candidate{}, fmt.Errorf("no candidate at ref %d", ref)
	}
	return Candidate{Input: m[ref].Input, Edges: slices.Clone(m[ref].Edges)}, nil
}
