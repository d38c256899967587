package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
)

// A Campaign is one fuzzer run, or a collection. Target and ID identify it.
type Campaign struct {
	Target string
	// ID is a hash of what the campaign is known by, so it changes when the
	// campaign grows. The archive sets it.
	ID index.ID
	// Name need not be unique.
	Name string
	// Layout names the kind of folder it came from, for display.
	Layout string
	// Collection marks inputs that no campaign produced.
	Collection bool
	// Described reports that the campaign is known by its finds' marks. Otherwise
	// it is known by its inputs.
	Described bool
	// Start is when it began. If that is unknown, the archive puts the time at
	// which it was added.
	Start time.Time
	// Timeout is the fuzzer's limit on one run, or zero.
	Timeout time.Duration
	// Entries counts its initial entries and finds. The archive sets it, and
	// Crashes and Hangs.
	Entries, Crashes, Hangs int
}

// A Kind says why a campaign has an entry.
type Kind uint8

// Crashes and hangs are archived, but never selected.
const (
	Initial Kind = iota
	Find
	Crash
	Hang
)

func (k Kind) String() string {
	return [...]string{"initial", "find", "crash", "hang", "unknown"}[min(k, Hang+1)]
}

// Queued reports whether k is Initial or Find.
func (k Kind) Queued() bool { return k <= Find }

// An Entry is an input's place in a campaign. Its strings are other people's
// text: escape them before they reach a terminal or a path.
type Entry struct {
	Input index.ID
	// Size is the length of the input.
	Size int64
	Kind Kind
	// Instance names the parallel fuzzer that has the entry, if there are names.
	Instance string
	// Name is its file name.
	Name string
	// QueueID gives the order of discovery within the instance.
	QueueID uint32
	// Time is how far into the campaign it was found, or zero.
	Time time.Duration
	// Mark is a hash of a find's description, or zero.
	Mark uint64
	// Peer and PeerID name the instance and queue id it was imported from.
	Peer   string
	PeerID uint32
	// Key reports that the input was initial, or first reached an edge in this
	// campaign. Tracing these is enough to count the campaign on another build.
	// The archive sets it.
	Key bool
}

// compareEntries gives the order in which a campaign's entries are stored.
func compareEntries(a, b Entry) int {
	if c := cmp.Or(cmp.Compare(max(a.Kind, Find), max(b.Kind, Find)), strings.Compare(a.Instance, b.Instance), cmp.Compare(a.QueueID, b.QueueID)); c != 0 {
		return c
	}
	return cmp.Or(strings.Compare(a.Name, b.Name), a.Input.Compare(b.Input), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Mark, b.Mark))
}

// queued returns the initial entries and finds of a sorted list.
func queued(entries []Entry) []Entry {
	n, _ := slices.BinarySearchFunc(entries, Crash, func(e Entry, k Kind) int { return cmp.Compare(e.Kind, k) })
	return entries[:n:n]
}

func inputsOf(entries []Entry) []index.ID {
	ids := make([]index.ID, len(entries))
	for i := range entries {
		ids[i] = entries[i].Input
	}
	return ids
}

// A campaign is the catalog's entry for a Campaign. Its records never change:
// an update deletes them and takes a new number.
type campaign struct {
	Campaign
	number uint32
	// instances lists its instances, and absent those that it imported from but
	// does not have.
	instances, absent []string
}

// A content is a campaign with its entries, in stored order.
type content struct {
	Campaign
	entries []Entry
}

// header returns the catalog's entry for c, without a number.
func (c content) header() *campaign {
	h := &campaign{Campaign: c.Campaign}
	var counts [Hang + 1]int
	for _, e := range c.entries {
		counts[e.Kind]++
		h.instances = include(h.instances, e.Instance)
		if e.Peer != "" {
			h.absent = include(h.absent, e.Peer)
		}
	}
	h.Entries, h.Crashes, h.Hangs = counts[Initial]+counts[Find], counts[Crash], counts[Hang]
	h.absent = slices.DeleteFunc(h.absent, func(peer string) bool { return includes(h.instances, peer) })
	return h
}

