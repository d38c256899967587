package report

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/rivo/uniseg"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

var hostileNames = []string{
	`</title></svg><script>document.title="ran"</script><img src=x onerror=alert(1)>`, `"><b>bold</b>&amp;{{.}}`,
	"\x1b]0;title\a\x1b[2J", "two\nlines\ttab", "\u202egnp.exe", "\xff\xfe", "../../etc/passwd", "%s%d", "",
	strings.Repeat("long", 100), strings.Repeat("界", 100), strings.Repeat("👩‍👩‍👧 ", 40),
}

// invent returns a random history, whose members have the names in turn.
func invent(seed uint64, campaigns, collections int, names ...string) (*Target, *index.Index) {
	r := rand.New(rand.NewPCG(seed, 0))
	t := &Target{Name: names[0], Build: Hash{1}, BuildLabel: names[len(names)-1]}
	for _, name := range names {
		t.Builds = append(t.Builds, Build{ID: t.Build, Command: []string{name, name}})
	}
	var history []index.Campaign
	for i := range campaigns + collections {
		c := index.Campaign{Collection: i >= campaigns}
		m := Member{Name: names[i%len(names)], ID: Hash(index.Sum(fmt.Append(nil, i))), Entries: 3, Counted: !c.Collection, Covered: roaring.New()}
		for j := range m.Entries {
			edges := roaring.BitmapOf(0)
			for range 8 {
				edges.Add(uint32(20 * r.ExpFloat64()))
			}
			in := index.Input{ID: index.Sum(fmt.Append(nil, i, j)), Size: 1 + r.Int64N(999), Time: time.Duration(1+r.IntN(999)) * time.Microsecond}
			c.Entries = append(c.Entries, index.Entry{Candidate: index.Candidate{Input: in, Edges: edges.ToArray()}, QueueID: uint32(j)})
			m.Covered.Or(edges)
		}
		if history, t.Inputs = append(history, c), t.Inputs+m.Entries; c.Collection {
			t.Collections = append(t.Collections, m)
		} else {
			t.Campaigns = append(t.Campaigns, m)
		}
	}
	x := index.Learn(history)
	t.Count(x)
	return t, x
}

func TestCountAgainstBruteForce(t *testing.T) {
	for seed := range uint64(60) {
		target, _ := invent(seed, int(seed%5), 1+int(seed%3), "m")
		members, foundOnce := slices.Concat(target.Campaigns, target.Collections), 0
		for i, m := range members {
			var unique, fresh int
			for _, edge := range m.Covered.ToArray() {
				covers := func(other Member) bool { return other.ID != m.ID && other.Covered.Contains(edge) }
				if !slices.ContainsFunc(members[:i], covers) {
					fresh++
				}
				if !slices.ContainsFunc(target.Campaigns, covers) && (m.Counted || !slices.ContainsFunc(target.Collections, covers)) {
					unique++
				}
			}
			if m.UniqueEdges != unique || m.NewEdges != fresh {
				t.Fatalf("seed %d: member %d has %d unique and %d new edges, want %d and %d", seed, i, m.UniqueEdges, m.NewEdges, unique, fresh)
			}
			if m.Counted {
				foundOnce += unique
			}
		}
		if want := float64(foundOnce) / float64(max(len(target.Campaigns), 1)); target.Expected != want {
			t.Fatalf("seed %d: %v new edges are expected, want %v", seed, target.Expected, want)
		}
	}
}

