package store

import (
	"encoding/binary"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// marks is what a campaign is known by, as a sorted set: the marks of its finds
// if it is described, and otherwise the first bytes of its inputs' IDs.
type marks []uint64

func (c content) marks() marks {
	if c.Described {
		return findMarks(c.entries)
	}
	entries := queued(c.entries)
	if len(entries) == 0 {
		entries = c.entries // a folder of crashes alone
	}
	m := make(marks, len(entries))
	for i := range entries {
		m[i] = inputMark(entries[i].Input)
	}
	slices.Sort(m)
	return slices.Compact(m)
}

func inputMark(id index.ID) uint64 { return binary.BigEndian.Uint64(id[:]) }

func findMarks(entries []Entry) marks {
	var m marks
	for _, e := range entries {
		if e.Kind == Find && e.Mark != 0 {
			m = append(m, e.Mark)
		}
	}
	slices.Sort(m)
	return slices.Compact(m)
}

func (m marks) has(mark uint64) bool {
	_, found := slices.BinarySearch(m, mark)
	return found
}

// nested reports whether neither set is empty and one contains the other.
func (m marks) nested(other marks) bool {
	if len(m) > len(other) {
		m, other = other, m
	}
	return len(m) > 0 && !slices.ContainsFunc(m, func(mark uint64) bool { return !other.has(mark) })
}

func (m marks) encode() []byte {
	e := make(encoder, 0, 8*len(m))
	for _, mark := range m {
		e.word(mark)
	}
	return e
}

// newID returns the ID of a campaign that does not have one yet.
func (c content) newID() index.ID {
	var e encoder
	e.bool(c.Collection)
	e.bool(c.Described)
	m := c.marks()
	if len(m) == 0 {
		e.time(c.Start)
		m = content{entries: c.entries}.marks()
	}
	e.raw(m.encode())
	return index.Sum(e)
}

// sameRun reports whether two described campaigns are views of one fuzzer run.
func sameRun(a, b content) bool {
	ma, mb := a.marks(), b.marks()
	if ma.nested(mb) {
		return timed(a) && timed(b) || a.Start.Equal(b.Start) || shareInput(a, b)
	}
	// They may have different instances, or have been copied while running.
	ia, ib := byInstance(a.entries), byInstance(b.entries)
	shared := false
	for name := range ia {
		x, y := findMarks(ia[name]), findMarks(ib[name])
		if len(x) > 0 && len(y) > 0 {
			if shared = x.nested(y); !shared {
				return false
			}
		}
	}
	return shared || imports(a, ia, ib) || imports(b, ib, ia) ||
		len(ma) == 0 && sameBeginning(a, b) || len(mb) == 0 && sameBeginning(b, a)
}

// timed reports whether a campaign's marks hold times. Classic AFL's do not, so
// the first finds of unrelated campaigns can have the same.
func timed(c content) bool {
	return slices.ContainsFunc(c.entries, func(e Entry) bool { return e.Kind == Find && e.Time > 0 })
}

func shareInput(a, b content) bool {
	inputs := content{entries: a.entries}.marks()
	return slices.ContainsFunc(b.entries, func(e Entry) bool { return inputs.has(inputMark(e.Input)) })
}

func byInstance(entries []Entry) map[string][]Entry {
	instances := make(map[string][]Entry)
	for rest := queued(entries); len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Instance == rest[0].Instance {
			n++
		}
		instances[rest[0].Instance], rest = rest[:n], rest[n:]
	}
	return instances
}

// imports reports whether c synced a find from an instance that is among theirs
// and not among its own.
func imports(c content, own, theirs map[string][]Entry) bool {
	type find struct {
		instance string
		queueID  uint32
		input    index.ID
	}
	finds := make(map[find]bool)
	for name, entries := range theirs {
		for _, e := range entries {
			if own[name] == nil && e.Kind == Find && e.Peer == "" {
				finds[find{name, e.QueueID, e.Input}] = true
			}
		}
	}
	return slices.ContainsFunc(c.entries, func(e Entry) bool { return e.Peer != "" && finds[find{e.Peer, e.PeerID, e.Input}] })
}

// sameBeginning reports whether a campaign without finds began when and as
// another did. Campaigns launched together share a start time, so the seeds
// must agree too: by name or by bytes, since trimming changes the bytes.
func sameBeginning(findless, other content) bool {
	if !findless.Start.IsZero() && !findless.Start.Equal(other.Start) {
		return false
	}
	names, inputs := make(map[string]bool), make(map[index.ID]bool)
	for _, e := range other.entries {
		names[e.Name], inputs[e.Input] = !findless.Start.IsZero(), true
	}
	return !slices.ContainsFunc(queued(findless.entries), func(e Entry) bool { return !names[e.Name] && !inputs[e.Input] })
}
