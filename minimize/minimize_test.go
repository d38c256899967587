package minimize_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

func wantOptionsError(t tester, err error, text string) {
	t.Helper()
	if !errors.Is(err, minimize.ErrOptions) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want an ErrOptions that says %q", err, text)
	}
}

func TestBadOptions(t *testing.T) {
	keep := []index.Candidate{numbered(4, 0).Candidate, numbered(5, 0).Candidate}
	for text, o := range map[string]minimize.Options{
		`unknown algorithm "best"`:                      {Algorithm: "best"},
		"number of seeds cannot be negative":            {N: -1},
		"size limit cannot be negative":                 {MaxSeedSize: -1},
		"time limit cannot be negative":                 {TimeLimit: -1},
		"unknown weight 3":                              {Weight: 3},
		"edge weight cannot be negative":                {EdgeWeights: &minimize.EdgeWeights{Common: -1}},
		"2 seeds are to be kept, more than the 1 asked": {Keep: keep, N: 1},
		"kept seeds take 9 bytes, more than the 8":      {Keep: keep, MaxSize: 8},
		"kept seeds run for 9ns, longer than the 8ns":   {Keep: keep, MaxTime: 8},
		"input 000000000000 has no execution time":      {Keep: []index.Candidate{{}}, MaxTime: 8},
		"needs one hit-count class, from 1 to 8":        {Beyond: []index.Candidate{{Edges: []uint32{1}, Classes: []uint8{9}}}},
	} {
		_, err := minimize.Select(t.Context(), figure3(), o)
		wantOptionsError(t, err, text)
	}
	_, err := minimize.Curve(t.Context(), figure3(), minimize.MCMMax, []int{1, -1})
	wantOptionsError(t, err, "negative")
}

func TestUntimedInputs(t *testing.T) {
	untimed := numbered(1, 0, 7)
	untimed.Time = 0
	x := index.Learn([]index.Campaign{{Entries: []index.Entry{untimed, numbered(2, 0, 7), numbered(3, 0, 7)}}})
	for _, algorithm := range minimize.Algorithms() {
		_, err := minimize.Select(t.Context(), x, minimize.Options{Algorithm: algorithm, MaxTime: time.Second})
		wantOptionsError(t, err, "no execution time")
	}
	_, err := minimize.Select(t.Context(), x, minimize.Options{Algorithm: minimize.OptiMin, Weight: minimize.ByTime})
	wantOptionsError(t, err, "no execution time")
	equal(t, "the fastest seed", numbers(mustSelect(t, x, minimize.Options{})), []int{2})
}

func TestLimitsTooLargeToBind(t *testing.T) {
	for _, algorithm := range minimize.Algorithms() {
		o := minimize.Options{Algorithm: algorithm, N: math.MaxInt, MaxSize: math.MaxInt64, MaxTime: math.MaxInt64}
		equal(t, string(algorithm), mustSelect(t, figure3(), o).Covered.GetCardinality(), 10)
	}
}

func TestRandomIsUniform(t *testing.T) {
	const draws = 3000 // of 2 seeds from 6: each is expected 1,000 times, give or take 26
	x, counts := figure3(), make(map[int]int)
	for seed := range uint64(draws) {
		for _, number := range numbers(mustSelect(t, x, minimize.Options{Algorithm: minimize.Random, N: 2, RandSeed: seed})) {
			counts[number]++
		}
	}
	for number := 1; number <= 6; number++ {
		if counts[number] < 900 || counts[number] > 1100 {
			t.Errorf("S%d was drawn %d times", number, counts[number])
		}
	}
}

func TestTrimRandomFollowsItsSeed(t *testing.T) {
	survivors := make(map[int]bool)
	for seed := range uint64(50) {
		o := minimize.Options{Algorithm: minimize.MCMOpt, N: 1, TrimRandom: true, RandSeed: seed}
		survivors[numbers(mustSelect(t, figure3(), o))[0]] = true
	}
	equal(t, "seeds that survived", survivors, map[int]bool{1: true, 2: true, 4: true, 6: true})
}

// A spy is a source that counts its reads, and may spoil what it returns.
type spy struct {
	index.Source
	scans, reads int
	spoil        func(*index.Candidate)
	err          error // fails every read
}

func spyOn(x *index.Index, spoil func(*index.Candidate)) (*index.Index, *spy) {
	s := &spy{Source: x.Source, spoil: spoil}
	return index.New(x.Campaigns, x.Candidates, x.Edges, s), s
}

func (s *spy) Scan(ctx context.Context, detail index.Detail, visit func(index.Candidate) error) error {
	s.scans++
	return s.Source.Scan(ctx, detail, func(c index.Candidate) error {
		if s.spoil(&c); s.err != nil {
			return s.err
		}
		return visit(c)
	})
}

