package minimize

import (
	"context"
	"slices"
)

// The limits on passes over the rows. Nearly all of the gain comes in the first two.
const minSwapPasses, maxSwapPasses = 2, 12

// A lineup is a corpus that is being improved one seed at a time.
type lineup struct {
	valuation
	room  room
	seeds []int32 // rows
	value int64

	counts  []int32 // for each edge with worth, the seeds that cover it
	owners  []int32 // those seeds' rows, XORed: with one seed, its row
	loss    []int64 // for each row in seeds, the worth that it alone covers
	fragile *mask   // the edges with worth that at most one seed covers
	weakest int64   // the least loss of a seed

	regained []int64 // scratch: for each row in seeds, what a rival keeps of its loss
	touched  []int32 // scratch: where regained is not zero
}

func newLineup(v valuation, r room, rows []int32) *lineup {
	l := &lineup{
		valuation: v,
		room:      r,
		counts:    make([]int32, len(v.worth)),
		owners:    make([]int32, len(v.worth)),
		loss:      make([]int64, len(v.rows)),
		regained:  make([]int64, len(v.rows)),
		fragile:   v.mask(func(e int) bool { return v.worth[e] > 0 }),
	}
	for _, i := range rows {
		l.add(i)
	}
	l.dropIdle()
	return l
}

// improve tries each row in place of each seed, until no such swap adds worth
// or keeps it with a faster seed.
func (l *lineup) improve(ctx context.Context) error {
	n := len(l.rows)
	most := n * l.passes(minSwapPasses, maxSwapPasses)
	for tried, quiet := 0, 0; quiet < n && tried < most; tried, quiet = tried+1, quiet+1 {
		if tried%1024 == 0 && ctx.Err() != nil {
			break
		}
		if l.try(int32(tried % n)) {
			quiet = 0
		}
	}
	return ctx.Err()
}

// try brings in row i if that is an improvement, and reports whether it did.
func (l *lineup) try(i int32) bool {
	if l.loss[i] > 0 { // it is a seed already
		return false
	}
	var gain int64
	for _, seed := range l.touched {
		l.regained[seed] = 0
	}
	l.touched = l.touched[:0]
	for _, e := range l.elements(i, l.fragile) {
		if l.counts[e] == 0 {
			gain += l.worth[e]
			continue
		}
		seed := l.owners[e]
		if l.regained[seed] == 0 {
			l.touched = append(l.touched, seed)
		}
		l.regained[seed] += l.worth[e]
	}

	if gain == 0 || !l.room.fits(l.rows[i].Input) {
		seed := l.victim(i, gain)
		if seed == i {
			return false
		}
		l.remove(seed)
	}
	l.add(i)
	l.dropIdle()
	return true
}

// victim returns the seed that row i does best to replace, or i if none.
func (l *lineup) victim(i int32, gain int64) int32 {
	seeds := l.touched
	if gain >= l.weakest {
		seeds = l.seeds
	}
	victim, best := i, int64(0)
	for _, seed := range seeds {
		change := gain + l.regained[seed] - l.loss[seed]
		if (change > best || change == best && seed > victim) && l.room.plus(l.rows[seed].Input).fits(l.rows[i].Input) {
			victim, best = seed, change
		}
	}
	return victim
}

func (l *lineup) add(i int32) {
	l.seeds, l.room = append(l.seeds, i), l.room.less(l.rows[i].Input)
	for _, e := range l.elements(i, l.all) {
		if l.worth[e] == 0 {
			continue
		}
		switch l.counts[e]++; l.counts[e] {
		case 1:
			l.value += l.worth[e]
			l.loss[i] += l.worth[e]
		case 2:
			l.loss[l.owners[e]] -= l.worth[e]
			l.fragile.remove(e)
		}
		l.owners[e] ^= i
	}
}

func (l *lineup) remove(i int32) {
	at := slices.Index(l.seeds, i)
	l.seeds, l.room = slices.Delete(l.seeds, at, at+1), l.room.plus(l.rows[i].Input)
	l.value -= l.loss[i]
	l.loss[i] = 0
	for _, e := range l.elements(i, l.all) {
		if l.worth[e] == 0 {
			continue
		}
		l.owners[e] ^= i
		if l.counts[e]--; l.counts[e] == 1 {
			l.loss[l.owners[e]] += l.worth[e]
			l.fragile.add(e)
		}
	}
}

// dropIdle removes seeds that add nothing, slowest first, and updates weakest.
func (l *lineup) dropIdle() {
	for {
		idle := int32(-1)
		l.weakest = l.total
		for _, seed := range l.seeds {
			l.weakest = min(l.weakest, l.loss[seed])
			if l.loss[seed] == 0 {
				idle = max(idle, seed)
			}
		}
		if idle < 0 {
			return
		}
		l.remove(idle)
	}
}
