package minimize_test

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// A trial is a small history and a selection from it, with the rules worked out
// the slow way.
type trial struct {
	minimize.Options
	history  []index.Campaign
	x        *index.Index
	kept     []index.Candidate // distinct, and not in Beyond
	eligible []index.Candidate
}

func drawTrial(t *rapid.T, algorithm minimize.Algorithm) *trial {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	inputs := make([]index.Candidate, 2+rapid.SampledFrom([]int{8, 7, 5, 3, 1, 0}).Draw(t, "inputs"))
	for i := range inputs {
		inputs[i].Input = index.Input{ID: index.ID{byte(random.Uint32()), byte(i)}, Size: 1 + random.Int64N(9), Time: time.Duration(1 + random.IntN(9))}
	}
	// If every edge has the same number of holders, none is forced or implied.
	fewest := rapid.IntRange(1, 3).Draw(t, "fewest holders")
	spread := rapid.IntRange(1, 4).Draw(t, "spread of holders")
	for edge := range uint32(1 + random.IntN(24)) {
		for _, i := range random.Perm(len(inputs))[:min(len(inputs), fewest+random.IntN(spread))] {
			inputs[i].Edges, inputs[i].Classes = append(inputs[i].Edges, 7*edge), append(inputs[i].Classes, uint8(1+7*random.IntN(2)))
		}
	}

	// More than 20 campaigns make values inexact. The first two inputs are in
	// none of them.
	tr := &trial{history: make([]index.Campaign, rapid.SampledFrom([]int{3, 5, 1, 29}).Draw(t, "campaigns"))}
	for i := range tr.history {
		tr.history[i].Collection = random.IntN(6) == 0
	}
	for _, c := range inputs[2:] {
		for _, i := range random.Perm(len(tr.history))[:1+random.IntN(1+len(tr.history)/2)] {
			tr.history[i].Entries = append(tr.history[i].Entries, index.Entry{Candidate: c, QueueID: random.Uint32N(4), Initial: random.IntN(4) == 0})
		}
	}
	tr.x = index.Learn(tr.history)

	sometimes := func(name string, most int) int {
		if rapid.IntRange(0, 2).Draw(t, "use "+name) < 2 {
			return 0
		}
		return 1 + random.IntN(most)
	}
	some := func(name string) (list []index.Candidate) {
		for range sometimes(name, 2) {
			c := inputs[random.IntN(len(inputs))]
			if c.Ref = 99; random.IntN(4) == 0 {
				c.Edges, c.Classes = nil, nil
			}
			list = append(list, c)
		}
		return list
	}
	tr.Options = minimize.Options{
		Algorithm:   algorithm,
		N:           rapid.IntRange(0, 5).Draw(t, "n"),
		Keep:        some("keep"),
		Beyond:      some("beyond"),
		MaxSize:     int64(sometimes("max size", 24)),
		MaxTime:     time.Duration(sometimes("max time", 24)),
		MaxSeedSize: int64(sometimes("max seed size", 9)),
		Weight:      minimize.Weight(random.IntN(3)),
		Classes:     random.IntN(2) == 0,
		EdgeWeights: &minimize.EdgeWeights{Rare: []int{0, 1, 2, 100}[random.IntN(4)], Common: random.IntN(3)},
		TrimRandom:  random.IntN(2) == 0,
		RandSeed:    random.Uint64(),
		TimeLimit:   time.Hour,
	}
	for _, c := range tr.Keep {
		if !has(tr.Beyond, c.ID) && !has(tr.kept, c.ID) {
			tr.kept = append(tr.kept, c)
		}
	}
	for _, c := range candidates(tr.history) {
		if !has(tr.Keep, c.ID) && !has(tr.Beyond, c.ID) && (tr.MaxSeedSize == 0 || c.Size <= tr.MaxSeedSize) {
			tr.eligible = append(tr.eligible, c)
		}
	}
	return tr
}

func has(list []index.Candidate, id index.ID) bool {
	return slices.ContainsFunc(list, func(c index.Candidate) bool { return c.ID == id })
}

func with(list []index.Candidate, c index.Candidate) []index.Candidate {
	return append(slices.Clip(list), c)
}

func without(list []index.Candidate, i int) []index.Candidate {
	return slices.Concat(list[:i], list[i+1:])
}

// totals returns the count, size and time of the kept and chosen seeds, indexed
// by [minimize.Weight].
func (tr *trial) totals(chosen []index.Candidate) (totals [3]int64) {
	for _, c := range slices.Concat(tr.kept, chosen) {
		totals = [3]int64{totals[0] + 1, totals[1] + c.Size, totals[2] + int64(c.Time)}
	}
	return totals
}

