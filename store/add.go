package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

// A Change says what adding a campaign did.
type Change uint8

// A campaign is updated when it has grown since it was archived.
const (
	Unchanged Change = iota
	Added
	Updated
)

func (c Change) String() string {
	return [...]string{"unchanged", "added", "updated", "unknown"}[min(c, Updated+1)]
}

// AddCampaign adds a campaign to the target of b, and returns it as stored. Its
// inputs must be in the archive already, or the error wraps [ErrNotFound]. Their
// traces on b, which should be too, decide which entries are key.
//
// Nothing is counted twice. A described campaign whose finds contain those of a
// stored one, or are contained in them, or whose instances sync with it, is that
// campaign. A plain folder that brings no input beyond a stored one's is that
// one; if it holds most of a stored one's inputs and more, those become its
// initial entries. A collection replaces one of its name that it contains.
func (tx *Tx) AddCampaign(ctx context.Context, b Build, c Campaign, entries []Entry) (Campaign, Change, error) {
	if len(entries) == 0 || slices.ContainsFunc(entries, func(e Entry) bool { return e.Kind > Hang || e.Size > maxInputSize }) {
		return Campaign{}, Unchanged, fmt.Errorf("campaign %q has no entries, or an invalid one", c.Name)
	}
	stored, err := tx.listBuild(b)
	if err != nil {
		return Campaign{}, Unchanged, err
	}
	c.Target, c.Start, c.Described = b.Target, c.Start.UTC(), c.Described && !c.Collection
	incoming := content{c, slices.SortedFunc(slices.Values(entries), compareEntries)}
	incoming.ID = incoming.newID()

	relatives, err := tx.relatives(incoming)
	if err != nil {
		return Campaign{}, Unchanged, err
	}
	if !c.Described {
		if relatives, err = tx.placeFolder(&incoming, relatives); err != nil {
			return Campaign{}, Unchanged, err
		}
	}
	if err := tx.markKeys(ctx, stored, queued(incoming.entries)); err != nil {
		return Campaign{}, Unchanged, err
	}
	return tx.settle(incoming, relatives, func(old, joined content) content {
		// Seeing a folder again, perhaps as a copy or on another build, is no
		// reason to describe it anew.
		if !old.Described && len(old.marks()) >= len(joined.marks()) {
			joined = old
			joined.absorb(incoming)
		}
		joined.Name = old.Name
		if slices.EqualFunc(joined.entries, old.entries, func(a, b Entry) bool { a.Key = b.Key; return a == b }) {
			return old
		}
		return joined
	})
}

// A relative is a stored campaign that may be the same as an incoming one.
type relative struct {
	*campaign
	// marks counts its marks, and shared those that the incoming one has too.
	marks, shared int
}

// relatives returns the stored campaigns that have something in common with c,
// without reading their entries.
func (s *Snapshot) relatives(c content) ([]relative, error) {
	own, header := c.marks(), c.header()
	wanted := new(filter)
	for _, mark := range own {
		wanted.add(mark)
	}

	var found []relative
	for _, other := range s.catalog.target(c.Target).campaigns {
		if other.Described != c.Described || other.Collection != c.Collection {
			continue
		}
		stored, err := s.read(key{kind: kindMarks, owner: other.number})
		if err != nil {
			return nil, err
		}
		r := relative{campaign: other, marks: len(stored) / 8}
		for ; len(stored) >= 8; stored = stored[8:] {
			if mark := binary.LittleEndian.Uint64(stored); wanted.mayHave(mark) && own.has(mark) {
				r.shared++
			}
		}
		findless := min(r.marks, len(own)) == 0 && (c.Start.IsZero() || c.Start.Equal(other.Start))
		synced := header.mayImport(other) || other.mayImport(header)
		if r.shared > 0 || other.ID == c.ID || c.Described && (findless || synced) {
			found = append(found, r)
		}
	}
	// The closest first; of several that contain c, the smallest.
	slices.SortFunc(found, func(a, b relative) int { return cmp.Or(b.shared-a.shared, a.marks-b.marks, a.ID.Compare(b.ID)) })
	return found, nil
}

// mayImport reports whether other may have an instance that c lacks.
func (c *campaign) mayImport(other *campaign) bool {
	return slices.ContainsFunc(c.absent, func(peer string) bool { return includes(other.instances, peer) || includes(other.instances, "") })
}

// withID returns the one relative with that ID, or none.
func withID(relatives []relative, id index.ID) []relative {
	if i := slices.IndexFunc(relatives, func(r relative) bool { return r.ID == id }); i >= 0 {
		return relatives[i : i+1]
	}
	return nil
}

