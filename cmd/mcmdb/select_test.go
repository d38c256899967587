package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

// chosen is what these tests read of select --json.
type chosen struct {
	Bytes  int64
	ExecNS time.Duration `json:"exec_ns"`
	Edges  int           `json:"edges_covered"`
	Seeds  []struct {
		SHA256, File, Campaign string
		Bytes                  int64
		Kept                   bool
	}
}

const ingestRecordedDemo = "mcmdb ingest campaigns --traces traces --times times --target parser --build recorded"

func TestBudgetsHoldForEveryAlgorithm(t *testing.T) {
	t.Parallel()
	sh := newShell(t).demo()
	sh.run(ingestRecordedDemo)
	for _, algorithm := range []string{"mcm-max", "mcm-cmin", "mcm-opt", "optimin", "afl-cmin", "afl-cmin-e", "random"} {
		command := "mcmdb select --json --all --algo " + algorithm
		bySize := runJSON[chosen](sh, command+" --max-size 0.25K --max-seed-size 30B -o "+algorithm)
		var total int64
		for _, seed := range bySize.Seeds {
			data, err := os.ReadFile(sh.path(filepath.Join(algorithm, seed.File)))
			if total += int64(len(data)); err != nil || len(data) > 30 || index.Sum(data).String() != seed.SHA256 {
				t.Errorf("%s wrote %d bytes for %+v: %v", algorithm, len(data), seed, err)
			}
		}
		if total != bySize.Bytes || total > 256 || total < 200 {
			t.Errorf("%s wrote %d bytes and reported %d, for a budget of 256", algorithm, total, bySize.Bytes)
		}
		if took := runJSON[chosen](sh, command+" --max-time 10ms").ExecNS; took > 10*time.Millisecond || took < 7*time.Millisecond {
			t.Errorf("%s takes %v of a budget of 10ms", algorithm, took)
		}
	}
}

// Three rounds of select, fuzz and ingest, from a seed with the longest name.
func TestNamesAndInitialSeedsOutlastGenerations(t *testing.T) {
	t.Parallel()
	sh := newShell(t).demo()
	sh.run(ingestRecordedDemo + " --db demo.db")
	sh.run("mcmdb select --db demo.db -n 2 -o seeds && mv seeds/001-* seeds/" + strings.Repeat("n", 251) + ".bin")
	sh.run("mcmdb ingest --collection seeds -- ./parser @@ && mcmdb select --keep seeds --names original -o in")
	var initial, longest []string
	for round := range 3 {
		sh.run(fmt.Sprintf("afl-fuzz -s %[1]d -E 1000 -t 5000 -i in -o out%[1]d -- ./parser @@ && mcmdb ingest out%[1]d -- ./parser @@", round))
		sh.run("rm -r in && sleep 1") // AFL records its start in seconds
		var kept, names []string
		for _, seed := range runJSON[chosen](sh, "mcmdb select --json -n 8 --keep-initial --last 1 --names original -o in").Seeds {
			if names = append(names, seed.File); seed.Kept {
				kept = append(kept, seed.SHA256+" "+seed.File)
			}
		}
		if slices.Sort(kept); round == 0 {
			initial = kept
		}
		if len(kept) != 2 || !slices.Equal(kept, initial) || len(names) <= len(kept) {
			t.Fatalf("round %d keeps %q among %d seeds, want %q", round, kept, len(names), initial)
		}
		longest = append(longest, slices.MaxFunc(names, func(a, b string) int { return len(a) - len(b) }))
	}
	if len(longest[2]) > 140 {
		t.Errorf("names grow: %q", longest)
	}
}