func (tr *trial) fits(chosen []index.Candidate) bool {
	for i, limit := range []int64{int64(tr.N), tr.MaxSize, int64(tr.MaxTime)} {
		if limit > 0 && tr.totals(chosen)[i] > limit {
			return false
		}
	}
	return true
}

func (tr *trial) covered(of func(index.Candidate) []feature, chosen []index.Candidate) map[feature]int {
	return union(of, tr.Beyond, tr.kept, chosen)
}

// complete reports whether the chosen seeds cover all that eligible inputs can.
func (tr *trial) complete(of func(index.Candidate) []feature, chosen []index.Candidate) bool {
	return len(tr.covered(of, chosen)) == len(tr.covered(of, tr.eligible))
}

func (tr *trial) value(chosen []index.Candidate) (value float64) {
	covered := tr.covered(edgesOf, chosen)
	for _, e := range tr.x.Edges {
		if covered[feature{edge: e.ID}] > 0 {
			value += tr.x.Miss(e)
		}
	}
	return value
}

// least returns the least cost of any choice of eligible inputs.
func (tr *trial) least(cost func([]index.Candidate) float64) float64 {
	best := math.Inf(1)
	for bits := range 1 << len(tr.eligible) {
		var chosen []index.Candidate
		for i, c := range tr.eligible {
			if bits>>i&1 == 1 {
				chosen = append(chosen, c)
			}
		}
		best = min(best, cost(chosen))
	}
	return best
}

func provided(ok bool, cost float64) float64 {
	if !ok {
		return math.Inf(1)
	}
	return cost
}

// run selects, checks what holds for every algorithm, and returns the seeds that
// were chosen rather than kept.
func (tr *trial) run(t *rapid.T, o minimize.Options) (*minimize.Result, []index.Candidate) {
	r, err := minimize.Select(t.Context(), tr.x, o)
	must(t, err)
	other, err := minimize.Select(t.Context(), index.Learn(shuffled(tr.history, tr.RandSeed)), o)
	must(t, err)
	equal(t, "the result in another order", content(other), content(r))

	seeds := traces(r, slices.Concat(tr.kept, tr.eligible))
	chosen := seeds[len(tr.kept):]
	all := union(edgesOf, tr.Beyond, seeds)
	for i, seed := range r.Seeds {
		want := minimize.Seed{Input: seeds[i].Input, Kept: i < len(tr.kept)}
		want.Ref = seed.Ref
		for _, edge := range seeds[i].Edges {
			if tr.x.Find(edge) >= 0 && union(edgesOf, tr.Beyond, seeds[:i])[feature{edge: edge}] == 0 {
				want.NewEdges++
			}
			if tr.x.Find(edge) >= 0 && all[feature{edge: edge}] == 1 {
				want.OnlyEdges = append(want.OnlyEdges, edge)
			}
		}
		equal(t, "seed", seed, want)
		if has(seeds[:i], seed.ID) || has(tr.kept, seed.ID) != seed.Kept {
			t.Fatalf("seed %d is repeated or out of place", i)
		}
	}

	edges, rare, byFrequency := []uint32{}, 0, make([]int, max(1, tr.x.Campaigns))
	for _, e := range tr.x.Edges {
		if all[feature{edge: e.ID}] > 0 {
			edges = append(edges, e.ID)
			byFrequency[e.Frequency-1]++
			if tr.x.Rare(e) {
				rare++
			}
		}
	}
	equal(t, "covered edges", r.Covered.ToArray(), edges)
	equal(t, "rare edges", r.RareEdges, rare)
	equal(t, "edges by frequency", r.ByFrequency, byFrequency)
	equal(t, "value", r.Value, tr.value(chosen))
	equal(t, "totals", [3]int64{int64(len(r.Seeds)), r.Size, int64(r.Time)}, tr.totals(chosen))
	return r, chosen
}

// forAll checks a property of an algorithm under every kind of constraint.
func forAll(t *testing.T, algorithm minimize.Algorithm, property func(*rapid.T, *trial, *minimize.Result, []index.Candidate)) {
	t.Run(string(algorithm), rapid.MakeCheck(func(t *rapid.T) {
		for range 3 {
			tr := drawTrial(t, algorithm)
			if !tr.fits(nil) {
				_, err := minimize.Select(t.Context(), tr.x, tr.Options)
				wantOptionsError(t, err, "kept")
				continue
			}
			r, chosen := tr.run(t, tr.Options)
			if !tr.fits(chosen) {
				t.Fatalf("%v is over the limits", tr.totals(chosen))
			}
			property(t, tr, r, chosen)
		}
	}))
}