// placeFolder returns the relatives of a plain folder or collection that are
// the same as it. If there is none, it marks what the folder inherited.
func (s *Snapshot) placeFolder(c *content, relatives []relative) ([]relative, error) {
	if same := withID(relatives, c.ID); same != nil { // perhaps without some entries
		return same, nil
	}
	own := len(c.marks())
	if len(relatives) > 0 && relatives[0].shared == own && (!c.Collection || relatives[0].marks == own) {
		return relatives[:1], nil
	}
	if c.Collection { // it replaces what it has grown from
		return slices.DeleteFunc(relatives, func(r relative) bool { return r.Name != c.Name || r.shared < r.marks }), nil
	}
	inherited := make(map[uint64]bool)
	var previous time.Time
	for _, r := range relatives {
		if 2*r.shared <= r.marks {
			continue
		}
		stored, err := s.read(key{kind: kindMarks, owner: r.number})
		if err != nil {
			return nil, err
		}
		for ; len(stored) >= 8; stored = stored[8:] {
			inherited[binary.LittleEndian.Uint64(stored)] = true
		}
		if r.Start.After(previous) {
			previous = r.Start
		}
	}
	if len(inherited) > 0 {
		c.inherit(inherited, previous)
	}
	return nil, nil
}

// inherit makes the inherited inputs initial entries. A corpus that grows in
// place seems as old as its oldest file, so it also moves the start to the
// first new find, and in any case past that of the previous campaign.
func (c *content) inherit(inherited map[uint64]bool, previous time.Time) {
	queue, first := queued(c.entries), time.Duration(-1)
	for i, e := range queue {
		if inherited[inputMark(e.Input)] {
			queue[i].Kind = Initial
		} else if e.Kind == Find && (first < 0 || e.Time < first) {
			first = e.Time
		}
	}
	if c.Start.IsZero() {
		return
	}
	first = max(first, 0)
	for i := range c.entries {
		c.entries[i].Time = max(c.entries[i].Time-first, 0)
	}
	slices.SortFunc(c.entries, compareEntries)
	if c.Start = c.Start.Add(first); !c.Start.After(previous) {
		c.Start = previous.Add(time.Nanosecond)
	}
}

// markKeys sets Key on the entries of inputs that are initial, have no trace on
// b, or were the first of the queue to reach an edge there.
func (s *Snapshot) markKeys(ctx context.Context, b *build, queue []Entry) error {
	order := slices.Clone(queue)
	slices.SortStableFunc(order, func(x, y Entry) int { return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.QueueID, y.QueueID)) })
	ids := inputsOf(order)

	var tally index.Tally
	ordinary := make(map[index.ID]bool, len(ids))
	err := s.visitTraces(ctx, b, ids, index.WithEdges, func(h hit, t *Trace) error {
		if e := &order[h.position]; e.Size != t.Size {
			return fmt.Errorf("entry %q has size %d, but its trace has %d", e.Name, e.Size, t.Size)
		}
		if ordinary[t.Input] = true; t.Outcome == Normal && t.Size > 0 {
			tally.Add(uint32(h.position), false, t.Edges)
		}
		return nil
	})
	for _, position := range tally.Coverage().Debuts {
		delete(ordinary, ids[position])
	}
	for _, e := range order {
		if e.Kind == Initial {
			delete(ordinary, e.Input)
		}
	}
	for i := range queue {
		queue[i].Key = !ordinary[queue[i].Input]
	}
	return err
}

// settle stores c, joined with those of its relatives that are the same
// campaign. If there are any, adjust has the last word, given the first of them.
func (tx *Tx) settle(c content, relatives []relative, adjust func(old, joined content) content) (Campaign, Change, error) {
	var (
		same  []*campaign
		first content
		own   = len(c.marks())
	)
	for _, r := range relatives {
		old, err := tx.readContent(r.number)
		if err != nil {
			return Campaign{}, Unchanged, err
		}
		if c.Described && (own > 0 || old.ID != c.ID) && !sameRun(c, old) {
			continue
		}
		if same = append(same, r.campaign); len(same) == 1 {
			first = old
		}
		c = join(c, old)
		if r.shared == own && own > 0 {
			break // c must not tie together two runs that were resumed from it
		}
	}

	change := Added
	if len(same) > 0 {
		if c, change = adjust(first, c), Updated; len(same) == 1 && c.equal(first) {
			return same[0].Campaign, Unchanged, nil
		}
	} else if c.Start.IsZero() {
		c.Start = time.Now().UTC()
	}
	var err error
	for _, old := range same {
		err = errors.Join(err, tx.dropCampaign(old))
	}
	if _, absent := tx.catalog.campaign(c.Campaign); absent == nil { // its marks are another's by chance
		c.ID = index.Sum(append(c.ID[:], content{entries: c.entries}.marks().encode()...))
	}
	stored, putErr := tx.putCampaign(c)
	if err = errors.Join(err, putErr); err != nil {
		return Campaign{}, Unchanged, err
	}
	return stored.Campaign, change, nil
}

func (c content) equal(other content) bool {
	return c.header().Campaign == other.header().Campaign && slices.Equal(c.entries, other.entries)
}
