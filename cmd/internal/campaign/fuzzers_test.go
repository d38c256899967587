package campaign

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// These tests read what real fuzzers write.

// A bench is a working folder with a harness and two seeds in it.
type bench struct {
	*testing.T
	dir, harness string
}

func buildHarness(t *testing.T, compiler string) string {
	t.Helper()
	harness := filepath.Join(t.TempDir(), "harness")
	run(t, "testdata", compiler, "-O0", "-fsanitize=fuzzer", "-o", harness, "harness.c")
	return harness
}

func newBench(t *testing.T, harness string) bench {
	return bench{t, tree{"in/a.png": "00000", "in/b.png": "11111"}.writeTo(t, t.TempDir()), harness}
}

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b bench) aflCommand(options string, env ...string) *exec.Cmd {
	cmd := exec.Command("afl-fuzz", append(strings.Fields(options), "-t", "5000", "--", b.harness)...)
	cmd.Dir = b.dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"),
		"AFL_NO_UI=1", "AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1"}, env...)
	return cmd
}

func (b bench) afl(options string, env ...string) {
	b.Helper()
	if out, err := b.aflCommand(options, env...).CombinedOutput(); err != nil {
		b.Fatalf("afl-fuzz %s: %v\n%s", options, err, out)
	}
}

// count returns how many files match the pattern.
func (b bench) count(pattern string) int {
	matches, err := filepath.Glob(b.path(pattern))
	check(b, err)
	return len(matches)
}

// wantContinues checks that later has all that earlier has, and more.
func wantContinues(t *testing.T, later, earlier *Campaign) {
	t.Helper()
	type identity struct {
		instance, name string
		kind           Kind
		id             uint32
		mark           uint64
	}
	identify := func(e Entry) identity {
		return identity{e.Instance, OriginalName(e.Name), e.Kind, e.QueueID, e.Mark}
	}
	has := map[identity]bool{}
	for _, e := range later.Entries {
		has[identify(e)] = true
	}
	for _, e := range earlier.Entries {
		if !has[identify(e)] {
			t.Fatalf("lost or changed: %+v", identify(e))
		}
	}
	wantEqual(t, "initial entries", len(ofKind(later, Initial)), len(ofKind(earlier, Initial)))
	if len(ofKind(later, Find)) <= len(ofKind(earlier, Find)) {
		t.Error("no new finds")
	}
}

func TestAFL(t *testing.T) {
	harness := buildHarness(t, "afl-clang-fast")
	for name, test := range map[string]func(bench){
		"single":             aflSingle,
		"resumed":            aflResumed,
		"seeded from queue":  aflSeededFromQueue,
		"seeded from sample": aflSeededFromSample,
		"parallel":           aflParallel,
		"running":            aflRunning,
		"long names":         aflLongNames,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newBench(t, harness))
		})
	}
}

func aflSingle(b bench) {
	began := time.Now().Add(-2 * time.Second)
	b.afl("-i in -o out -s 1 -E 1000 -f input.png")
	c := openOne(b, b.path("out"))
	wantEqual(b, "campaign", c.Name+" "+c.Layout+" "+strings.Join(c.Command, " "), "out AFL++ "+b.harness)
	wantEqual(b, "-f", c.InputFile, "input.png")
	wantEqual(b, "timeout", c.Timeout, 5*time.Second)
	wantEqual(b, "initial", len(ofKind(c, Initial)), 2)
	wantEqual(b, "finds", len(ofKind(c, Find)), b.count("out/default/queue/id*")-2)
	wantEqual(b, "crashes", len(ofKind(c, Crash)), b.count("out/default/crashes/id*"))
	if !c.Described || c.Start.Before(began) || c.Start.After(time.Now()) || len(ofKind(c, Crash)) == 0 {
		b.Errorf("described %v, start %v, %d crashes", c.Described, c.Start, len(ofKind(c, Crash)))
	}
	for i, e := range c.Entries {
		if (e.Mark == 0) != (e.Kind == Initial) || e.Kind <= Find && int(e.QueueID) != i || int(e.Size) != len(content(b, e)) {
			b.Fatalf("entry %d: %+v", i, e)
		}
	}

	check(b, os.Symlink("out/default", b.path("latest")))
	for _, path := range []string{"out/", "out/default", "out/default/queue", "out/default/.", "latest", "."} {
		wantSame(b, openOne(b, b.dir+"/"+path), c)
	}

	b.afl("-i in -o out -s 2 -E 1000") // wipes the folder
	if again := openOne(b, b.path("out")); ofKind(again, Find)[0].Mark == ofKind(c, Find)[0].Mark {
		b.Error("a new campaign has the old one's mark")
	}
}

