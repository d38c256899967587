//go:build linux

package main

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// setUp builds mcmdb, two versions of the demo parser and the demo's campaigns
// in a new working folder.
func setUp(t *testing.T) {
	t.Helper()
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	t.Setenv("AFL_NO_AFFINITY", "1")
	t.Setenv("AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES", "1")
	const script = `
		go build -C "$0" -o "$PWD/" ./cmd/mcmdb
		afl-clang-fast -O1 -o new "$0/testdata/demo/parser.c"
		AFL_DONT_OPTIMIZE=1 afl-clang-fast -O0 -o old "$0/testdata/demo/parser.c"
		tar -xzf "$0/testdata/demo/campaigns.tar.gz"
		mkdir seeds
		cp demo/campaigns/run1/default/queue/*orig:* seeds`
	if out, err := exec.Command("sh", "-ec", script, root).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// runPlan runs a one-second experiment and returns its tables and the steps it took.
func runPlan(t *testing.T, plan string, flags ...string) (tables string, steps int, err error) {
	t.Helper()
	if err := os.WriteFile("plan.json", []byte(plan), 0o666); err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	err = run(t.Context(), append([]string{
		"-plan", "plan.json", "-mcmdb", "./mcmdb", "-j", "2", "-n", "10", "-t", "1s", "-trials", "1",
		"-history", "2", "-history-time", "1s", "-trial-time", "1s", "-generation-time", "1s",
	}, flags...), &stdout, &stderr)
	return stdout.String(), strings.Count(stderr.String(), "\n"), err
}

// readResults returns the numbers of results.csv, by arm and then column.
func readResults(t *testing.T) map[arm]map[string][]int {
	t.Helper()
	data, err := os.ReadFile("experiment/results.csv")
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	results := make(map[arm]map[string][]int)
	for _, row := range rows[1:] {
		a := arm(row[1])
		if results[a] == nil {
			results[a] = make(map[string][]int)
		}
		for i, cell := range row {
			if n, err := strconv.Atoi(cell); err == nil {
				results[a][rows[0][i]] = append(results[a][rows[0][i]], n)
			}
		}
	}
	return results
}

func TestEveryArmAcrossVersions(t *testing.T) {
	setUp(t)
	const plan = `[{"name": "parser", "command": ["new", "@@"], "history_command": ["old", "@@"],
		"seeds": "seeds", "history": ["demo/campaigns/run1", "demo/campaigns/run2"], "skip_loop": true}]`
	if _, _, err := runPlan(t, plan); err != nil {
		t.Fatal(err)
	}
	results := readResults(t)
	for _, a := range allArms {
		r := results[a]
		if len(r["seeds"]) != 1 {
			t.Fatalf("%s ran %d campaigns, want one trial", a, len(r["seeds"]))
		}
		seeds, carried, history := r["seeds"][0], r["seed_edges"][0], r["history_edges"][0]
		switch {
		case a == initialArm && seeds != 3,
			a == uncutArm && (seeds <= 10 || carried != history),
			a != initialArm && a != uncutArm && seeds != 10:
			t.Errorf("%s has %d seeds, with %d of %d edges", a, seeds, carried, history)
		case carried == 0 || r["edges"][0] < carried+r["new_edges"][0] || r["execs"][0] == 0:
			t.Errorf("%s: inconsistent result %v", a, r)
		}
	}
}

func TestLoopGrowsItsOwnHistoryAndResumes(t *testing.T) {
	setUp(t)
	const plan = `[{"name": "parser", "command": ["new", "@@"], "seeds": "seeds"}]`
	loop := func(wantSteps int, generations string) string {
		t.Helper()
		tables, steps, err := runPlan(t, plan, "-arms", "mcm-max", "-generations", generations)
		if err != nil || steps != wantSteps {
			t.Fatalf("took %d steps, want %d; error: %v", steps, wantSteps, err)
		}
		return tables
	}
	loop(6, "2") // two campaigns of history, their archive, a trial, two generations

	// What a kill during the third generation would leave.
	if err := os.MkdirAll("experiment/parser/mcm-max/loop-1-generation-3/in/stale", 0o777); err != nil {
		t.Fatal(err)
	}
	if first, again := loop(1, "3"), loop(0, "3"); first != again {
		t.Errorf("tables changed from:\n%s\nto:\n%s", first, again)
	}

	r := readResults(t)["mcm-max"]
	history, added := r["history_edges"], r["new_edges"]
	want := []int{history[0], history[0], history[1] + added[1], history[2] + added[2]}
	if !slices.Equal(history, want) {
		t.Errorf("the trial and generations started from %v edges, want %v", history, want)
	}

	if _, _, err := runPlan(t, plan, "-trial-time", "2s"); err == nil || !strings.Contains(err.Error(), "other settings") {
		t.Errorf("mixing budgets: got %v, want a refusal", err)
	}
}

func TestCampaignCutShortIsNotKept(t *testing.T) {
	setUp(t)
	const plan = `[{"name": "parser", "command": ["new", "@@"], "seeds": "seeds"}]`
	if err := os.WriteFile("hasty", []byte("#!/bin/sh\nexec afl-fuzz -E 100 \"$@\"\n"), 0o777); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		_, steps, err := runPlan(t, plan, "-afl-fuzz", "./hasty", "-history", "1", "-history-time", "1h")
		if steps != 1 || err == nil || !strings.Contains(err.Error(), "of 3600 seconds") {
			t.Fatalf("took %d steps and got %v; want one, which ends early", steps, err)
		}
	}
}
