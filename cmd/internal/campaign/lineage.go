package campaign

import (
	"cmp"
	"slices"
)

// This file tells the entries that an AFL instance found from those it was
// handed. Names alone do not: a resumed instance nests its own old names just
// as a new one nests those of the queue it was seeded from, and either leaves a
// name alone if its id happens to fit.

// A queued entry is a file in an AFL queue.
type queued struct {
	aflName
	entry Entry
}

// history is what is known of an instance's earlier sessions.
type history uint8

const (
	maybeResumed history = iota
	neverResumed
	resumed
)

// history weighs the records, and whether the instance's folder holds
// anything that only a resume leaves.
func (r *records) history(leftovers bool) history {
	switch in, ok := r.options['i']; {
	case in == "-":
		return resumed
	case ok && (r.classic() || r.hasSetup && !r.autoresume):
		return neverResumed
	case leftovers:
		return resumed
	}
	return maybeResumed
}

// splitQueue divides a queue, sorted by slot, into its initial entries and its
// own, each in their first order. unfound is as in [records].
func splitQueue(queue []*queued, h history, unfound uint32) (initial, own []*queued) {
	if h == neverResumed {
		n := len(queue)
		for n > 0 && !queue[n-1].renamed {
			n--
		}
		initial, own = queue[:n:n], queue[n:]
	} else {
		initial, own = unwind(queue, unfound)
	}
	n := inherited(own, h, unfound)
	if n > 0 {
		initial = append(slices.Clone(initial), own[:n]...)
		slices.SortStableFunc(initial, bySlot)
		own = own[n:]
	}
	if len(initial) > 0 && len(own) > 0 && own[0].slot < initial[0].slot {
		slices.Reverse(initial) // as a resume has done
	}
	return initial, own
}

func bySlot(a, b *queued) int { return cmp.Compare(a.slot, b.slot) }
func byID(a, b *queued) int   { return cmp.Compare(a.id, b.id) }

// unwind finds the entries that may be the own finds of a resumed instance,
// in order of discovery.
func unwind(queue []*queued, unfound uint32) (initial, own []*queued) {
	renamed := false
	for _, q := range queue {
		if q.seed {
			initial = append(initial, q)
		} else {
			own = append(own, q)
			renamed = renamed || q.renamed
		}
	}
	slices.SortStableFunc(own, byID)
	counted := unfound > 0 && int(unfound) <= len(initial)
	if !renamed || counted || numberedInTurn(own, len(initial), queue[len(queue)-1].slot) {
		return initial, own
	}
	return peel(queue)
}

// peel divides a queue in which some names come from another campaign.
//
// A queue changes in two ways: a find is appended, with the queue's length for
// its id, or a resume reverses the whole. So the latest find is always at one
// end. Take finds off the ends for as long as their ids fit, and the seeds
// remain.
func peel(queue []*queued) (initial, own []*queued) {
	// Both ends fit if a seed happens to have the id of a find, so follow both
	// until one gets no further. Only a crafted queue needs more ways than this.
	const maxWays = 8
	ways := []*peeling{{rest: queue}}
	for {
		var next []*peeling
		for _, p := range ways {
			if n := len(p.rest); n > 0 {
				next = p.take(next, p.rest[n-1], p.rest[:n-1])
				next = p.take(next, p.rest[0], p.rest[1:])
			}
		}
		if len(next) == 0 {
			break
		}
		slices.SortStableFunc(next, func(a, b *peeling) int { return cmp.Compare(a.jumps, b.jumps) })
		ways = next[:min(len(next), maxWays)]
	}
	for p := ways[0]; p.taken != nil; p = p.before {
		own = append(own, p.taken)
	}
	return ways[0].rest, own
}

// A peeling is one way to have taken finds off a queue.
type peeling struct {
	rest   []*queued
	taken  *queued // the last
	before *peeling
	jumps  uint64 // how far the clock has moved between finds, in all
}

// take appends to ways the one that takes q and leaves rest, if q's id fits.
func (p *peeling) take(ways []*peeling, q *queued, rest []*queued) []*peeling {
	// Several ids fit if files have been deleted.
	lowest, highest := p.rest[len(p.rest)-1].slot-p.rest[0].slot, p.rest[len(p.rest)-1].slot
	next := &peeling{rest: rest, taken: q, before: p, jumps: p.jumps}
	if p.taken != nil {
		next.jumps += max(q.execs, p.taken.execs) - min(q.execs, p.taken.execs)
	}
	if q.seed || q.id < lowest || p.taken == nil && q.id > highest || p.taken != nil && q.id >= p.taken.id {
		return ways
	}
	return append(ways, next)
}

// numberedInTurn reports whether sorted finds have distinct ids between the
// seeds' and last, as those of one instance do.
func numberedInTurn(finds []*queued, seeds int, last uint32) bool {
	next := uint32(seeds)
	for _, q := range finds {
		if q.id < next || q.id > last {
			return false
		}
		next = q.id + 1
	}
	return true
}

// inherited counts the first finds that belong to another campaign although
// their ids fit, as they do if the instance was seeded with a whole queue. Only
// afl-fuzz's counters and the clock in the names give those away.
func inherited(finds []*queued, h history, unfound uint32) int {
	if unfound == 0 {
		if h == resumed {
			return 0
		}
		// A resume after a kill sets the clock back a little, a new campaign
		// nearly all the way.
		var latest uint64
		n := 0
		for i, q := range finds {
			if q.execs == 0 {
				continue
			}
			if q.execs < latest/2 {
				n = i
			}
			latest = q.execs
		}
		return n
	}

	n, _ := slices.BinarySearchFunc(finds, unfound, func(q *queued, id uint32) int { return cmp.Compare(q.id, id) })
	restarts := clockFalls(finds[:n], finds[n:])
	switch {
	case h == neverResumed && (n > 1 || restarts):
		// The counters are right, but for one find if they were written
		// while it was being calibrated.
		return n
	case h == maybeResumed && restarts:
		return n
	case h == resumed && restarts && slices.ContainsFunc(finds[n:], func(q *queued) bool { return q.renamed }):
		// If all the later finds were the last session's, then the earlier
		// would be of a session killed before it had counted them.
		return n
	}
	return 0
}

// clockFalls reports whether the first timed find of after is earlier than the
// last of before.
func clockFalls(before, after []*queued) bool {
	timed := func(q *queued) bool { return q.time > 0 || q.execs > 0 }
	i := slices.IndexFunc(after, timed)
	if i < 0 {
		return false
	}
	for _, q := range slices.Backward(before) {
		if timed(q) {
			return after[i].time < q.time || after[i].execs < q.execs
		}
	}
	return false
}
