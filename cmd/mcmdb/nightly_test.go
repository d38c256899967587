//go:build linux

package main

import "testing"

func TestNightlyScript(t *testing.T) {
	sh := newShell(t).demo()
	sh.run(`mkdir seeds && cp campaigns/run1/default/queue/*orig:* seeds`)
	const night = `FUZZ_SECONDS=2 CORPUS_SIZE=10 "$REPO/docs/ci/nightly.sh" kept/mcm.db seeds tonight -- ./parser @@`
	type stats struct {
		Targets []struct{ Campaigns []struct{ Edges int } }
	}

	// The first night finds no archive, and the third a rebuilt program.
	for i, tonight := range []struct{ prepare, seeds string }{
		{`test ! -e kept`, "3"},
		{`rm -r tonight`, "10"},
		{`rm -r tonight; AFL_DONT_OPTIMIZE=1 afl-clang-fast -O0 -o parser "$REPO/testdata/demo/parser.c"`, "10"},
	} {
		sh.run(tonight.prepare)
		// Selection must use tonight's build, not the last one archived.
		if builds := sh.run(night + ` | grep -o ', build [0-9a-f]*' | sort -u | wc -l`); builds != "1" {
			t.Errorf("night %d worked on %s builds, want 1", i+1, builds)
		}
		if got := sh.run(`ls tonight/in | wc -l`); got != tonight.seeds {
			t.Errorf("night %d fuzzed from %s seeds, want %s", i+1, got, tonight.seeds)
		}
		kept := runJSON[stats](sh, `mcmdb stats --json --db kept/mcm.db`)
		if len(kept.Targets) != 1 || len(kept.Targets[0].Campaigns) != i+1 {
			t.Fatalf("after night %d the archive holds %+v", i+1, kept)
		}
		for j, c := range kept.Targets[0].Campaigns {
			if c.Edges == 0 {
				t.Errorf("night %d has no edges on the build of night %d", j+1, i+1)
			}
		}
	}

	// A failed night saves nothing, though a new seed has changed its working copy.
	sh.run(`rm -r tonight; echo new >seeds/new; cp kept/mcm.db before.db`)
	sh.fails(1, `-t`, `FUZZ_TIMEOUT_MS=soon `+night)
	sh.run(`test -d tonight/in; cmp before.db kept/mcm.db`)
}
