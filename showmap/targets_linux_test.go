package showmap

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// recipes says how to build each test program from testdata/targets.
var recipes = map[string]string{
	"plain":      "afl-clang-fast harness.c main.c",
	"deferred":   "afl-clang-fast -DDEFERRED harness.c main.c",
	"persistent": "afl-clang-fast -DPERSISTENT=4 harness.c main.c",
	"shared":     "afl-clang-fast -DDEFERRED -DPERSISTENT=1000 -DSHARED harness.c main.c",
	"driver":     "afl-clang-fast -fsanitize=fuzzer harness.c",
	"dictionary": "afl-clang-fast -DDEFERRED -DDICTIONARY harness.c main.c",
	"asan":       "afl-clang-fast -fsanitize=address harness.c main.c",
	"classic":    "afl-gcc harness.c main.c",

	"versioned":        "clang " + newRuntime + " harness.c main.c",
	"versioned-shared": "clang " + newRuntime + " -DDEFERRED -DDICTIONARY -DPERSISTENT=1000 -DSHARED harness.c main.c",

	"libfuzzer":      "clang -fsanitize=fuzzer -rdynamic harness.c",
	"libfuzzer-asan": "clang -fsanitize=fuzzer,address harness.c",

	"uninstrumented": "clang harness.c main.c",

	"map-7m":            "clang -DENTRIES=6927891 bigmap.c " + oldRuntime,
	"map-10m":           "clang -DENTRIES=10000000 bigmap.c " + oldRuntime,
	"versioned-map-10m": "clang -DENTRIES=10000000 bigmap.c $RUNTIME",

	"plugin.so":           "afl-clang-fast -shared -fPIC plugin.c",
	"plugin-2.so":         "afl-clang-fast -shared -fPIC -DVERSION=2 plugin.c",
	"libfuzzer-plugin.so": "clang -fsanitize=fuzzer-no-link -shared -fPIC plugin.c",
}

const (
	oldRuntime = "/usr/lib/afl/afl-compiler-rt.o"
	newRuntime = "-fsanitize-coverage=trace-pc-guard -fno-sanitize-link-runtime $RUNTIME"
)

// setups are the ways to run harness.c that must all give the same answers.
var setups = []string{
	"plain", "plain @@", "deferred @@", "persistent", "shared", "driver", "driver @@", "dictionary",
	"classic", "classic @@", "versioned @@", "versioned-shared", "libfuzzer",
}

var (
	programDir string
	building   sync.Mutex
)

func TestMain(m *testing.M) {
	if command := os.Getenv(doomedVariable); command != "" {
		runDoomed(strings.Fields(command))
	}
	var err error
	if programDir, err = os.MkdirTemp("", "showmap-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(programDir) }()
	m.Run()
}

// compiled returns the path of a test program, which it builds on first use.
func compiled(t testing.TB, name string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	path := filepath.Join(programDir, name)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	args := strings.Fields(recipes[name])
	if i := slices.Index(args, "$RUNTIME"); i >= 0 {
		tools := cmp.Or(os.Getenv("MCMDB_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "mcmdb-tools"))
		args[i] = filepath.Join(tools, "afl-4.21", "afl-compiler-rt.o")
	}
	cmd := exec.Command(args[0], append(args[1:], "-O0", "-w", "-ldl", "-o", path)...)
	cmd.Dir = filepath.Join("..", "testdata", "targets")
	cmd.Env = append(os.Environ(), "AFL_QUIET=1", "AFL_DONT_OPTIMIZE=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s ('make tools' installs what that needs): %v\n%s", name, err, output)
	}
	return path
}

// commandFor turns a setup such as "plain @@" into a command.
func commandFor(t testing.TB, setup string) []string {
	t.Helper()
	command := strings.Fields(setup)
	command[0] = compiled(t, command[0])
	return command
}

// start starts a setup, or opts.Command if that is empty. Unless opts says
// otherwise, no run times out however busy the machine is.
func start(t testing.TB, setup string, opts Options) *Program {
	t.Helper()
	if setup != "" {
		opts.Command = commandFor(t, setup)
	}
	opts.Timeout = cmp.Or(opts.Timeout, time.Minute)
	p, err := Start(t.Context(), opts)
	check(t, err)
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	return p
}

// each runs test as a subtest for each of the setups.
func each(t *testing.T, setups []string, test func(t *testing.T, setup string)) {
	t.Helper()
	for _, setup := range setups {
		t.Run(setup, func(t *testing.T) { test(t, setup) })
	}
}

func inputs(texts ...string) (list [][]byte) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

// numbered returns "word 0" to "word n-1".
func numbered(word string, n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint(word, " ", i))
	}
	return texts
}

// trace also checks what holds for every trace.
func trace(t testing.TB, p *Program, texts ...string) []Trace {
	t.Helper()
	traces, err := p.Trace(t.Context(), inputs(texts...), nil)
	check(t, err)
	for i, tr := range traces {
		if tr.Edges.GetCardinality() != uint64(len(tr.Classes)) || tr.Outcome != Normal && !tr.Edges.IsEmpty() || tr.Time <= 0 {
			t.Fatalf("inconsistent trace of %s: %+v", excerpt(texts[i]), tr)
		}
	}
	return traces
}

func wantOutcomes(t *testing.T, traces []Trace, want ...Outcome) {
	t.Helper()
	var got []Outcome
	for _, tr := range traces {
		got = append(got, tr.Outcome)
	}
	if !slices.Equal(got, want) {
		t.Errorf("outcomes are %v, want %v", got, want)
	}
}

// wantPrivateEdges checks that each trace has an edge that no other has.
func wantPrivateEdges(t *testing.T, traces []Trace) {
	t.Helper()
	for i, tr := range traces {
		private := tr.Edges.Clone()
		for j, other := range traces {
			if j != i {
				private.AndNot(other.Edges)
			}
		}
		if private.IsEmpty() {
			t.Errorf("trace %d (%v) has no edge of its own", i, tr.Outcome)
		}
	}
}

// tally points one of the harness's variables at a new file, and returns a
// function that reads how often the harness has added to it.
func tally(t *testing.T, variable string) func() int {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tally")
	t.Setenv(variable, path)
	return func() int {
		marks, _ := os.ReadFile(path)
		return len(marks)
	}
}

func copyFile(t *testing.T, from, to string) string {
	t.Helper()
	content, err := os.ReadFile(from)
	check(t, err)
	check(t, os.WriteFile(to, content, 0o755))
	return to
}

func script(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "wrapper.sh")
	check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}