func (s *spy) Candidate(ref index.Ref) (index.Candidate, error) {
	s.reads++
	c, err := s.Source.Candidate(ref)
	s.spoil(&c)
	return c, errors.Join(err, s.err)
}

func TestReadsOfTheSource(t *testing.T) {
	for algorithm, want := range map[minimize.Algorithm][2]int{
		minimize.MCMCmin: {0, 3}, minimize.AFLCminE: {0, 3}, minimize.AFLCmin: {2, 0},
		minimize.MCMMax: {1, 0}, minimize.MCMOpt: {1, 0}, minimize.OptiMin: {1, 0}, minimize.Random: {1, 0},
	} {
		x, s := spyOn(figure3(), func(*index.Candidate) {})
		mustSelect(t, x, minimize.Options{Algorithm: algorithm, N: 3})
		equal(t, string(algorithm)+": scans and single reads", [2]int{s.scans, s.reads}, want)
	}
}

func TestFaultySource(t *testing.T) {
	for _, algorithm := range minimize.Algorithms() {
		x, s := spyOn(figure3(), func(c *index.Candidate) {
			c.Edges, c.Classes = slices.Concat(c.Edges, []uint32{999}), slices.Concat(c.Classes, []uint8{1})
		})
		_, err := minimize.Select(t.Context(), x, minimize.Options{Algorithm: algorithm})
		if err == nil || !strings.Contains(err.Error(), "does not agree with the edge index") || errors.Is(err, minimize.ErrOptions) {
			t.Errorf("%s: got error %v from an unknown edge", algorithm, err)
		}
		s.err = errors.New("unreadable")
		if _, err := minimize.Select(t.Context(), x, minimize.Options{Algorithm: algorithm}); !errors.Is(err, s.err) {
			t.Errorf("%s: got error %v from a failed read", algorithm, err)
		}
	}
}

func TestCancelledWhileReading(t *testing.T) {
	for _, algorithm := range minimize.Algorithms() {
		ctx, cancel := context.WithCancel(t.Context())
		x, _ := spyOn(figure3(), func(*index.Candidate) { cancel() })
		if _, err := minimize.Select(ctx, x, minimize.Options{Algorithm: algorithm}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got error %v", algorithm, err)
		}
	}
}

// hardHistory has an input for each of the 81 points of a four-dimensional space
// over three values, and an edge for each line. Its smallest cover is known to
// have 61 inputs, and proving that takes far longer than a test.
func hardHistory() *index.Index {
	var entries []index.Entry
	for point := range byte(81) {
		entries = append(entries, numbered(point+1, 0))
	}
	var line uint32
	for a := range entries {
		for b := range a {
			c := 0
			for unit := 1; unit < len(entries); unit *= 3 {
				c += (6 - a/unit%3 - b/unit%3) % 3 * unit
			}
			if c < b {
				for _, point := range []int{a, b, c} {
					entries[point].Edges = append(entries[point].Edges, line)
				}
				line++
			}
		}
	}
	return index.Learn([]index.Campaign{{Entries: entries}})
}

func TestTooHardToFinish(t *testing.T) {
	x := hardHistory()
	for _, algorithm := range []minimize.Algorithm{minimize.OptiMin, minimize.MCMOpt} {
		for _, limit := range []time.Duration{1, 200 * time.Millisecond} {
			r := mustSelect(t, x, minimize.Options{Algorithm: algorithm, TimeLimit: limit})
			equal(t, "edges", r.Covered.GetCardinality(), 1080)
			if p := r.Proof; p.Optimal || !p.TimedOut || p.Objective != float64(len(r.Seeds)) || p.Bound > 61 {
				t.Errorf("%s in %v: %d seeds with proof %+v", algorithm, limit, len(r.Seeds), p)
			}
		}
	}
}

func TestCancelledWhileSearching(t *testing.T) {
	for _, algorithm := range []minimize.Algorithm{minimize.OptiMin, minimize.MCMOpt, minimize.MCMMax} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := minimize.Select(ctx, hardHistory(), minimize.Options{Algorithm: algorithm, TimeLimit: time.Hour})
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got error %v", algorithm, err)
		}
	}
}

// In a history of this size, rare edges are stored apart from common ones and
// the bound has to find its pool among the inputs.
func TestGeneratedHistory(t *testing.T) {
	x := generate(t, shape{inputs: 3000, campaigns: 30, edges: 4000, perInput: 100})
	best := mustSelect(t, x, minimize.Options{N: 30})
	for _, algorithm := range minimize.Algorithms() {
		if r := mustSelect(t, x, minimize.Options{Algorithm: algorithm, N: 30}); r.Value > best.Value {
			t.Errorf("%s reaches %v, and mcm-max only %v", algorithm, r.Value, best.Value)
		}
	}
	if best.Proof.Bound > 1.03*best.Value {
		t.Errorf("the proof is loose: %+v", best.Proof)
	}
}
