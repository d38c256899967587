package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustExecute(t *testing.T, argv ...string) {
	t.Helper()
	_, err := execute(t.Context(), argv...)
	must(t, err)
}

// standInSets puts two tiny campaigns and one program in the real sets' place.
func standInSets(t *testing.T) {
	t.Helper()
	data, programs, set := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("MCMDB_DATA", data)
	t.Setenv("MCMDB_PROGRAMS", programs)
	must(t, emptyFolder(filepath.Join(set, "times")))
	for i := range 2 {
		name, queue := campaignName(i), newModel(ordinary).campaign(i, 10)
		must(t, writeCampaign(filepath.Join(set, "campaigns", name), i, queue))
		must(t, writeRecording(filepath.Join(set, "traces", name), filepath.Join(set, "times", name+".csv"), queue))
	}
	program := filepath.Join(programs, "nightly")
	mustExecute(t, "env", "AFL_DONT_OPTIMIZE=1", "afl-clang-fast", "-o", program, "testdata/nightly.c")
	mustExecute(t, "clang", "-fsanitize=fuzzer", "-o", filepath.Join(programs, libFuzzerProgram), "testdata/nightly.c")
	for _, s := range realSets {
		mustExecute(t, "tar", "-cJf", filepath.Join(data, s.name+".tar.xz"), "-C", filepath.Dir(set), filepath.Base(set))
		must(t, os.Link(program, filepath.Join(programs, s.name)))
	}
}

func TestWholeBenchmarkInMiniature(t *testing.T) {
	standInSets(t)
	var out bytes.Buffer
	must(t, run(t.Context(), []string{"-scale", "50", "-runs", "1"}, &out, io.Discard))
	table := out.String()
	t.Log(table)
	for text, want := range map[string]int{
		"(not found)":              0,
		"killed":                   0,
		"Left out":                 0,
		"40 inputs): the floor":    4,
		"× the floor":              4 * 3,
		"as fast as afl-cmin":      4 * 4,
		"× the faster merge":       2,
		"(240 entries)":            1,
		"bytes an entry":           2,
		"Adding campaign":          1,
		"linear":                   2,
		", proven":                 2,
		"60 inputs, 2 campaigns":   3,
		"420 inputs, 20 campaigns": 1,
		"× memory":                 17,
		"≤ 2 GB":                   2 * 17,
	} {
		if got := strings.Count(table, text); got != want {
			t.Errorf("%q appears %d times, want %d", text, got, want)
		}
	}
}

func TestSaysWhatIsLeftOut(t *testing.T) {
	t.Setenv("MCMDB_DATA", "")
	t.Setenv("MCMDB_PROGRAMS", "")
	var out bytes.Buffer
	must(t, run(t.Context(), []string{"-mcmdb", "unused", "-only", "real"}, &out, io.Discard))
	for _, want := range []string{"`real/tcpdump` rows, which need MCMDB_DATA and MCMDB_PROGRAMS.", "`real/size` rows, which need MCMDB_DATA."} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
}

func TestFailingCommandIsNotTimed(t *testing.T) {
	var out bytes.Buffer
	err := run(t.Context(), []string{"-mcmdb", "false", "-scale", "50", "-only", "paper"}, &out, io.Discard)
	if err == nil || !strings.Contains(out.String(), "Incomplete: the `paper` rows") || strings.Contains(out.String(), "`select`") {
		t.Errorf("got error %v and:\n%s", err, &out)
	}
}

func TestPeakIsTheChildsOwn(t *testing.T) {
	const ballast, buffer = 1 << 30, 200 << 20
	// On the Go heap, the race detector's shadow of it would stay resident.
	held, err := syscall.Mmap(-1, 0, ballast, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_POPULATE)
	must(t, err)
	must(t, syscall.Munmap(held))
	b := &bench{timeout: time.Minute}
	s, err := b.process("dd", "if=/dev/zero", "of=/dev/null", "bs=200M", "count=1")(t.Context())
	must(t, err)
	if s.peak < buffer || s.peak >= ballast {
		t.Errorf("the peak is %s, want a little over %s", byteSize(s.peak), byteSize(buffer))
	}
}

func TestTimeoutEndsStubbornProgram(t *testing.T) {
	b := &bench{timeout: time.Second}
	s, err := b.process("sh", "-c", "trap '' TERM; exec sleep 1000")(t.Context())
	if err != nil || !s.killed {
		t.Errorf("got %v and error %v, want it killed", s, err)
	}
}