// include adds s to a sorted set.
func include(set []string, s string) []string {
	if i, found := slices.BinarySearch(set, s); !found {
		return slices.Insert(set, i, s)
	}
	return set
}

func includes(set []string, s string) bool {
	_, found := slices.BinarySearch(set, s)
	return found
}

// Entries returns a campaign's entries: initial entries and finds by instance
// and queue id, then crashes, then hangs.
func (s *Snapshot) Entries(c Campaign) ([]Entry, error) {
	stored, err := s.catalog.campaign(c)
	if err != nil {
		return nil, err
	}
	found, err := s.readContent(stored.number)
	return found.entries, err
}

// CountInputs returns the number of distinct inputs among a target's initial
// entries and finds.
func (s *Snapshot) CountInputs(target string) (int, error) {
	var all []*roaring.Bitmap
	for _, c := range s.catalog.target(target).campaigns {
		members, _, err := s.readMembers(c)
		if err != nil {
			return 0, err
		}
		all = append(all, members)
	}
	return int(union(all).GetCardinality()), nil
}

// Origins calls visit for the entries of a target that have one of ids, with the
// position of that id, oldest campaign first. Once visit returns false for an
// id, it is not called for that one again, which saves reading the many
// campaigns that were handed a seed.
func (s *Snapshot) Origins(ctx context.Context, target string, ids []index.ID, visit func(i int, c Campaign, e Entry) (more bool)) error {
	hits, err := s.find(s.catalog.inputs(), ids)
	if err != nil {
		return err
	}
	refs, open := roaring.New(), make(map[index.ID][]hit)
	for _, h := range hits {
		refs.Add(uint32(h.ref))
		open[ids[h.position]] = append(open[ids[h.position]], h)
	}
	var reader contentReader
	for _, c := range s.catalog.target(target).campaigns {
		members, failures, err := s.readMembers(c)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if !members.Intersects(refs) && !failures.Intersects(refs) {
			continue
		}
		found, err := reader.read(s, c.number)
		if err != nil {
			return err
		}
		for i := range found.entries {
			e := &found.entries[i]
			if hits := open[e.Input]; len(hits) > 0 {
				ref := hits[0].ref
				open[e.Input] = slices.DeleteFunc(hits, func(h hit) bool { return !visit(h.position, c.Campaign, *e) })
				if len(open[e.Input]) == 0 {
					refs.Remove(uint32(ref))
				}
			}
		}
	}
	return nil
}

// putCampaign stores a campaign whose inputs the archive has.
func (tx *Tx) putCampaign(c content) (*campaign, error) {
	h := c.header()
	if len(c.entries) > maxEntries || max(len(h.instances), len(h.absent)) > maxStrings {
		return nil, fmt.Errorf("campaign %q is over the limit of %d entries and %d instances; split it", c.Name, maxEntries, maxStrings)
	}
	if _, err := tx.catalog.campaign(c.Campaign); err == nil {
		return nil, fmt.Errorf("campaign %q has the ID of another, %s", c.Name, c.ID.Short())
	}
	members, err := tx.encodeMembers(c.entries)
	if err != nil {
		return nil, err
	}
	h.number = tx.catalog.newOwner()
	t := tx.catalog.listTarget(c.Target)
	t.campaigns = append(t.campaigns, h)
	t.sort()
	return h, errors.Join(
		tx.put(key{kind: kindEntries, owner: h.number}, encodeContent(h, c.entries)),
		tx.put(key{kind: kindMarks, owner: h.number}, c.marks().encode()),
		tx.put(key{kind: kindMembers, owner: h.number}, members),
	)
}

// dropCampaign deletes a campaign. Each index notices when it is next read.
func (tx *Tx) dropCampaign(c *campaign) error {
	t := tx.catalog.target(c.Target)
	t.campaigns = slices.DeleteFunc(t.campaigns, func(other *campaign) bool { return other == c })
	return tx.deleteAll(c.number, kindEntries, kindMarks, kindMembers)
}
