package store

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

// compareViews orders two views of one queue, the one to keep last: it has more
// finds, or more entries, or more bytes. Trimming keeps coverage, so nothing is
// gained by preferring fewer bytes, and a copy that was cut short has fewer too.
func compareViews(a, b []Entry) int {
	size := func(entries []Entry) (total int64) {
		for _, e := range entries {
			total += e.Size
		}
		return total
	}
	return cmp.Or(len(findMarks(a))-len(findMarks(b)), len(a)-len(b), cmp.Compare(size(a), size(b)), slices.CompareFunc(b, a, compareEntries))
}

// join returns the one campaign that two views of it make. The result does not
// depend on their order.
func join(a, b content) content {
	if cmp.Or(compareViews(queued(a.entries), queued(b.entries)), cmp.Compare(b.Layout, a.Layout)) < 0 {
		a, b = b, a
	}
	joined := content{Campaign: a.Campaign, entries: queued(a.entries)}
	joined.Name, joined.Start, joined.Timeout = min(a.Name, b.Name), earliest(a.Start, b.Start), max(a.Timeout, b.Timeout)

	if a.Described && !a.marks().nested(b.marks()) && !sameBeginning(b, a) {
		instances := byInstance(a.entries)
		for name, theirs := range byInstance(b.entries) {
			if compareViews(instances[name], theirs) < 0 {
				instances[name] = theirs
			}
		}
		joined.entries = slices.Concat(slices.Collect(maps.Values(instances))...)
		joined.ID = joined.newID()
	}
	joined.absorb(a)
	joined.absorb(b)
	return joined
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// absorb adds to c what another view knows and c does not: its crashes and
// hangs, files that c has lost, which inputs are key, and for a plain folder
// which were initial.
func (c *content) absorb(other content) {
	if c.Described {
		c.entries = restore(c.entries, queued(other.entries))
	}
	type failure struct {
		kind  Kind
		input index.ID
		mark  uint64
	}
	group := func(entries []Entry) map[failure][]Entry {
		groups := make(map[failure][]Entry)
		for _, e := range entries {
			if f := (failure{e.Kind, e.Input, e.Mark}); !e.Kind.Queued() {
				groups[f] = append(groups[f], e)
			}
		}
		return groups
	}
	failures := group(c.entries)
	for f, theirs := range group(other.entries) {
		if compareViews(failures[f], theirs) < 0 {
			failures[f] = theirs
		}
	}

	keys, initial := make(map[index.ID]bool), make(map[index.ID]bool)
	for _, e := range queued(other.entries) {
		keys[e.Input] = keys[e.Input] || e.Key
		initial[e.Input] = initial[e.Input] || e.Kind == Initial && !c.Described
	}
	var entries []Entry
	for _, e := range c.entries {
		if e.Kind.Queued() {
			if e.Key = e.Key || keys[e.Input]; initial[e.Input] {
				e.Kind = Initial
			}
			entries = append(entries, e)
		}
	}
	for _, group := range failures {
		entries = append(entries, group...)
	}
	slices.SortFunc(entries, compareEntries)
	c.entries = entries
}

// restore returns entries with what another view of their queues has and no
// fuzzer would have dropped: files put there by hand, and the bytes of files that
// are now empty.
func restore(entries, other []Entry) []Entry {
	type place struct {
		instance, name string
		mark           uint64
	}
	placeOf := func(e Entry) place {
		if e.Mark != 0 { // a resume changes the name
			return place{instance: e.Instance, mark: e.Mark}
		}
		return place{instance: e.Instance, name: e.Name}
	}
	entries = slices.Clone(entries)
	positions, inputs := make(map[place]int, len(entries)), make(map[index.ID]bool, len(entries))
	for i, e := range entries {
		positions[placeOf(e)], inputs[e.Input] = i, true
	}
	for _, e := range other {
		i, present := positions[placeOf(e)]
		if present && entries[i].Size == 0 {
			entries[i].Input, entries[i].Size = e.Input, e.Size
		} else if byHand := e.Kind == Find && e.Mark == 0 && e.Peer == ""; byHand && !present && !inputs[e.Input] {
			entries = append(entries, e)
		}
	}
	return entries
}
