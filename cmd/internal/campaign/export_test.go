package campaign

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func export(t testing.TB, c *Campaign, manifest bool, read func(int) ([]byte, error)) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "a", "b")
	check(t, Export(t.Context(), dir, c, manifest, read))
	return dir
}

func readNumber(i int) ([]byte, error) { return fmt.Append(nil, i), nil }

func named(kind Kind, names ...string) *Campaign {
	c := &Campaign{}
	for _, name := range names {
		c.Entries = append(c.Entries, Entry{Name: name, Kind: kind})
	}
	return c
}

func TestExportRoundTrip(t *testing.T) {
	c := openOne(t, demoRun(t))
	dir := export(t, c, true, func(i int) ([]byte, error) { return c.Entries[i].Read() })
	wantSame(t, openOne(t, dir), c)
	wantSame(t, openOne(t, filepath.Join(dir, "queue")), c)
	run(t, dir, "zip", "-qr", "../x.zip", ".")
	wantSame(t, openOne(t, filepath.Join(dir, "../x.zip")), c)
	wantEqual(t, "inputs", len(openWith(t, Options{Plain: true}, dir)[0].Entries), len(c.Entries)-len(ofKind(c, Crash)))

	// The names alone still tell which campaign it is.
	check(t, os.Remove(filepath.Join(dir, manifestName)))
	bare := openOne(t, dir)
	if !slices.EqualFunc(bare.Entries, c.Entries, func(a, b Entry) bool { return a.Mark == b.Mark && a.Kind == b.Kind }) {
		t.Error("marks differ without the manifest")
	}
}

func TestExportHostileNames(t *testing.T) {
	names := []string{
		"../../up", "/etc/abs", `..\..\win`, "", ".", "..", "a/", "\x1b[2J\n", "\xff\x00", "x.png", "X.PNG", "a/x.png", "x~2.png",
		"é", "e\u0301", "É", "CON", ".hidden", "Thumbs.db", manifestName, "crashes", strings.Repeat("n", 5000), `"\q`, "a.zip",
	}
	c := &Campaign{
		Name: "../\xff", Layout: "\x1b", Described: true, Collection: true, Start: someTime.Add(1), Timeout: time.Second,
		Command: []string{"rm", "", "\xfe"}, InputFile: "/x", Mode: "qemu",
	}
	for kind := range Hang + 1 {
		for _, name := range names {
			i := len(c.Entries)
			c.Entries = append(c.Entries, Entry{
				Instance: name, Name: name, Kind: kind, QueueID: uint32(i), Time: time.Duration(i), Size: int64(len(fmt.Sprint(i))),
				Mark: ^uint64(i), Peer: name, PeerID: 7,
			})
		}
	}
	for _, manifest := range []bool{false, true} {
		dir := export(t, c, manifest, readNumber)
		written := map[string]bool{}
		for name := range readTree(t, filepath.Dir(filepath.Dir(dir))) {
			if !strings.HasPrefix(name, "a/b/") || strings.ContainsAny(name, "\x1b\n\\:") {
				t.Errorf("wrote %q", name)
			}
			written[strings.ToLower(name)] = true
		}
		delete(written, "a/b/"+manifestName)
		wantEqual(t, "files, ignoring case", len(written), len(c.Entries))
		if manifest {
			got := openOne(t, dir)
			for i := range c.Entries {
				wantEqual(t, "content", content(t, got.Entries[i]), fmt.Sprint(i))
				c.Entries[i].File = got.Entries[i].File
			}
			wantSame(t, got, c)
		}
	}
}

func TestExportReplacesNothing(t *testing.T) {
	dir := tree{"target/x.png": "mine", "outside/": ""}.write(t)
	link := filepath.Join(dir, "link")
	check(t, os.Symlink("target", link))
	check(t, os.Symlink("../outside", filepath.Join(link, "crashes")))
	check(t, Export(t.Context(), link, named(Find, "a/x.png", "b/x.png"), false, readNumber))
	wantError(t, Export(t.Context(), link, named(Crash, "c"), false, readNumber), "crashes")
	wantError(t, Export(t.Context(), link, named(Find, "y"), true, readNumber), "not empty")
	if got := readTree(t, dir); !maps.Equal(got, tree{"target/x.png": "mine", "target/x~2.png": "0", "target/x~3.png": "1"}) {
		t.Errorf("files: %v", got)
	}
}

func TestChangedExport(t *testing.T) {
	exported := readTree(t, export(t, named(Find, "a", "b"), true, readNumber))
	edit := func(from, to string) tree {
		return tree{manifestName: strings.Replace(exported[manifestName], from, to, 1)}
	}
	for want, change := range map[string]tree{
		"was added after":      {"queue/c": ""},
		"was changed after":    {"queue/a": "longer"},
		"is missing from":      edit(`"entries": [`, `"entries": [{"file": "../x", "kind": "find", "sha256": "`+strings.Repeat("0", 64)+`"},`),
		"is not an entry":      edit(`"entries": [`, `"entries": [null, {},`),
		"twice":                edit("queue/b", "queue/A"),
		"its format is 2":      edit(`"format": 1`, `"format": 2`),
		"unknown field":        edit(`"layout"`, `"layuot"`),
		"valid kind or sha256": edit(`"find"`, `"found"`),
		"unexpected end":       {manifestName: "{"},
	} {
		wantRefused(t, join(exported, change).write(t), want, "delete "+manifestName)
	}

	c := openOne(t, join(exported, tree{"queue/a": "9", "queue/.DS_Store": ""}).write(t))
	_, err := c.Entries[0].Read()
	wantError(t, err, "was changed after")

	dir, failure := t.TempDir(), errors.New("unreadable")
	if err := Export(t.Context(), dir, named(Find, "a"), true, func(int) ([]byte, error) { return nil, failure }); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	wantRefused(t, dir, "did not finish")
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(readTree(f, export(f, named(Crash, "a", "\xff"), true, readNumber))[manifestName]))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = parseManifest(data)

		// Any bytes survive as a name.
		encoded, err := json.Marshal(newManifest(&Campaign{Name: string(data)}))
		check(t, err)
		c, err := parseManifest(encoded)
		check(t, err)
		wantEqual(t, "name", c.Name, string(data))
	})
}
