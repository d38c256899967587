package minimize_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// expected holds the answers for one recorded data set, computed without mcmdb.
type expected struct {
	Inputs           int      `json:"inputs"`
	Edges            int      `json:"edges"`
	EdgesByFrequency []int    `json:"edges_by_frequency"`
	MinCoverSeeds    int      `json:"min_cover_seeds"`
	MinCoverBytes    int      `json:"min_cover_bytes"`
	MinRareCover     int      `json:"min_rare_cover_seeds"`
	AFLCminESeeds    int      `json:"afl_cmin_e_seeds"`
	MCMCminSeeds     int      `json:"mcm_cmin_seeds"`
	MCMCminFirst100  []string `json:"mcm_cmin_first_100"`
	AtN              map[int]struct {
		AFLCminE   expectedCorpus `json:"afl-cmin-e"`
		MCMCmin    expectedCorpus `json:"mcm-cmin"`
		ValueBound float64        `json:"value_bound"`
		MCMMax     expectedCorpus `json:"mcm-max"`
	} `json:"at_n"`
}

type expectedCorpus struct {
	EdgesByFrequency []int   `json:"edges_by_frequency"`
	Value            float64 `json:"value"`
}

func dataSets(tb testing.TB) (names []string, answers map[string]expected) {
	tb.Helper()
	dir := os.Getenv("MCMDB_DATA")
	if dir == "" {
		tb.Skip("MCMDB_DATA is not set")
	}
	must(tb, json.Unmarshal(readFile(tb, dir, "expected.json"), &answers))
	return slices.Sorted(maps.Keys(answers)), answers
}

func readFile(tb testing.TB, path ...string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(tb, err)
	return data
}

// readHistory unpacks a data set and reads its recorded traces and times.
func readHistory(tb testing.TB, name string) []index.Campaign {
	tb.Helper()
	dir := tb.TempDir()
	if out, err := exec.Command("tar", "-xJf", filepath.Join(os.Getenv("MCMDB_DATA"), name+".tar.xz"), "-C", dir).CombinedOutput(); err != nil {
		tb.Fatalf("tar: %v: %s", err, out)
	}
	dir = filepath.Join(dir, name)
	runs, err := os.ReadDir(filepath.Join(dir, "traces"))
	must(tb, err)

	history := make([]index.Campaign, len(runs))
	fastest := make(map[index.ID]index.Candidate)
	for i, run := range runs {
		rows, err := csv.NewReader(strings.NewReader(string(readFile(tb, dir, "times", run.Name()+".csv")))).ReadAll()
		must(tb, err)
		for _, row := range rows[1:] {
			data := readFile(tb, dir, "campaigns", run.Name(), "default", "queue", row[0])
			e := index.Entry{Initial: strings.Contains(row[0], "orig:")}
			_, err := fmt.Sscanf(row[0], "id:%d", &e.QueueID)
			must(tb, err)
			e.Input = index.Input{ID: index.Sum(data), Size: int64(len(data)), Time: time.Duration(number(tb, row[1])) * time.Microsecond}
			for line := range strings.FieldsSeq(string(readFile(tb, dir, "traces", run.Name(), row[0]))) {
				edge, count, _ := strings.Cut(line, ":")
				class, _ := slices.BinarySearch([]int{0, 1, 2, 3, 7, 15, 31, 127}, number(tb, count))
				e.Edges, e.Classes = append(e.Edges, uint32(number(tb, edge))), append(e.Classes, uint8(class))
			}
			if other, ok := fastest[e.ID]; !ok || e.Time < other.Time {
				fastest[e.ID] = e.Candidate
			}
			history[i].Entries = append(history[i].Entries, e)
		}
	}
	// Of two traces of one input, an archive keeps the faster.
	for _, campaign := range history {
		for i, e := range campaign.Entries {
			campaign.Entries[i].Candidate = fastest[e.ID]
		}
	}
	return history
}

func number(tb testing.TB, text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		tb.Fatal(err)
	}
	return n
}

func TestDataSets(t *testing.T) {
	names, answers := dataSets(t)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			history, want := readHistory(t, name), answers[name]
			x := index.Learn(history)
			equal(t, "inputs", x.Candidates, want.Inputs)
			equal(t, "edges", len(x.Edges), want.Edges)
			equal(t, "edges by frequency", x.ByFrequency(), want.EdgesByFrequency)

			t.Run("all", func(t *testing.T) { testFullCorpora(t, x, want) })
			t.Run("n", func(t *testing.T) { testLimitedCorpora(t, x, want) })
			t.Run("classes", func(t *testing.T) { testClasses(t, history, x) })
			t.Run("order", func(t *testing.T) {
				others := []*index.Index{index.Learn(shuffled(history, rand.Uint64())), index.Learn(shuffled(history, 1))}
				for _, algorithm := range minimize.Algorithms() {
					o := minimize.Options{Algorithm: algorithm, N: 100, TimeLimit: time.Hour}
					first := content(mustSelect(t, x, o))
					for _, other := range others {
						equal(t, string(algorithm)+" in another order", content(mustSelect(t, other, o)), first)
					}
				}
			})
		})
	}
}