// resume resumes a campaign three times, in both of afl-fuzz's ways.
func (b bench) resume(out string) {
	before := openOne(b, b.path(out))
	for i := range 3 {
		// -E counts all sessions, and the calibration of the queue.
		text, err := os.ReadFile(b.path(out + "/default/fuzzer_stats"))
		check(b, err)
		execs := int(number(parseStats(string(text))["execs_done"], 31)) + 8*len(before.Entries) + 300
		options := " -o " + out + " -s " + strconv.Itoa(10+i) + " -E " + strconv.Itoa(execs)
		if i == 1 {
			b.afl("-i in"+options, "AFL_AUTORESUME=1")
		} else {
			b.afl("-i -" + options)
		}
		after := openOne(b, b.path(out))
		wantContinues(b.T, after, before)
		before = after
		time.Sleep(time.Second) // afl-fuzz names the crashes it sets aside by the second
	}
}

func aflResumed(b bench) {
	b.afl("-i in -o out -s 1 -E 300")
	b.resume("out")
	c := openOne(b, b.path("out"))
	wantEqual(b, "crashes of all sessions", len(ofKind(c, Crash)), b.count("out/default/crashes*/id*"))

	// The names alone are enough.
	bare := openOne(b, readTree(b, b.path("out/default/queue")).write(b))
	for i, e := range bare.Entries {
		if want := c.Entries[i]; e.Kind != want.Kind || e.QueueID != want.QueueID || e.Mark != want.Mark {
			b.Fatalf("copied queue has %+v, want %+v", e, want)
		}
	}
}

func aflSeededFromQueue(b bench) {
	b.afl("-i in -o first -s 1 -E 600")
	b.afl("-i first/default/queue -o second -s 2 -E 1200")
	wantEqual(b, "initial", len(ofKind(openOne(b, b.path("second")), Initial)), b.count("first/default/queue/id*"))
	b.resume("second")
}

// aflSeededFromSample stands for seeding with afl-cmin's output, which keeps names.
func aflSeededFromSample(b bench) {
	b.afl("-i in -o first -s 1 -E 600")
	sample := tree{}
	for i, e := range ofKind(openOne(b, b.path("first")), Find) {
		if i%3 == 0 {
			sample[e.Name] = content(b, e)
		}
	}
	sample.writeTo(b, b.path("sample"))
	b.afl("-i sample -o second -s 2 -E 700")
	wantEqual(b, "initial", len(ofKind(openOne(b, b.path("second")), Initial)), len(sample))
	b.resume("second")
}

