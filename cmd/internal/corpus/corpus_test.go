package corpus

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcmdb/mcmdb/index"
)

// A sample is a seed's source and its bytes.
type sample struct{ source, data string }

// write supplies the samples backwards, and fails in place of one that has no data.
func write(t *testing.T, f *Folder, naming Naming, samples ...sample) ([]string, error) {
	seeds := make([]Seed, len(samples))
	for i, s := range samples {
		seeds[i] = Seed{index.Sum([]byte(s.data)), s.source}
	}
	return f.Write(t.Context(), seeds, naming, func(put func(int, []byte) error) error {
		for i, s := range slices.Backward(samples) {
			if s.data == "" {
				return fs.ErrInvalid
			}
			if err := put(i, []byte(s.data)); err != nil {
				return err
			}
		}
		return nil
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fill(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, data := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(data), 0o666))
	}
	return dir
}

// holds checks everything in a folder. A subfolder shows as an empty file.
func holds(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	files, err := os.ReadDir(dir)
	must(t, err)
	got := make(map[string]string)
	for _, file := range files {
		data, _ := os.ReadFile(filepath.Join(dir, file.Name()))
		got[file.Name()] = string(data)
	}
	if !maps.Equal(got, want) {
		t.Fatalf("the folder holds %q, want %q", got, want)
	}
}

func archiveOf(inputs ...string) func([]index.ID) ([]bool, error) {
	return func(ids []index.ID) ([]bool, error) {
		held := make([]bool, len(ids))
		for i, id := range ids {
			held[i] = slices.ContainsFunc(inputs, func(data string) bool { return index.Sum([]byte(data)) == id })
		}
		return held, nil
	}
}

func TestNamings(t *testing.T) {
	samples := []sample{{"a/x.png", "abc"}, {"id:000001,time:0,execs:0,orig:X.png", "b"}, {"id:000002,src:000001,op:havoc", "c"}}
	for naming, want := range map[Naming][]string{
		Rank:     {"001-ba7816bf8f01.png", "002-3e23e8160039.png", "003-2e7d2c03a950"},
		Original: {"x.png", "X~2.png", "id_000002,src_000001,op_havoc"},
		SHA1:     {"a9993e364706816aba3e25717850c26c9cd0d89d.png", "e9d71f5ee7c92d6dc9e92ffdad17b8bd49418f98.png", "84a516841ba77a5b4648de2cd0dfcb30ea46dbb4"},
	} {
		dir := filepath.Join(t.TempDir(), "new", "in")
		f, err := Open(dir)
		must(t, err)
		names, err := write(t, f, naming, samples...)
		if must(t, err); !slices.Equal(names, want) {
			t.Errorf("%s names are %q, want %q", naming, names, want)
		}
		holds(t, dir, map[string]string{want[0]: "abc", want[1]: "b", want[2]: "c"})
	}
}

func TestRankNamesSortInRankOrder(t *testing.T) {
	const seeds = 1200
	n, names := newNamer(Rank, seeds), make([]string, seeds)
	for i := range names {
		names[i] = n.name(i, Seed{}, nil)
	}
	if !slices.IsSorted(names) {
		t.Errorf("names from %s to %s are out of order", names[0], names[seeds-1])
	}
}

func TestHostileNamesStayInTheFolder(t *testing.T) {
	var samples []sample
	for _, name := range []string{
		"../evil", "/etc/evil", `..\evil`, "..", ".", "", "a/", "C:evil", "NUL.txt", "\x1b]0;x\a", "new\nline", "-rf", "\xff",
		staging, strings.Repeat("n", 255), strings.Repeat("n", 254), "x.\x1b[m", "x./../../y",
	} {
		samples = append(samples, sample{name, "data of " + name})
	}
	for _, naming := range Namings() {
		parent := t.TempDir()
		f, err := Open(filepath.Join(parent, "in"))
		must(t, err)
		names, err := write(t, f, naming, samples...)
		must(t, err)
		want := make(map[string]string)
		for i, name := range names {
			if want[name] = samples[i].data; len(name) > 140 || strings.ContainsAny(name, "/\\:\x1b\n") || strings.ContainsAny(name[:1], ".-") {
				t.Errorf("%q became %q", samples[i].source, name)
			}
		}
		holds(t, parent, map[string]string{"in": ""})
		holds(t, filepath.Join(parent, "in"), want)
	}
}

