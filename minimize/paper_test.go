package minimize_test

import (
	"slices"
	"testing"
	"time"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// numbered returns an entry whose ID starts with its number. Lower numbers are
// smaller and faster.
func numbered(number byte, queueID uint32, edges ...uint32) index.Entry {
	in := index.Input{ID: index.ID{number}, Size: int64(number), Time: time.Duration(number)}
	return index.Entry{Candidate: index.Candidate{Input: in, Edges: edges}, QueueID: queueID}
}

func numbers(r *minimize.Result) (seeds []int) {
	for _, seed := range r.Seeds {
		seeds = append(seeds, int(seed.ID[0]))
	}
	return seeds
}

// figure3 is the history in the paper's Figure 3: three campaigns of two seeds.
func figure3() *index.Index {
	const ab, ac, bd, be, cf, cg, di, dj, ek, gh = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
	return index.Learn([]index.Campaign{
		{Entries: []index.Entry{numbered(1, 0, ab, be, ek), numbered(2, 1, ac, cf, cg, gh)}},
		{Entries: []index.Entry{numbered(3, 0, ab, ac, bd, cf), numbered(4, 1, ab, bd, di)}},
		{Entries: []index.Entry{numbered(5, 0, ab, ac, cg, gh), numbered(6, 1, ab, bd, dj)}},
	})
}

func TestFigure3(t *testing.T) {
	for _, c := range []struct {
		name      string
		options   minimize.Options
		want      []int
		objective float64
	}{
		{"the weights of section 5", minimize.Options{Algorithm: minimize.MCMOpt}, []int{1, 2, 4, 6}, 4},
		{"the stated answer", minimize.Options{Algorithm: minimize.MCMOpt, EdgeWeights: &minimize.EdgeWeights{Rare: 100}}, []int{1, 4, 6}, 3},
		{"optimin", minimize.Options{Algorithm: minimize.OptiMin}, []int{1, 2, 4, 6}, 4},
	} {
		r := mustSelect(t, figure3(), c.options)
		equal(t, c.name, slices.Sorted(slices.Values(numbers(r))), c.want)
		equal(t, c.name, *r.Proof, minimize.Proof{Objective: c.objective, Bound: c.objective, Optimal: true})
	}

	// (D,I) and (D,J) are as rare as (B,E), and have later debuts.
	equal(t, "mcm-cmin", numbers(mustSelect(t, figure3(), minimize.Options{Algorithm: minimize.MCMCmin})), []int{4, 6, 1, 2})
	equal(t, "mcm-cmin, n = 3", numbers(mustSelect(t, figure3(), minimize.Options{Algorithm: minimize.MCMCmin, N: 3})), []int{4, 6, 1})
	equal(t, "afl-cmin-e", numbers(mustSelect(t, figure3(), minimize.Options{Algorithm: minimize.AFLCminE})), []int{1, 4, 6, 2})
}
