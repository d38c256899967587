package store

import (
	"path/filepath"
	"strings"
	"testing"
)

// The archives in testdata were written by releases, and are never regenerated.
// Beside each is what it held then.
func TestReleasedFormatsStillOpen(t *testing.T) {
	paths, err := filepath.Glob("../testdata/format*.db")
	if err != nil || len(paths) != Format {
		t.Fatalf("got %v, want an archive for each of %d formats", paths, Format)
	}
	for _, path := range paths {
		a, want := with(t, t.TempDir(), readFile(t, path)), string(readFile(t, strings.TrimSuffix(path, ".db")+".txt"))
		requireSound(t, a)
		requireEqual(t, path, mustDump(t, a), want)

		merged := newArchive(t)
		must(t, Merge(ctx, merged.path, []string{a.path}, Options{}, MergeOptions{}))
		requireEqual(t, path+", merged", mustDump(t, merged), want)

		add(t, a, v1, afl(0, "s +new"))
		requireSound(t, a)
	}
}