func TestBandsPartitionTheFrequencies(t *testing.T) {
	for k := 1; k < 3000; k += 1 + k/20 {
		for _, limit := range []int{3, 6, histogramBands} {
			all, next := bands(slices.Repeat([]int{2}, k), limit), 1
			for _, b := range all {
				if b.low != next || b.edges != 2*(b.high-b.low+1) {
					t.Fatalf("%d frequencies give %+v", k, all)
				}
				next = b.high + 1
			}
			if next != k+1 || len(all) > limit || k <= limit && len(all) != k || all[0].high != 1 || all[len(all)-1].low != k {
				t.Fatalf("%d frequencies in %d bands give %+v", k, limit, all)
			}
		}
	}
}

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{percent(99_999, 100_000), "99.9%"}, {percent(7, 7), "100%"}, {percent(0, 7), "0.0%"},
		{decimal(1999.96), "2,000.0"}, {decimal(0.04), "0.0"}, {keptAndLost(3, 4), "3 of 4 (75.0%), 1 lost"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestProofs(t *testing.T) {
	for want, c := range map[string]Corpus{
		"optimal: no corpus within these limits is worth more":            {Algorithm: minimize.MCMMax, Proof: &Proof{Optimal: true}},
		"no corpus within these limits is worth more than 200.6 (+0.26%)": {Algorithm: minimize.MCMMax, Proof: &Proof{Objective: 200, Bound: 200.51}},
		"optimal before trimming from 30 seeds: no answer costs under 41": {Algorithm: minimize.MCMOpt, Proof: &Proof{Objective: 41, Bound: 41, Optimal: true, Untrimmed: 30}},
		"optimal: no cover runs in under 2ms": {
			Algorithm: minimize.OptiMin, Proof: &Proof{Objective: 2e6, Bound: 2e6, Optimal: true}, options: minimize.Options{Weight: minimize.ByTime},
		},
		"unproven: this cover has 12 seeds, and no cover has under 9 seeds; --time-limit ended the search": {
			Algorithm: minimize.OptiMin, Proof: &Proof{Objective: 12, Bound: 9, TimedOut: true},
		},
	} {
		if got := c.proof(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// checkText returns the lines of a result, which must be harmless and fit.
func checkText(t *testing.T, result interface{ WriteText(io.Writer) }) []string {
	t.Helper()
	var b strings.Builder
	result.WriteText(&b)
	lines := strings.Split(b.String(), "\n")
	for _, line := range lines {
		if uniseg.StringWidth(line) > lineWidth || text.Printable(line) != line {
			t.Fatalf("%T has the line %q", result, line)
		}
	}
	return lines
}

func FuzzTextFitsAndIsHarmless(f *testing.F) {
	for _, name := range hostileNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		target, x := invent(1, 3, 1, name)
		huge := &target.Campaigns[0]
		huge.Entries, huge.Edges, huge.UniqueEdges, huge.Crashes, huge.Hangs, huge.Untraced = 1e7, 1e6, 1e6, 1e6, 1e6, 1
		checkText(t, Stats{Targets: []*Target{target}})
		checkText(t, Stats{Targets: []*Target{target, target}})
		checkText(t, &Page{File: name, Target: target})

		scope, o := Scope{Target: name, BuildLabel: name}, minimize.Options{Algorithm: minimize.MCMCmin, N: 2}
		r, err := minimize.Select(t.Context(), x, o)
		if err != nil {
			t.Fatal(err)
		}
		selection := NewSelection(scope, x, o, r)
		selection.Seeds[0].Campaign, selection.Seeds[0].Source = name, name
		checkText(t, selection)
		selection.Folder = name
		checkText(t, selection)

		origins := slices.Repeat([]Origin{{Campaign: name, Instance: name, Name: name}}, 2)
		seed, edge := NewSeedStory(x, r, index.Candidate{Edges: []uint32{0}}), NewEdgeStory(x, r, x.Edges[0])
		seed.Outcome, seed.Origins, edge.FoundBy = Normal, origins, origins
		checkText(t, &Explanation{Scope: scope, Folder: name, Seed: seed})
		checkText(t, &Explanation{Scope: scope, Folder: name, Edge: edge})
	})
}

func TestTextOfAThousandCampaigns(t *testing.T) {
	target, x := invent(1, 1000, 0, "out")
	if lines := checkText(t, Stats{Targets: []*Target{target}}); len(lines) > 50 || !slices.Contains(lines, "... 980 more; --all lists them") {
		t.Errorf("stats prints:\n%s", strings.Join(lines, "\n"))
	}
	if lines := checkText(t, Stats{Targets: []*Target{target}, Unabridged: true}); len(lines) < 1000 {
		t.Errorf("stats --all prints %d lines", len(lines))
	}
	comparison, err := Compare(t.Context(), Scope{}, x, minimize.Options{N: 5}, minimize.Algorithms())
	if err != nil {
		t.Fatal(err)
	}
	if lines := strings.Join(checkText(t, comparison), "\n"); strings.Contains(lines, ellipsis) {
		t.Errorf("compare cuts something short:\n%s", lines)
	}
}
