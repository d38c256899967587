package showmap

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStartRefuses(t *testing.T) {
	self, err := os.Executable()
	check(t, err)
	foreign := filepath.Join(t.TempDir(), "program.exe")
	check(t, os.WriteFile(foreign, []byte("MZ\x90\x00"), 0o755))
	for _, c := range []struct {
		name, env string
		command   []string
		is        error
		says      string
	}{
		{"no command", "", nil, nil, "no program"},
		{"missing", "", []string{"./missing"}, os.ErrNotExist, `cannot run "./missing"`},
		{"not in PATH", "", []string{"showmap.go"}, nil, `"./showmap.go"`},
		{"uninstrumented", "", commandFor(t, "uninstrumented @@"), ErrNotInstrumented, "holds neither"},
		{"early death", "", []string{script(t, `printf 'no \033[1mlicence' >&2; exit 3`)}, ErrNotInstrumented, `(exit status 3); its last output was "no \x1b[1mlicence"`},
		{"stall", "TARGET_STALL=1 AFL_FORKSRV_INIT_TMOUT=300", commandFor(t, "deferred"), nil, "not ready for input after 300ms"},
		{"foreign", "", []string{foreign}, ErrUnsupported, "not an executable for this system"},
		{"Go test", "", []string{self}, ErrUnsupported, "Go test binary"},
		{"QEMU", "", []string{"env", "afl-qemu-trace", "--", "program"}, ErrUnsupported, "QEMU"},
		{"FRIDA", "AFL_PRELOAD=afl-frida-trace.so", commandFor(t, "uninstrumented"), ErrUnsupported, "FRIDA"},
		{"wrapped libFuzzer", "", []string{"env", compiled(t, "libfuzzer"), "-runs=0"}, ErrUnsupported, "name the libFuzzer binary"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for setting := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			wantClean := watchLeftovers(t)
			_, err := Start(t.Context(), Options{Command: c.command})
			wantError(t, err, c.says)
			if c.is != nil && !errors.Is(err, c.is) || c.is == nil && errors.Is(err, ErrNotInstrumented) {
				t.Errorf("got error %v, want one that wraps %v", err, c.is)
			}
			wantClean()
		})
	}
}

func TestBuildID(t *testing.T) {
	id := func(opts Options, command ...string) [32]byte {
		opts.Command = command
		return start(t, "", opts).Build().ID
	}
	moved := func(name, as string) string { return copyFile(t, compiled(t, name), filepath.Join(t.TempDir(), as)) }
	inputFile := func(name string) Options { return Options{InputFile: filepath.Join(t.TempDir(), name)} }
	preloading := func(library string) [32]byte {
		t.Setenv("AFL_PRELOAD", library)
		defer t.Setenv("AFL_PRELOAD", "")
		return id(Options{}, compiled(t, "plain"))
	}
	plain, png := compiled(t, "plain"), inputFile("a.png")

	// The IDs in a row are equal, and differ from all the others.
	rows := map[string][][32]byte{
		"stdin":           {id(Options{}, plain), id(Options{Workers: 3, Memory: 1 << 30, Isolate: true}, moved("plain", "renamed"))},
		"file":            {id(Options{}, plain, "@@")},
		"arguments":       {id(Options{}, plain, "@@", "a", "b")},
		"joined":          {id(Options{}, plain, "@@", "a b")},
		"png":             {id(inputFile("a.png"), plain, "@@"), id(inputFile("a.png"), plain, "@@"), id(png, plain, png.InputFile)},
		"gif":             {id(inputFile("a.gif"), plain, "@@")},
		"persistent":      {id(Options{}, compiled(t, "shared"))},
		"persistent file": {id(Options{}, compiled(t, "shared"), "@@")},
		"driver":          {id(Options{}, compiled(t, "driver"))},
		"driver file":     {id(Options{}, compiled(t, "driver"), "@@")},
		"wrapped":         {id(Options{}, "env", plain), id(Options{}, "env", moved("plain", "renamed"))},
		"wrapped other":   {id(Options{}, "env", compiled(t, "deferred"))},
		"library":         {preloading(compiled(t, "plugin.so")), preloading(moved("plugin.so", "plugin.so"))},
		"library rebuilt": {preloading(moved("plugin-2.so", "plugin.so"))},
		"libraries":       {preloading(compiled(t, "plugin.so") + ":" + compiled(t, "plugin-2.so"))},
		"reordered":       {preloading(compiled(t, "plugin-2.so") + ":" + compiled(t, "plugin.so"))},
		"libFuzzer":       {id(Options{}, compiled(t, "libfuzzer")), id(Options{}, moved("libfuzzer", "renamed"), "corpus/")},
	}
	owners := make(map[[32]byte]string)
	for name, ids := range rows {
		if other, taken := owners[ids[0]]; taken {
			t.Errorf("%q and %q are one build", name, other)
		}
		owners[ids[0]] = name
		for i, id := range ids {
			if id != ids[0] {
				t.Errorf("%q: ID %d differs from the first", name, i)
			}
		}
	}
}

func TestPersistentBuildGivenAFile(t *testing.T) {
	wantPrivateEdges(t, trace(t, start(t, "shared @@", Options{}), numbered("branch", 10)...))
	wantPrivateEdges(t, trace(t, start(t, "driver -", Options{}), numbered("branch", 10)...))
	wantPrivateEdges(t, trace(t, start(t, "driver -1", Options{}), numbered("branch", 10)...))
}

func TestWrappers(t *testing.T) {
	program := compiled(t, "shared")
	want := trace(t, start(t, "shared", Options{}), "branch 1")[0]
	for _, command := range [][]string{
		{script(t, "exec "+program)},
		{"env", "A=1", program},
		{"timeout", "600", program}, // stays around as the forkserver's parent
	} {
		wantClean := watchLeftovers(t)
		p := start(t, "", Options{Command: command})
		if got := trace(t, p, "branch 1")[0]; !sameCoverage(got, want) {
			t.Errorf("%q: edges are %v, want %v", command, got.Edges, want.Edges)
		}
		check(t, p.Close())
		wantClean()
	}
}

func TestRebuildWhileMeasuring(t *testing.T) {
	each(t, []string{"plain", "libfuzzer"}, func(t *testing.T, setup string) {
		path := copyFile(t, compiled(t, setup), filepath.Join(t.TempDir(), "program"))
		p := start(t, "", Options{Command: []string{path}, Workers: 2})
		check(t, os.Remove(path))
		copyFile(t, compiled(t, "deferred"), path)
		_, err := p.Trace(t.Context(), inputs("kill-group", "kill-group", "kill-group"), nil)
		wantError(t, err, "changed while it was being measured")
	})
}
