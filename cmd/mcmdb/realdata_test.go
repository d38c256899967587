package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// statsJSON and selectJSON hold the keys that scripts may rely on.
type statsJSON struct {
	Targets []struct {
		Name          string
		Inputs, Edges int
		ByFrequency   []int `json:"edges_by_frequency"`
		Campaigns     []struct {
			Name                           string
			Entries, Edges, Crashes, Hangs int
			Unique                         int `json:"unique_edges"`
		}
	}
}

type selectJSON struct {
	Seeds            []struct{ SHA256 string }
	Covered          int `json:"edges_covered"`
	Total            int `json:"edges_total"`
	Value, Objective float64
	Optimal          bool
}

// A dataSet is five real campaigns, with answers computed without mcmdb.
type dataSet struct {
	Entries       map[string]int
	Inputs, Edges int
	ByFrequency   []int          `json:"edges_by_frequency"`
	Unique        map[string]int `json:"unique_edges"`
	CoverSeeds    int            `json:"min_cover_seeds"`
	CoverBytes    int            `json:"min_cover_bytes"`
	RareCover     int            `json:"min_rare_cover_seeds"`
	AFLCminE      int            `json:"afl_cmin_e_seeds"`
	MCMCmin       int            `json:"mcm_cmin_seeds"`
	First100      []string       `json:"mcm_cmin_first_100"`

	name, arguments string
}

// eachDataSet runs a test in the unpacked folder of each of the named sets, or of
// all. It skips unless MCMDB_DATA says where they are.
func eachDataSet(t *testing.T, test func(shell, dataSet), names ...string) {
	dir := os.Getenv("MCMDB_DATA")
	if dir == "" {
		t.Skip("MCMDB_DATA is not set")
	}
	var sets map[string]dataSet
	expected, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	if err != nil || json.Unmarshal(expected, &sets) != nil {
		t.Fatalf("cannot read expected.json: %v", err)
	}
	if names == nil {
		names = []string{"tcpdump", "readelf", "cxxfilt", "xmlread"}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh, set := newShell(t), sets[name]
			set.name, set.arguments = name, map[string]string{"tcpdump": "-ee -vv -nnr @@", "readelf": "-a @@"}[name]
			sh.run(fmt.Sprintf(`tar -xJf "$MCMDB_DATA/%s.tar.xz" --strip-components=1`, name))
			test(sh, set)
		})
	}
}

// realProgram copies in a program of the data sets. It skips unless
// MCMDB_PROGRAMS says where they are.
func (sh shell) realProgram(name string) {
	if os.Getenv("MCMDB_PROGRAMS") == "" {
		sh.t.Skip("MCMDB_PROGRAMS is not set")
	}
	sh.run(`cp "$MCMDB_PROGRAMS/` + name + `" .`)
}