func aflParallel(b bench) {
	for i, out := range []string{"all/run1", "all/run2"} {
		check(b, os.MkdirAll(b.path("all"), 0o777))
		b.afl("-i in -o " + out + " -S helper -E 300 -s " + strconv.Itoa(i+1))
		b.afl("-i in -o "+out+" -M main -E 1500 -s "+strconv.Itoa(i+5), "AFL_IMPORT_FIRST=1")
	}
	c := openOne(b, b.path("all/run1"))
	wantEqual(b, "queue entries", len(ofKind(c, Initial))+len(ofKind(c, Find)), b.count("all/run1/*/queue/id*"))
	imports := slices.DeleteFunc(ofKind(c, Find), func(e Entry) bool { return e.Peer == "" })
	if len(imports) == 0 || len(imports) != b.count("all/run1/main/queue/*sync:helper*") {
		b.Fatalf("%d imports", len(imports))
	}
	if e := imports[0]; e.Instance != "main" || e.Peer != "helper" || e.PeerID < 2 || e.Mark != 0 {
		b.Errorf("import: %+v", e)
	}

	wantSame(b, openOne(b, b.path("all/run1/main")), c)
	wantSame(b, openOne(b, b.path("all/run1/helper/queue")), c)
	wantSame(b, openOne(b, b.path("all/run1/main"), b.path("all/run1/helper"), b.path("all/run1")), c)
	wantEqual(b, "campaigns in the parent", len(openAll(b, b.path("all"))), 2)

	// An archive for each instance, as from separate machines.
	var parts []string
	for _, part := range []string{"run1/helper", "run2/helper", "run1/main"} {
		path := b.path(strings.ReplaceAll(part, "/", "-") + ".tgz")
		run(b, b.path("all/"+part), "tar", "-czf", path, ".")
		parts = append(parts, path)
	}
	wantEqual(b, "entries of reunited instances", len(openOne(b, parts[0], parts[2]).Entries), len(c.Entries))
	wantEqual(b, "campaigns among strangers", len(openAll(b, parts[1], parts[2])), 2)

	// Two machines, each with an old copy of the other's instance.
	for host, stale := range map[string]string{"hosts/a": "helper", "hosts/b": "main"} {
		readTree(b, b.path("all/run1")).writeTo(b, b.path(host))
		queue, err := filepath.Glob(b.path(host + "/" + stale + "/queue/id*"))
		check(b, err)
		check(b, os.Remove(queue[len(queue)-1]))
	}
	mirrored := openOne(b, b.path("hosts"))
	mirrored.Name = c.Name
	wantSame(b, mirrored, c)
}

func aflRunning(b bench) {
	cmd := b.aflCommand("-i in -o out -s 1 -V 120")
	check(b, cmd.Start())
	stop := func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	}
	defer stop()
	for deadline := time.Now().Add(time.Minute); b.count("out/default/queue/id*") < 5; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatal("afl-fuzz found nothing")
		}
	}
	var early []*Campaign
	for range 10 {
		c := openOne(b, b.path("out"))
		for _, e := range c.Entries {
			if _, err := e.Read(); err != nil && !errors.Is(err, fs.ErrNotExist) {
				b.Fatal(err)
			}
		}
		early = append(early, c)
	}
	stop()
	final := openOne(b, b.path("out"))
	for _, c := range early {
		for _, e := range c.Entries {
			if !slices.ContainsFunc(final.Entries, func(f Entry) bool { return f.Name == e.Name && f.Kind == e.Kind && f.Mark == e.Mark }) {
				b.Fatalf("not in the finished campaign: %+v", e)
			}
		}
	}
}

func aflLongNames(b bench) {
	seeds := tree{strings.Repeat("n", 251) + ".png": "00000"}
	longest := 0
	for round := range 3 {
		in, out := "in"+strconv.Itoa(round), "out"+strconv.Itoa(round)
		if round == 0 { // afl-fuzz itself cannot put a prefix on 255 bytes
			e := openOne(b, seeds.write(b)).Entries[0]
			seeds = tree{SafeName(OriginalName(e.Name)): content(b, e)}
		}
		seeds.writeTo(b, b.path(in))
		b.afl("-i " + in + " -o " + out + " -s 1 -E 100")
		c := openOne(b, b.path(out))
		wantEqual(b, "initial", len(ofKind(c, Initial)), len(seeds))
		clear(seeds)
		pngs := 0
		for _, e := range append(ofKind(c, Initial), ofKind(c, Find)...) {
			name := SafeName(OriginalName(e.Name))
			seeds[name], longest = content(b, e), max(longest, len(name))
			if Extension(e.Name) == ".png" {
				pngs++
			}
			if strings.Contains(name, "orig") {
				b.Fatalf("round %d: %q has grown", round, name)
			}
		}
		wantEqual(b, "names ending in .png", pngs, 1)
	}
	wantEqual(b, "longest name", longest, maxSafeName)
}