func TestMaxAgainstBruteForce(t *testing.T) {
	forAll(t, minimize.MCMMax, func(t *rapid.T, tr *trial, r *minimize.Result, chosen []index.Candidate) {
		best := -tr.least(func(c []index.Candidate) float64 { return provided(tr.fits(c), -tr.value(c)) })
		if p := r.Proof; p.Objective != r.Value || p.Bound < best-epsilon || p.Optimal != (p.Bound == p.Objective) || p.TimedOut {
			t.Fatalf("proof %+v, but the best value is %v", p, best)
		}
		if tr.MaxSize == 0 && tr.MaxTime == 0 {
			if r.Value < (1-1/math.E)*best {
				t.Fatalf("value %v is below the guarantee of a greedy choice, given %v", r.Value, best)
			}
			fewest := tr.least(func(c []index.Candidate) float64 {
				return provided(tr.fits(c) && tr.complete(edgesOf, c), float64(len(c)))
			})
			if !math.IsInf(fewest, 1) && (len(chosen) != int(fewest) || !tr.complete(edgesOf, chosen)) {
				t.Fatalf("chose %d seeds, but %v cover everything", len(chosen), fewest)
			}
		}
		for i, seed := range chosen {
			if len(r.Seeds[len(tr.kept)+i].OnlyEdges) == 0 {
				t.Fatalf("seed %d adds nothing", i)
			}
			for _, rival := range tr.eligible {
				swapped := with(without(chosen, i), rival)
				if !tr.fits(swapped) || has(chosen, rival.ID) {
					continue
				}
				interchangeable := maps.EqualFunc(tr.covered(edgesOf, swapped), tr.covered(edgesOf, chosen), func(int, int) bool { return true })
				if tr.value(swapped) > r.Value+epsilon || interchangeable && index.Faster(rival.Input, seed.Input) < 0 {
					t.Fatalf("%v would be better than seed %d", rival, i)
				}
			}
		}
		tr.checkBestFirst(t, chosen, chosen)
	})
}

// checkBestFirst fails unless each seed adds as much value as any of its rivals.
func (tr *trial) checkBestFirst(t *rapid.T, chosen, rivals []index.Candidate) {
	for i := range chosen {
		for _, rival := range rivals {
			if tr.value(with(chosen[:i], rival)) > tr.value(chosen[:i+1])+epsilon {
				t.Fatalf("%v would add more than seed %d", rival, i)
			}
		}
	}
}

// checkExact checks an algorithm that minimises a cost, and returns its
// untrimmed answer.
func (tr *trial) checkExact(t *rapid.T, r *minimize.Result, chosen []index.Candidate, cost func([]index.Candidate) float64) []index.Candidate {
	o := tr.Options
	o.N, o.MaxSize, o.MaxTime = 0, 0, 0
	whole, answer := tr.run(t, o)
	best := tr.least(cost)
	want := minimize.Proof{Objective: best, Bound: best, Optimal: true}
	equal(t, "cost", cost(answer), best)
	equal(t, "proof", *whole.Proof, want)

	if !tr.fits(answer) {
		want.Untrimmed = len(whole.Seeds)
	}
	equal(t, "proof within the limits", *r.Proof, want)
	for _, c := range chosen {
		if !has(answer, c.ID) {
			t.Fatalf("%v is not in the untrimmed answer", c)
		}
	}
	for _, c := range answer {
		if !has(chosen, c.ID) && tr.fits(with(chosen, c)) {
			t.Fatalf("%v was trimmed needlessly", c)
		}
	}
	if tr.TrimRandom || tr.MaxSize > 0 || tr.MaxTime > 0 {
		tr.checkBestFirst(t, chosen, chosen)
	} else {
		tr.checkBestFirst(t, chosen, answer)
	}
	return answer
}

func TestOptiMinAgainstBruteForce(t *testing.T) {
	forAll(t, minimize.OptiMin, func(t *rapid.T, tr *trial, r *minimize.Result, chosen []index.Candidate) {
		of := edgesOf
		if tr.Classes {
			of = pairsOf
		}
		tr.checkExact(t, r, chosen, func(c []index.Candidate) float64 {
			return provided(tr.complete(of, c), float64(tr.totals(c)[tr.Weight]))
		})
	})
}