func testFullCorpora(t *testing.T, x *index.Index, want expected) {
	for _, c := range []struct {
		options   minimize.Options
		seeds     int // or 0 if it is not fixed
		objective int // or 0
	}{
		{minimize.Options{}, want.MinCoverSeeds, 0},
		{minimize.Options{N: want.MinCoverSeeds}, want.MinCoverSeeds, 0},
		{minimize.Options{N: 2 * want.MinCoverSeeds}, want.MinCoverSeeds, 0},
		{minimize.Options{MaxSize: int64(want.MinCoverBytes)}, 0, 0},
		{minimize.Options{Algorithm: minimize.MCMCmin}, want.MCMCminSeeds, 0},
		{minimize.Options{Algorithm: minimize.AFLCminE}, want.AFLCminESeeds, 0},
		{minimize.Options{Algorithm: minimize.AFLCmin}, 0, 0},
		{minimize.Options{Algorithm: minimize.Random}, 0, 0},
		{minimize.Options{Algorithm: minimize.OptiMin}, want.MinCoverSeeds, want.MinCoverSeeds},
		{minimize.Options{Algorithm: minimize.OptiMin, Weight: minimize.BySize}, 0, want.MinCoverBytes},
		{minimize.Options{Algorithm: minimize.OptiMin, Weight: minimize.ByTime}, 0, 0},
		{minimize.Options{Algorithm: minimize.MCMOpt}, 0, want.MinCoverSeeds},
		{minimize.Options{Algorithm: minimize.MCMOpt, EdgeWeights: &minimize.EdgeWeights{Rare: 100}}, want.MinRareCover, want.MinRareCover},
	} {
		c.options.TimeLimit = time.Hour
		r := mustSelect(t, x, c.options)
		if c.seeds != 0 && len(r.Seeds) != c.seeds {
			t.Errorf("%+v: %d seeds, want %d", c.options, len(r.Seeds), c.seeds)
		}
		if c.objective != 0 && r.Proof.Objective != float64(c.objective) || r.Proof != nil && !r.Proof.Optimal {
			t.Errorf("%+v: proof %+v, want a proven %d", c.options, r.Proof, c.objective)
		}
		if covered := int(r.Covered.GetCardinality()); r.Algorithm != minimize.MCMOpt && covered != want.Edges {
			t.Errorf("%+v: covers %d edges of %d", c.options, covered, want.Edges)
		}
	}
}

func testLimitedCorpora(t *testing.T, x *index.Index, want expected) {
	var first []string
	for _, seed := range mustSelect(t, x, minimize.Options{Algorithm: minimize.MCMCmin, N: 100}).Seeds {
		first = append(first, seed.ID.String()[:16])
	}
	equal(t, "first 100 of mcm-cmin", first, want.MCMCminFirst100)

	const rounding = 0.005 // the expected values have two decimals
	for n, at := range want.AtN {
		for algorithm, corpus := range map[minimize.Algorithm]expectedCorpus{minimize.MCMCmin: at.MCMCmin, minimize.AFLCminE: at.AFLCminE} {
			r := mustSelect(t, x, minimize.Options{Algorithm: algorithm, N: n})
			if !slices.Equal(r.ByFrequency, corpus.EdgesByFrequency) || math.Abs(r.Value-corpus.Value) > rounding {
				t.Errorf("%s, n = %d: edges %v and value %v, want %+v", algorithm, n, r.ByFrequency, r.Value, corpus)
			}
		}
		r := mustSelect(t, x, minimize.Options{N: n})
		t.Logf("mcm-max, n = %d: value %.2f, bound %.2f, reference bound %.2f", n, r.Value, r.Proof.Bound, at.ValueBound)
		if len(r.Seeds) != n || r.Value < 0.995*at.ValueBound || r.Value > at.ValueBound+rounding {
			t.Errorf("mcm-max, n = %d: %d seeds of value %v, against a bound of %v", n, len(r.Seeds), r.Value, at.ValueBound)
		}
		if bound := r.Proof.Bound; bound < max(r.Value, at.MCMMax.Value-rounding) || bound > 1.01*at.ValueBound {
			t.Errorf("mcm-max, n = %d: bound %v, want from %v to 1%% above %v", n, bound, at.MCMMax.Value, at.ValueBound)
		}
	}

	ns := []int{1, 5, 20, 100, 200, 400}
	curve, err := minimize.Curve(t.Context(), x, minimize.MCMMax, ns)
	must(t, err)
	for i, n := range ns {
		r := mustSelect(t, x, minimize.Options{N: n})
		t.Logf("n = %d: curve %.2f, value %.2f, bound %.2f", n, curve[i], r.Value, r.Proof.Bound)
		if curve[i] > r.Value+epsilon || curve[i] < 0.98*r.Value {
			t.Errorf("n = %d: the curve has %v where Select reaches %v", n, curve[i], r.Value)
		}
	}
}

// testClasses checks what "mcmdb cmin" promises: every pair, in fewer files than
// afl-cmin, and nothing more to drop from its own output.
func testClasses(t *testing.T, history []index.Campaign, x *index.Index) {
	o := minimize.Options{Algorithm: minimize.OptiMin, Classes: true, TimeLimit: time.Hour}
	r, greedy := mustSelect(t, x, o), mustSelect(t, x, minimize.Options{Algorithm: minimize.AFLCmin})
	t.Logf("pairs: optimin %d seeds, afl-cmin %d", len(r.Seeds), len(greedy.Seeds))
	if !r.Proof.Optimal || len(r.Seeds) >= len(greedy.Seeds) {
		t.Errorf("%d seeds with proof %+v; afl-cmin has %d", len(r.Seeds), r.Proof, len(greedy.Seeds))
	}
	all := candidates(history)
	equal(t, "pairs of optimin", len(union(pairsOf, traces(r, all))), len(union(pairsOf, all)))
	equal(t, "pairs of afl-cmin", len(union(pairsOf, traces(greedy, all))), len(union(pairsOf, all)))
	equal(t, "seeds after a second run", len(mustSelect(t, index.Learn(oneCampaign(traces(r, all))), o).Seeds), len(r.Seeds))
}

func BenchmarkDataSets(b *testing.B) {
	names, _ := dataSets(b)
	for _, name := range names {
		b.Run(name, func(b *testing.B) { benchmarkAlgorithms(b, index.Learn(readHistory(b, name))) })
	}
}