func TestOpenRefuses(t *testing.T) {
	dir := fill(t, map[string]string{".hidden": "x"})
	if _, err := Open(dir); !errors.Is(err, ErrNotEmpty) {
		t.Errorf("a folder with a hidden file gives %v", err)
	}
	if _, err := Open(filepath.Join(dir, ".hidden")); err == nil || !strings.Contains(err.Error(), "is not a folder") {
		t.Errorf("a file gives %v", err)
	}
}

func TestLinksSurvive(t *testing.T) {
	for _, exists := range []bool{true, false} {
		dir := t.TempDir()
		link, behind := filepath.Join(dir, "link"), filepath.Join(dir, "behind")
		if must(t, os.Symlink("behind", link)); exists {
			must(t, os.Mkdir(behind, 0o777))
		}
		for _, data := range []string{"first", "second"} {
			f, err := Replace(t.Context(), link+"/", nil, archiveOf("first"))
			must(t, err)
			_, err = write(t, f, Original, sample{data, data})
			must(t, err)
			holds(t, behind, map[string]string{data: data})
		}
		if target, err := os.Readlink(link); target != "behind" {
			t.Errorf("the link points to %q: %v", target, err)
		}
	}
}

func TestReplaceRefusesToLoseAnything(t *testing.T) {
	for name, add := range map[string]func(path string) error{
		"file":     func(path string) error { return os.WriteFile(path, []byte("mine"), 0o666) },
		"folder":   func(path string) error { return os.Mkdir(path, 0o777) },
		"link":     func(path string) error { return os.Symlink("old", path) },
		"dangling": func(path string) error { return os.Symlink("nowhere", path) },
	} {
		dir := fill(t, map[string]string{"old": "archived"})
		must(t, add(filepath.Join(dir, name)))
		_, err := Replace(t.Context(), dir, nil, archiveOf("archived"))
		if !errors.Is(err, ErrIrreplaceable) || !strings.Contains(err.Error(), ": "+name+" would be lost") {
			t.Errorf("a %s gives %v", name, err)
		}
	}
}

func TestReplaceLeavesKeptFiles(t *testing.T) {
	dir := fill(t, map[string]string{"x": "mine", "x~2": "mine", "copy": "theirs", "old": "archived", staging + "/x": "left by a kill"})
	elsewhere := fill(t, map[string]string{"y": "theirs"})
	mine := index.Sum([]byte("mine"))
	kept := []Kept{{mine, filepath.Join(dir, "x")}, {mine, filepath.Join(dir, "x~2")}, {index.Sum([]byte("theirs")), filepath.Join(elsewhere, "y")}}
	f, err := Replace(t.Context(), dir, kept, archiveOf("archived"))
	must(t, err)
	_, err = write(t, f, Original, sample{"x", "mine"}, sample{"y", "theirs"}, sample{"X", "new"}, sample{"old", "newer"})
	must(t, err)
	holds(t, dir, map[string]string{"x": "mine", "x~2": "mine", "y": "theirs", "X~3": "new", "old": "newer"})
}

func TestFailedWriteChangesNothing(t *testing.T) {
	for _, before := range []map[string]string{{}, {"old": "archived"}} {
		dir := fill(t, before)
		f, err := Replace(t.Context(), dir, nil, archiveOf("archived"))
		must(t, err)
		if _, err := write(t, f, Rank, sample{"unreadable", ""}, sample{"a", "written first"}); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("the error is %v", err)
		}
		holds(t, dir, before)

		_, err = f.Write(t.Context(), []Seed{{Source: "edited"}}, Rank, func(put func(int, []byte) error) error { return put(0, []byte("other")) })
		if err == nil || !strings.Contains(err.Error(), "edited has changed") {
			t.Errorf("bytes that do not match their ID give %v", err)
		}
		holds(t, dir, before)
	}
}
