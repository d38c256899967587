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
		return findsAgree(a, b)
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

// findsAgree reports whether two campaigns' finds of one mark can be the same
// finds. Trimming shortens a file, so other bytes of the same size show that the
// marks agree by chance. Classic AFL's marks hold no times and often do, so there
// it takes the same bytes or the same start.
func findsAgree(a, b content) bool {
	theirs := make(map[uint64]Entry)
	for _, e := range b.entries {
		if e.Kind == Find && e.Mark != 0 {
			theirs[e.Mark] = e
		}
	}
	var timed, trimmed bool
	for _, e := range a.entries {
		if other, ok := theirs[e.Mark]; ok && e.Kind == Find {
			if e.Input == other.Input {
				return true
			}
			timed, trimmed = timed || e.Time > 0, trimmed || e.Size != other.Size
		}
	}
	return trimmed && (timed || !a.Start.IsZero() && a.Start.Equal(b.Start))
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
	return slices.ContainsFunc(c.entries, func(e Entry) bool {
		// An instance that came without its records has no name.
		return e.Peer != "" && (finds[find{e.Peer, e.PeerID, e.Input}] || finds[find{"", e.PeerID, e.Input}])
	})
}

// sameBeginning reports whether a campaign without finds began when and as
// another did. Campaigns launched together share a start time, so the seeds
// must agree too: by name or by bytes, since trimming changes the bytes. If a
// start is unknown, only the bytes will do.
func sameBeginning(findless, other content) bool {
	known := !findless.Start.IsZero() && !other.Start.IsZero()
	if known && !findless.Start.Equal(other.Start) {
		return false
	}
	names, inputs := make(map[string]bool), make(map[index.ID]bool)
	for _, e := range other.entries {
		names[e.Name], inputs[e.Input] = known, true
	}
	return !slices.ContainsFunc(queued(findless.entries), func(e Entry) bool { return !names[e.Name] && !inputs[e.Input] })
}