// replay returns the edges that afl-showmap sees a folder's files cover.
func (sh shell) replay(dir, program string) map[string]bool {
	sh.t.Helper()
	edges := make(map[string]bool)
	for edge := range strings.FieldsSeq(sh.run("afl-showmap -q -e -C -t 5000 -i " + dir + " -o replayed -- " + program + " >&2; cut -d: -f1 replayed")) {
		edges[edge] = true
	}
	delete(edges, "000000") // no edge
	return edges
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestRecordedDataSetsInAnyOrder(t *testing.T) {
	eachDataSet(t, func(sh shell, want dataSet) {
		t := sh.t
		for _, order := range []string{"1 2 3 4 5", "4 2 5 3 1"} {
			sh.run("rm -f mcm.db; for n in " + order + "; do mcmdb ingest campaigns/run$n --traces traces --times times --target t --build b; done")
			stats := runJSON[statsJSON](sh, "mcmdb stats --json").Targets[0]
			expect(t, "inputs and edges", []int{stats.Inputs, stats.Edges, len(stats.Campaigns)}, []int{want.Inputs, want.Edges, 5})
			expect(t, "edges by frequency", stats.ByFrequency, want.ByFrequency)
			for _, c := range stats.Campaigns {
				expect(t, c.Name, []int{c.Entries, c.Unique}, []int{want.Entries[c.Name], want.Unique[c.Name]})
			}
			seeds := runJSON[selectJSON](sh, "mcmdb select --json --all --algo mcm-cmin").Seeds
			expect(t, "mcm-cmin seeds", len(seeds), want.MCMCmin)
			for i, prefix := range want.First100 {
				expect(t, fmt.Sprint("mcm-cmin seed ", i), seeds[i].SHA256[:len(prefix)], prefix)
			}
			expect(t, "afl-cmin-e seeds", len(runJSON[selectJSON](sh, "mcmdb select --json --all --algo afl-cmin-e").Seeds), want.AFLCminE)
		}
		sh.run("mcmdb compact && mcmdb check")
		for flags, optimum := range map[string]int{"optimin": want.CoverSeeds, "optimin --weight size": want.CoverBytes, "mcm-opt --common-weight 0": want.RareCover} {
			got := runJSON[selectJSON](sh, "mcmdb select --json --all --algo "+flags)
			expect(t, flags, fmt.Sprint(got.Objective, got.Optimal), fmt.Sprint(optimum, true))
		}
	})
}

func TestMainJobOnRealPrograms(t *testing.T) {
	eachDataSet(t, func(sh shell, want dataSet) {
		sh.realProgram(want.name)
		t, program := sh.t, "./"+want.name+" "+want.arguments
		first := runJSON[work](sh, "mcmdb ingest --json campaigns/run* -- "+program)
		again := runJSON[work](sh, "cp mcm.db before.db && mcmdb ingest --json campaigns/run* -- "+program+" && cmp mcm.db before.db")
		expect(t, "measured and reused", []int{first.Measured, first.Reused, again.Measured, again.Reused}, []int{want.Inputs, 0, 0, want.Inputs})

		all := runJSON[selectJSON](sh, fmt.Sprintf("mv %[1]s away && mcmdb select -n 100 -o in >&2 && mcmdb select --all --json -o all && mv away %[1]s", want.name))
		if stable := want.name != "xmlread"; stable {
			expect(t, "edges", []int{all.Total, all.Covered, len(sh.replay("all", program))}, []int{want.Edges, want.Edges, want.Edges})
		} else if len(first.Unstable) == 0 {
			t.Error("no edge is reported as unstable")
		}
		sh.run("afl-fuzz -i in -o out -t 1000 -E 3000 -- " + program + " && mcmdb ingest out -- " + program + " && mcmdb check")
		expect(t, "campaigns", len(runJSON[statsJSON](sh, "mcmdb stats --json").Targets[0].Campaigns), 6)
	})
}

func TestCminAgainstAFLCmin(t *testing.T) {
	eachDataSet(t, func(sh shell, want dataSet) {
		sh.realProgram(want.name)
		t, program := sh.t, "./"+want.name+" "+want.arguments
		sh.run(`mkdir in; for n in 1 2 3 4 5; do (cd campaigns/run$n/default/queue; find . -maxdepth 1 -type f -print0 | tar -c --null -T - --transform "s/id:/$n-/") | tar -xC in; done`)
		sh.run("AFL_ALLOW_TMP=1 afl-cmin -e -i in -o theirs -- " + program)
		ours := runJSON[struct {
			work
			selectJSON
		}](sh, "mcmdb cmin -e --json -i in -o ours -- "+program)
		if theirs, _ := strconv.Atoi(sh.run("ls theirs | wc -l")); len(ours.Seeds) >= theirs {
			t.Errorf("cmin keeps %d files, and afl-cmin %d", len(ours.Seeds), theirs)
		}
		if stable := len(ours.Unstable) == 0; stable {
			expect(t, "files and edges", []int{len(ours.Seeds), len(sh.replay("ours", program))}, []int{want.CoverSeeds, want.Edges})
			sh.run("mcmdb cmin -e -i ours -o again -- " + program + " && diff -r ours again")
			return
		}
		whole, kept := sh.replay("in", program), sh.replay("ours", program)
		for _, edge := range ours.Unstable {
			delete(whole, fmt.Sprintf("%06d", edge))
		}
		requireAllBut(t, len(whole)/200, whole, kept)
	})
}

// requireAllBut allows for a few edges of an unstable program that show so
// seldom that no run of ours saw them.
func requireAllBut(t *testing.T, allowed int, whole, kept map[string]bool) {
	t.Helper()
	var lost []string
	for edge := range whole {
		if !kept[edge] {
			lost = append(lost, edge)
		}
	}
	if t.Logf("%d of %d edges are lost", len(lost), len(whole)); len(lost) > allowed || len(whole) == 0 {
		t.Errorf("lost %v", lost)
	}
}

func TestLibFuzzerCampaigns(t *testing.T) {
	eachDataSet(t, func(sh shell, _ dataSet) {
		sh.realProgram("xmlread-libfuzzer")
		sh.run(`mkdir seeds a b; cp campaigns/run1/default/queue/*orig:* seeds/
			./xmlread-libfuzzer -seed=1 -runs=20000 a seeds; ./xmlread-libfuzzer -seed=2 -runs=20000 b seeds`)
		ingested := runJSON[work](sh, "mcmdb ingest --json a b -- ./xmlread-libfuzzer")
		expect(sh.t, "campaigns", len(runJSON[statsJSON](sh, "mcmdb stats --json").Targets[0].Campaigns), 2)
		sh.run("mcmdb select --all --names sha1 -o all")

		coverage := func(dirs string) int {
			n, _ := strconv.Atoi(regexp.MustCompile(`INITED cov: (\d+)`).FindStringSubmatch(sh.run("./xmlread-libfuzzer -runs=0 " + dirs + " 2>&1"))[1])
			return n
		}
		whole, kept := coverage("a b"), coverage("all")
		if sh.t.Logf("%d of %d edges, %d unstable", kept, whole, len(ingested.Unstable)); kept < whole-len(ingested.Unstable) || whole == 0 {
			sh.t.Error("the corpus loses stable edges")
		}
	}, "xmlread")
}

func TestHistoryOutlivesItsBuild(t *testing.T) {
	t.Parallel()
	sh := newShell(t).demo()
	sh.program("parser-O0")
	sh.run(ingestLive + " && mkdir whole && mcmdb select --algo random -n 100000 -o whole")
	want := sh.replay("whole", "./parser-O0 @@")
	if reflect.DeepEqual(want, sh.replay("whole", "./parser @@")) {
		t.Fatal("the builds have the same edges")
	}

	quick := runJSON[work](sh, "mcmdb measure --quick --json -- ./parser-O0 @@ && mcmdb select --all -o quick >&2")
	rest := runJSON[work](sh, "mcmdb measure --json -- ./parser-O0 @@ && mcmdb select --all -o full >&2")
	expect(t, "edges after measure", sh.replay("full", "./parser-O0 @@"), want)
	if rest.Reused != quick.Measured || rest.Measured == 0 {
		t.Errorf("quick measured %d; the rest reused %d and measured %d", quick.Measured, rest.Reused, rest.Measured)
	}
	// Edges that the old build did not tell apart may have no key entry.
	requireAllBut(t, len(want)/20, want, sh.replay("quick", "./parser-O0 @@"))
}
