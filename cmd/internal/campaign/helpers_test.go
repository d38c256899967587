package campaign

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// tree maps slash-separated paths to contents. A path ending in a slash is a folder.
type tree map[string]string

// someTime is the modification time of all files that a tree writes.
var someTime = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)

// write creates the files in a new folder called out.
func (files tree) write(t testing.TB) string {
	t.Helper()
	return files.writeTo(t, filepath.Join(t.TempDir(), "out"))
}

func (files tree) writeTo(t testing.TB, dir string) string {
	t.Helper()
	check(t, os.MkdirAll(dir, 0o777))
	for name, content := range files {
		path := filepath.Join(dir, name)
		if strings.HasSuffix(name, "/") {
			check(t, os.MkdirAll(path, 0o777))
			continue
		}
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, os.WriteFile(path, []byte(content), 0o666))
		check(t, os.Chtimes(path, someTime, someTime))
	}
	return dir
}

// under returns the files moved into dir.
func (files tree) under(dir string) tree {
	moved := tree{}
	for name, content := range files {
		moved[dir+"/"+name] = content
	}
	return moved
}

func readTree(t testing.TB, dir string) tree {
	t.Helper()
	files := tree{}
	check(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		files[filepath.ToSlash(path[len(dir)+1:])] = string(data)
		return err
	}))
	return files
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, dir string, argv ...string) {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
}

func openWith(t testing.TB, o Options, paths ...string) []*Campaign {
	t.Helper()
	set, err := Open(t.Context(), paths, o)
	check(t, err)
	t.Cleanup(func() { check(t, set.Close()) })
	return set.Campaigns
}

func openAll(t testing.TB, paths ...string) []*Campaign {
	t.Helper()
	return openWith(t, Options{}, paths...)
}

func openOne(t testing.TB, paths ...string) *Campaign {
	t.Helper()
	campaigns := openAll(t, paths...)
	if len(campaigns) != 1 {
		t.Fatalf("%v gave %d campaigns, want 1:\n%s", paths, len(campaigns), outline(t, campaigns))
	}
	return campaigns[0]
}

// wantError checks that err mentions all the parts.
func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func wantRefused(t testing.TB, path string, parts ...string) {
	t.Helper()
	_, err := Open(t.Context(), []string{path}, Options{})
	wantError(t, err, parts...)
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func content(t testing.TB, e Entry) string {
	t.Helper()
	data, err := e.Read()
	check(t, err)
	return string(data)
}

// outline gives a line for each campaign: its name, its layout, and the kind
// and content of each entry.
func outline(t testing.TB, campaigns []*Campaign) string {
	t.Helper()
	var lines []string
	for _, c := range campaigns {
		line := fmt.Sprintf("%s (%s)", c.Name, c.Layout)
		for _, e := range c.Entries {
			line += fmt.Sprintf(" %v=%s", e.Kind, content(t, e))
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// dump gives all of a campaign that does not depend on where it lies.
func dump(t testing.TB, c *Campaign) []string {
	t.Helper()
	lines := []string{fmt.Sprintf("%q %q %v %v %v %v %q %q %q",
		c.Name, c.Layout, c.Described, c.Collection, c.Start.UTC(), c.Timeout, c.Command, c.InputFile, c.Mode)}
	for _, e := range c.Entries {
		lines = append(lines, fmt.Sprintf("%q %q %v %d %v %d %x %q %d %x",
			e.Instance, e.Name, e.Kind, e.QueueID, e.Time, e.Size, e.Mark, e.Peer, e.PeerID, sha256.Sum256([]byte(content(t, e)))))
	}
	return lines
}

func wantSame(t testing.TB, got, want *Campaign) {
	t.Helper()
	g, w := dump(t, got), dump(t, want)
	for i := range min(len(g), len(w)) {
		if g[i] != w[i] {
			t.Fatalf("campaigns differ:\n got %s\nwant %s", g[i], w[i])
		}
	}
	wantEqual(t, "entries", len(g), len(w))
}

func ofKind(c *Campaign, kind Kind) []Entry {
	return slices.DeleteFunc(slices.Clone(c.Entries), func(e Entry) bool { return e.Kind != kind })
}

func skippedNames(c *Campaign) string {
	var names []string
	for _, s := range c.Skipped {
		names = append(names, filepath.Base(s.Path))
	}
	return strings.Join(names, " ")
}

// sha1Name is libFuzzer's name for an input.
func sha1Name(content string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(content))) }

// demoArchive holds five real AFL++ campaigns and their traces.
const demoArchive = "../../../testdata/demo/campaigns.tar.gz"

// demoRun unpacks the demo and returns one campaign's folder.
func demoRun(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	run(t, ".", "tar", "-xzf", demoArchive, "-C", dir, "demo/campaigns/run1")
	return filepath.Join(dir, "demo", "campaigns", "run1")
}

func writeFile(t testing.TB, name string, data *bytes.Buffer) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, data.Bytes(), 0o666))
	return path
}
