package index

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Coverage is what one campaign covered on one build.
type Coverage struct {
	// Edges holds the edges of all its candidates.
	Edges *roaring.Bitmap
	// Handed holds the edges of its initial entries.
	Handed *roaring.Bitmap
	// Debuts gives, for each of Edges in ascending order, the lowest queue id
	// of an entry that covers it.
	Debuts []uint32
}

// A Tally works out a campaign's [Coverage] from its entries, in any order.
// The zero value is ready to use.
type Tally struct {
	positions positions
	sightings []sighting
}

type sighting struct {
	edge, debut uint32
	handed      bool
}

// Add counts one entry of the campaign.
func (t *Tally) Add(queueID uint32, initial bool, edges []uint32) {
	for _, edge := range edges {
		i := t.positions.get(edge)
		if i < 0 {
			t.positions.set(edge, len(t.sightings))
			t.sightings = append(t.sightings, sighting{edge, queueID, initial})
			continue
		}
		s := &t.sightings[i]
		s.debut = min(s.debut, queueID)
		s.handed = s.handed || initial
	}
}

// Coverage returns the coverage of the entries added so far.
func (t *Tally) Coverage() Coverage {
	edges := make([]uint32, len(t.sightings))
	for i, s := range t.sightings {
		edges[i] = s.edge
	}
	slices.Sort(edges)

	c := Coverage{Edges: roaring.BitmapOf(edges...), Handed: roaring.New(), Debuts: make([]uint32, len(edges))}
	for i, edge := range edges {
		s := t.sightings[t.positions.get(edge)]
		c.Debuts[i] = s.debut
		if s.handed {
			c.Handed.Add(edge)
		}
	}
	return c
}