func TestOptAgainstBruteForce(t *testing.T) {
	forAll(t, minimize.MCMOpt, func(t *rapid.T, tr *trial, r *minimize.Result, chosen []index.Candidate) {
		cost := func(c []index.Candidate) float64 {
			cost, covered := len(tr.kept)+len(c), tr.covered(edgesOf, c)
			for _, e := range tr.x.Edges {
				switch {
				case covered[feature{edge: e.ID}] > 0:
				case tr.x.Rare(e):
					cost += tr.EdgeWeights.Rare
				default:
					cost += tr.EdgeWeights.Common
				}
			}
			return float64(cost)
		}
		answer := tr.checkExact(t, r, chosen, cost)
		for i := range answer {
			if cost(without(answer, i)) <= cost(answer) {
				t.Fatalf("removing seed %d costs nothing", i)
			}
		}
	})
}

func TestCoverOfAHistoryTooLargeToSearch(t *testing.T) {
	minimize.LimitSearch(t, 8)
	forAll(t, minimize.OptiMin, func(t *rapid.T, tr *trial, _ *minimize.Result, _ []index.Candidate) {
		r, chosen := tr.run(t, minimize.Options{Algorithm: minimize.OptiMin, Keep: tr.Keep, Beyond: tr.Beyond, MaxSeedSize: tr.MaxSeedSize})
		best := tr.least(func(c []index.Candidate) float64 { return provided(tr.complete(edgesOf, c), float64(tr.totals(c)[0])) })
		if p := r.Proof; !tr.complete(edgesOf, chosen) || p.Objective != float64(len(r.Seeds)) || p.Bound > best || p.Optimal != (p.Bound == p.Objective) {
			t.Fatalf("%d seeds with proof %+v; the optimum is %v", len(r.Seeds), p, best)
		}
	})
}

func TestWalksAgainstTheirRules(t *testing.T) {
	for _, algorithm := range []minimize.Algorithm{minimize.MCMCmin, minimize.AFLCminE, minimize.AFLCmin} {
		forAll(t, algorithm, func(t *rapid.T, tr *trial, _ *minimize.Result, chosen []index.Candidate) {
			of, preferences := edgesOf, []func(a, b index.Input) int{index.Smaller, index.Faster}
			if algorithm == minimize.AFLCmin {
				of = pairsOf
			}
			holders := union(of, tr.eligible)
			key := func(f feature) []int { return []int{holders[f], int(f.edge), int(f.class)} }
			if algorithm == minimize.MCMCmin {
				slices.Reverse(preferences)
				key = func(f feature) []int {
					e := tr.x.Edges[tr.x.Find(f.edge)]
					return []int{e.Frequency, -int(e.Debut), int(e.ID)}
				}
			}

			want := []index.Candidate{}
			for _, f := range slices.SortedFunc(maps.Keys(holders), func(a, b feature) int { return slices.Compare(key(a), key(b)) }) {
				rivals := slices.DeleteFunc(slices.Clone(tr.eligible), func(c index.Candidate) bool { return !slices.Contains(of(c), f) })
				for _, better := range preferences {
					pick := slices.MinFunc(rivals, func(a, b index.Candidate) int { return better(a.Input, b.Input) })
					if tr.covered(of, want)[f] == 0 && tr.fits(with(want, pick)) {
						want = append(want, pick)
					}
				}
			}
			equal(t, "seeds", append([]index.Candidate{}, chosen...), want)
		})
	}
}

func TestRandomFillsItsLimits(t *testing.T) {
	forAll(t, minimize.Random, func(t *rapid.T, tr *trial, _ *minimize.Result, chosen []index.Candidate) {
		adds := func(earlier []index.Candidate, c index.Candidate) bool {
			if tr.N > 0 {
				earlier = nil
			}
			return tr.value(with(earlier, c)) > tr.value(earlier)
		}
		for i, c := range chosen {
			if !adds(chosen[:i], c) {
				t.Fatalf("seed %d adds nothing", i)
			}
		}
		for _, c := range tr.eligible {
			if !has(chosen, c.ID) && adds(chosen, c) && tr.fits(with(chosen, c)) {
				t.Fatalf("there was room for %v", c)
			}
		}
	})
}

func TestCurveFollowsSelect(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		algorithm := rapid.SampledFrom(minimize.Algorithms()).Draw(t, "algorithm")
		x, ns := drawTrial(t, algorithm).x, []int{3, 0, 1, 2, 100}
		curve, err := minimize.Curve(t.Context(), x, algorithm, ns)
		must(t, err)
		for i, n := range ns {
			r, err := minimize.Select(t.Context(), x, minimize.Options{Algorithm: algorithm, N: cmp.Or(n, 1)})
			must(t, err)
			want, least := r.Value*float64(min(n, 1)), 1.0
			if algorithm == minimize.MCMMax {
				least = 1 - 1/math.E
			}
			if curve[i] > want+epsilon || curve[i] < least*want {
				t.Fatalf("n = %d: the curve has %v, and Select %v", n, curve[i], want)
			}
		}
	})
}
