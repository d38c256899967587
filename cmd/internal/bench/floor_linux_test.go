package main

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFloorRunsEveryInputOnce(t *testing.T) {
	tools := cmp.Or(os.Getenv("MCMDB_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "mcmdb-tools"))
	compilers := map[string][]string{
		"installed": {"afl-clang-fast"},
		"versioned": {"clang", "-fsanitize-coverage=trace-pc-guard", "-fno-sanitize-link-runtime", filepath.Join(tools, "afl-4.21", "afl-compiler-rt.o"), "-ldl"},
	}
	deliveries := map[string]struct{ flags, args []string }{
		"stdin":  {},
		"file":   {args: []string{"@@"}},
		"shared": {flags: []string{"-DSHARED"}},
	}
	inputs := bytes.Fields([]byte("the longest-of-them comes early and then a few short ones follow it"))
	want := slices.SortedFunc(slices.Values(inputs), bytes.Compare)
	for runtime, compiler := range compilers {
		for name, delivery := range deliveries {
			t.Run(runtime+"/"+name, func(t *testing.T) {
				program, log := filepath.Join(t.TempDir(), "echo"), filepath.Join(t.TempDir(), "log")
				mustExecute(t, slices.Concat(compiler, delivery.flags, []string{"-w", "-o", program, "testdata/echo.c"})...)
				must(t, runBare(t.Context(), append([]string{program, log}, delivery.args...), inputs, 2))
				echoed, err := os.ReadFile(log)
				must(t, err)
				if got := slices.SortedFunc(bytes.FieldsSeq(echoed), bytes.Compare); !slices.EqualFunc(got, want, bytes.Equal) {
					t.Errorf("the program ran on %q, want %q", got, want)
				}
			})
		}
	}
}

func TestFloorRefusesPlainProgram(t *testing.T) {
	err := runBare(t.Context(), []string{"/bin/true"}, [][]byte{{1}}, 1)
	if err == nil || !strings.Contains(err.Error(), "no forkserver") {
		t.Errorf("got %v, want an error that says there is no forkserver", err)
	}
}
