package ingest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/showmap"
)

// traceFiles finds the trace file of each entry of a campaign.
type traceFiles struct {
	folders map[string]traceFolder // by instance
	// bases counts the entries of an instance that share a base name.
	bases map[[2]string]int
}

type traceFolder struct {
	path string
	// renamed maps normal names to the names on disk, for traces that travelled
	// otherwise than their campaign.
	renamed func() map[string]string
}

// findTraces looks under root for a folder named after the campaign, and in
// that for one named after each instance. Either may be left out where there is
// only one.
func findTraces(root string, c *campaign.Campaign, several bool) (*traceFiles, error) {
	if info, err := os.Stat(root); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", root)
	}
	root, ok := subfolder(root, c.Name)
	if !ok && several {
		return nil, fmt.Errorf("%s has no folder %q for campaign %s", root, c.Name, c.Path)
	}
	files := &traceFiles{folders: make(map[string]traceFolder), bases: make(map[[2]string]int)}
	for _, e := range c.Entries {
		if e.Kind == campaign.Initial || e.Kind == campaign.Find {
			files.folders[e.Instance] = traceFolder{}
			files.bases[[2]string{e.Instance, path.Base(e.Name)}]++
		}
	}
	for instance := range files.folders {
		dir, ok := subfolder(root, instance)
		if !ok && len(files.folders) > 1 {
			return nil, fmt.Errorf("%s has no folder %q for that instance of %s", root, instance, c.Path)
		}
		files.folders[instance] = traceFolder{dir, sync.OnceValue(func() map[string]string { return normalNames(dir) })}
	}
	return files, nil
}

// subfolder returns the folder of that name in dir, or else dir.
func subfolder(dir, name string) (string, bool) {
	if info, err := os.Stat(filepath.Join(dir, name)); filepath.IsLocal(name) && err == nil && info.IsDir() {
		return filepath.Join(dir, name), true
	}
	return dir, false
}

func normalNames(dir string) map[string]string {
	listed, _ := os.ReadDir(dir) // if this fails, so does opening a trace in it
	names := make(map[string]string, len(listed))
	for _, file := range listed {
		names[campaign.NormalName(file.Name())] = file.Name()
	}
	return names
}

// open opens an entry's trace. It is safe for concurrent use.
func (t *traceFiles) open(e *campaign.Entry) (*os.File, error) {
	folder, base := t.folders[e.Instance], path.Base(e.Name)
	names := []func() string{func() string { return filepath.FromSlash(e.Name) }}
	// afl-showmap flattens sub-folders, so of two like names one trace is lost.
	if t.bases[[2]string{e.Instance, base}] == 1 {
		names = append(names, func() string { return filepath.Base(e.File) }, func() string { return folder.renamed()[base] })
	}
	for _, name := range names {
		if name := name(); filepath.IsLocal(name) {
			if f, err := os.Open(filepath.Join(folder.path, name)); !errors.Is(err, fs.ErrNotExist) {
				return f, err
			}
		}
	}
	return nil, fmt.Errorf("%s is missing: it should be the trace of %s", filepath.Join(folder.path, e.Name), e.File)
}

// times holds the execution times of a campaign's entries.
type times struct {
	path string
	// byName has each row under its name and under every tail of that, since a
	// row may give a path. A tail of rows that disagree has zero.
	byName map[string]time.Duration
}

func readTimes(file string, c *campaign.Campaign) (times, error) {
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = filepath.Join(file, c.Name+".csv")
	}
	f, err := os.Open(file)
	if err != nil {
		return times{}, err
	}
	defer func() { _ = f.Close() }()
	rows, err := showmap.ReadTimes(f)
	if err != nil {
		return times{}, fmt.Errorf("%s: %w", file, err)
	}

	t := times{file, make(map[string]time.Duration, len(rows))}
	whole := make(map[string]time.Duration, len(rows))
	for name, d := range rows {
		name = campaign.NormalName(name)
		whole[name] = d
		// The longest tail looked up is CAMPAIGN/INSTANCE/queue/NAME.
		parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' })
		for n := 1; n <= min(len(parts), 4) && len(parts) > 1; n++ {
			tail := path.Join(parts[len(parts)-n:]...)
			if earlier, seen := t.byName[tail]; seen && earlier != d {
				t.byName[tail] = 0
			} else {
				t.byName[tail] = d
			}
		}
	}
	maps.Copy(t.byName, whole)
	return t, nil
}

// of returns an entry's time by the most exact row for it, or zero.
func (t times) of(c *campaign.Campaign, e *campaign.Entry) time.Duration {
	if len(t.byName) == 0 {
		return 0
	}
	for _, folder := range []string{
		path.Join(c.Name, e.Instance, "queue"), path.Join(c.Name, e.Instance),
		path.Join(e.Instance, "queue"), e.Instance, c.Name, "",
	} {
		if d := t.byName[path.Join(folder, e.Name)]; d > 0 {
			return d
		}
	}
	return t.byName[campaign.NormalName(filepath.Base(e.File))]
}