func TestLibFuzzer(t *testing.T) {
	b := newBench(t, buildHarness(t, "clang"))
	fuzz := func(corpus, artifacts string) {
		tree{"a.png": "00000"}.writeTo(t, b.path(corpus))
		check(t, os.MkdirAll(b.path(artifacts), 0o777))
		run(t, b.dir, "env", "HARNESS_NO_CRASH=1", b.harness, "-seed=1", "-runs=2000", corpus)
		cmd := exec.Command(b.harness, "-seed=2", "-runs=100000", "-artifact_prefix="+artifacts+"/", corpus)
		cmd.Dir = b.dir
		if cmd.Run() == nil {
			t.Fatal("libFuzzer found no crash")
		}
	}
	fuzz("night/corpus", "night")
	fuzz("fuzz/corpus/parse", "fuzz/artifacts/parse")

	for _, test := range []struct {
		path, corpus, want string
		crashes            int
	}{
		{"night", "night/corpus", "night libFuzzer", 1},
		{"night/corpus", "night/corpus", "corpus libFuzzer", 0},
		{"fuzz", "fuzz/corpus/parse", "parse cargo-fuzz", 1},
		{"fuzz/corpus", "fuzz/corpus/parse", "parse cargo-fuzz", 1},
		{"fuzz/corpus/parse", "fuzz/corpus/parse", "parse cargo-fuzz", 1},
	} {
		c := openOne(t, b.path(test.path))
		wantEqual(t, test.path, c.Name+" "+c.Layout, test.want)
		wantEqual(t, test.path+" described", c.Described, false)
		wantEqual(t, test.path+" initial", len(ofKind(c, Initial)), 1)
		wantEqual(t, test.path+" finds", len(ofKind(c, Find)), b.count(test.corpus+"/*")-1)
		wantEqual(t, test.path+" crashes", len(ofKind(c, Crash)), test.crashes)
		for _, e := range ofKind(c, Find) {
			wantEqual(t, "name", e.Name, sha1Name(content(t, e)))
		}
	}
}

func TestGoFuzzer(t *testing.T) {
	dir := tree{
		"go.mod": "module example.com/m\n\ngo 1.24\n",
		// The fuzzer's failing input is also saved raw, to compare with.
		"m_test.go": `package m

import (
	"os"
	"testing"
)

func FuzzBytes(f *testing.F) {
	f.Add([]byte("seed"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if len(b) > 4 && os.Getenv("FAIL") != "" {
			os.WriteFile("raw", b, 0o666)
			t.Fatal("found")
		}
	})
}
`}.write(t)
	run(t, dir, "go", "test", "-c", "-gcflags=-d=libfuzzer", "-o", "m.test")
	const fuzz = "./m.test -test.fuzz=FuzzBytes -test.fuzzcachedir=cache -test.parallel=1 -test.fuzztime=2000x -test.fuzzminimizetime=1x"
	run(t, dir, "sh", "-c", fuzz) // fills the cache
	run(t, dir, "sh", "-c", "! FAIL=1 "+strings.Replace(fuzz, "=cache", "=other", 1))
	run(t, dir, "sh", "-c", "rm raw && ! FAIL=1 ./m.test") // replays the saved failure

	failures := openOne(t, filepath.Join(dir, "testdata"))
	raw := readTree(t, dir)["raw"]
	wantEqual(t, "failure", outline(t, []*Campaign{failures}), "FuzzBytes (Go) find="+raw)
	wantEqual(t, "size", failures.Entries[0].Size, int64(len(raw)))

	cache := openOne(t, filepath.Join(dir, "cache"))
	wantEqual(t, "cache", cache.Layout, "Go")
	wantEqual(t, "finds", len(cache.Entries), len(readTree(t, filepath.Join(dir, "cache"))))
	for _, e := range cache.Entries {
		if isGoCorpus([]byte(content(t, e))) {
			t.Errorf("%s was not decoded", e.File)
		}
	}
}
