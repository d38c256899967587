package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/showmap"
)

// A queue holds the edges of each of a campaign's entries.
type queue [][]uint32

func generate(s shape, campaigns, finds int) []queue {
	m, queues := newModel(s), make([]queue, campaigns)
	for i := range queues {
		for _, g := range m.campaign(i, finds) {
			queues[i] = append(queues[i], g.trace.Edges)
		}
	}
	return queues
}

func statistics(queues []queue) map[string]float64 {
	frequency, holders := map[uint32]int{}, map[uint32]int{}
	var entries, pairs, novel int
	var similarity float64
	for _, q := range queues {
		seen := map[uint32]bool{}
		for i, edges := range q {
			known, shared := len(seen), 0
			for _, e := range edges {
				if holders[e]++; !seen[e] {
					seen[e] = true
					frequency[e]++
				}
				if _, ok := slices.BinarySearch(q[max(i-1, 0)], e); ok {
					shared++
				}
			}
			if len(seen) > known {
				novel++
			}
			entries, pairs = entries+1, pairs+len(edges)
			similarity += ratio(shared, max(len(edges)+len(q[max(i-1, 0)])-shared, 1))
		}
	}
	share := func(of map[uint32]int, low, high int) float64 {
		n := 0
		for _, v := range of {
			if low <= v && v <= high {
				n++
			}
		}
		return ratio(n, len(of))
	}
	return map[string]float64{
		"edges":                             float64(len(holders)),
		"edges an entry":                    ratio(pairs, entries),
		"entries with a new edge":           ratio(novel, entries),
		"similarity of neighbours":          similarity / float64(entries),
		"edges of one campaign":             share(frequency, 1, 1),
		"edges of every campaign":           share(frequency, len(queues), len(queues)),
		"edges of one entry":                share(holders, 1, 1),
		"edges of under 1% of entries":      share(holders, 1, entries/100),
		"edges of over half of all entries": share(holders, entries/2, entries),
	}
}

// recordedQueues reads a real set's traces straight from its tar file.
func recordedQueues(t *testing.T, path string) (queues []queue) {
	t.Helper()
	unpacked, err := exec.CommandContext(t.Context(), "xz", "-dc", path).Output()
	if err != nil {
		t.Fatal(err)
	}
	campaigns := map[string]map[string][]uint32{}
	for files := tar.NewReader(bytes.NewReader(unpacked)); ; {
		file, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		folder, name := filepath.Split(file.Name)
		if file.Typeflag != tar.TypeReg || !strings.Contains(folder, "/traces/") {
			continue
		}
		recorded, err := showmap.ReadTrace(files)
		if err != nil {
			t.Fatal(err)
		}
		if campaigns[folder] == nil {
			campaigns[folder] = map[string][]uint32{}
		}
		campaigns[folder][name] = recorded.Edges.ToArray()
	}
	for _, traces := range campaigns {
		var q queue
		for _, name := range slices.Sorted(maps.Keys(traces)) {
			q = append(q, traces[name])
		}
		queues = append(queues, q)
	}
	return queues
}

// Five generated campaigns must lie in the real sets' range, or within a fifth
// of it, on every statistic.
func TestModelResemblesRealSets(t *testing.T) {
	data := os.Getenv("MCMDB_DATA")
	if data == "" {
		t.Skip("MCMDB_DATA is not set")
	}
	recorded := map[string][]float64{}
	for _, s := range realSets {
		for name, value := range statistics(recordedQueues(t, filepath.Join(data, s.name+".tar.xz"))) {
			recorded[name] = append(recorded[name], value)
		}
	}
	for name, got := range statistics(generate(ordinary, 5, 1000)) {
		low, high := slices.Min(recorded[name]), slices.Max(recorded[name])
		t.Logf("%s: %.4g, and %.4g to %.4g in the real sets", name, got, low, high)
		if got < low*0.8 || got > high*1.2 {
			t.Errorf("%s is out of range", name)
		}
	}
}

func TestBroadShapeHasLongTraces(t *testing.T) {
	if got := statistics(generate(broad, 1, 1000))["edges an entry"]; got < 4750 || got > 5250 {
		t.Errorf("an entry has %.0f edges, want about 5,000", got)
	}
}

func TestCampaignsRepeatAndShareOnlyInitialEntries(t *testing.T) {
	const finds = 200
	first := newModel(ordinary).campaign(0, finds)
	m := newModel(ordinary)
	second := m.campaign(1, finds)
	if !reflect.DeepEqual(first, m.campaign(0, finds)) {
		t.Error("the same campaign came out differently")
	}
	inputs := map[index.ID]bool{}
	for _, g := range slices.Concat(first, second) {
		inputs[index.Sum(g.data)] = true
	}
	if want := initialEntries + 2*finds; len(inputs) != want {
		t.Errorf("two campaigns have %d inputs, want %d", len(inputs), want)
	}
}