// forge writes an archive of one target whose campaigns have these entries. An
// entry's bytes and edges follow from its Mark.
func forge(tb testing.TB, path, name string, campaigns int, entries func(campaign int) []store.Entry) {
	tb.Helper()
	build := store.RecordedBuild(name, name)
	add := func(tx *store.Tx, campaign int) error {
		queue := entries(campaign)
		inputs, traces := make([][]byte, len(queue)), make([]store.Trace, len(queue))
		for i := range queue {
			e, r := &queue[i], rand.New(rand.NewPCG(queue[i].Mark, 0))
			inputs[i] = fmt.Append(nil, "input ", e.Mark)
			e.Input, e.Size, e.QueueID = index.Sum(inputs[i]), int64(len(inputs[i])), uint32(i)
			edges := make([]uint32, 32)
			for j := range edges {
				edges[j] = uint32(4000 * r.ExpFloat64())
			}
			edges = slices.Compact(slices.Sorted(slices.Values(edges)))
			traces[i] = store.Trace{Input: e.Input, Size: e.Size, Edges: edges, Classes: slices.Repeat([]uint8{1}, len(edges)), Time: time.Duration(1 + r.IntN(1e6))}
		}
		if err := errors.Join(tx.AddInputs(inputs), tx.AddTraces(build, traces)); err != nil {
			return err
		}
		_, _, err := tx.AddCampaign(tb.Context(), build, store.Campaign{Name: name, Described: true, Start: time.Unix(int64(campaign+1), 0)}, queue)
		return err
	}
	archive, err := store.Create(path, store.Options{})
	if err == nil {
		err = archive.Update(tb.Context(), func(tx *store.Tx) error {
			for campaign := range campaigns {
				if err := add(tx, campaign); err != nil {
					return err
				}
			}
			_, err := tx.Reindex(tb.Context(), build)
			return err
		})
	}
	if err != nil {
		tb.Fatal(err)
	}
}

func TestKeepInitialTakesOneCopyFromParallelInstances(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	forge(t, sh.path("mcm.db"), "t", 1, func(int) []store.Entry {
		return []store.Entry{
			{Instance: "main", Name: "id:000000,time:0,orig:a", Mark: 1},
			{Instance: "main", Name: "id:000001,time:0,orig:b", Mark: 2},
			{Instance: "second", Name: "id:000000,time:0,orig:a", Mark: 3}, // trimmed otherwise
			{Instance: "second", Name: "id:000001,time:0,orig:c", Mark: 4},
		}
	})
	expect(t, "the kept files", sh.run("mcmdb select -n 3 --keep-initial --names original -o in >&2 && echo in/*"), "in/a in/b in/c")
}

func TestHostileStoredNamesStayHarmless(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	const name = "../\x1b]0;x\a\u202e\u009b<script>\n\xff"
	forge(t, sh.path("mcm.db"), name, 2, func(campaign int) (entries []store.Entry) {
		for i, file := range []string{"../evil", sh.path("evil"), name, name + ".\x1b[m"} {
			entries = append(entries, store.Entry{Kind: store.Find, Name: file, Instance: name, Mark: uint64(10*campaign + i + 1)})
		}
		return entries
	})
	seed := index.Sum([]byte("input 3")).Short()
	edge := sh.run("mcmdb explain " + seed + ` --json | grep -m1 '"id":' | tr -dc 0-9 || true`)
	for _, command := range []string{"stats", "select", "select -o in --replace --names original", "compare", "explain " + seed, "explain " + edge, "report -o page"} {
		for _, format := range []string{"", " --json"} {
			for line := range strings.SplitSeq(sh.run("mcmdb "+command+format+" 2>&1"), "\n") {
				if text.Printable(line) != line {
					t.Errorf("%s%s prints %q", command, format, line)
				}
			}
		}
	}
	expect(t, "the folder", sh.run("echo * && ls in | wc -l"), "in mcm.db page\n8")
	sh.run("if grep -a '<script' page; then exit 1; fi")
}

// BenchmarkLongHistory times whole commands on a million inputs in 1,000
// campaigns, each of which was handed the same 20 seeds.
func BenchmarkLongHistory(b *testing.B) {
	const campaigns, entries, handed = 1000, 1020, 20
	dir := b.TempDir()
	db := filepath.Join(dir, "mcm.db")
	forge(b, db, "t", campaigns, func(campaign int) []store.Entry {
		queue := make([]store.Entry, entries)
		for i := range queue {
			queue[i] = store.Entry{Name: fmt.Sprintf("id:%06d,time:0,orig:%d", i, i), Mark: uint64(1 + i)}
			if i >= handed {
				queue[i] = store.Entry{Kind: store.Find, Name: fmt.Sprintf("id:%06d,src:000001,op:havoc", i), Mark: uint64(1 + i + campaign*entries)}
			}
		}
		return queue
	})
	for _, args := range [][]string{{"stats"}, {"select", "--algo", "mcm-cmin", "--keep-initial", "--replace", "-o", filepath.Join(dir, "in")}} {
		b.Run(args[0], func(b *testing.B) {
			for b.Loop() {
				if out, err := exec.Command("mcmdb", append(args, "--db", db)...).CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
			}
		})
	}
}
