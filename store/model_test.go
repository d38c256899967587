package store

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcmdb/mcmdb/index"
)

// A model is what an archive should hold, in plain maps. Campaign n is a fixed
// series of entries, of which an archive has seen some number.
type model struct {
	*Archive
	lengths map[int]int
	traces  map[string]map[string]Trace // by build label, then input
}

const modelCampaigns = 5

// series returns campaign n as far as its first length finds. Campaigns share
// inputs, one of which crashes, but not marks. The last is a collection.
func series(n, length int) run {
	r := run{Campaign: Campaign{Name: fmt.Sprint("c", n), Described: true, Start: epoch.Add(time.Duration(n) * time.Hour)}}
	if r.Collection = n == modelCampaigns-1; r.Collection {
		length = 3
	}
	r.entries = []Entry{entry(Initial, "seed"), entry(Initial, fmt.Sprint("input", n%2)), entry(Initial, "")}
	for i := range length {
		e := entry(Find, []string{"input", "longer input", "input", "bad"}[(n+i)%4]+fmt.Sprint((n*7+i*3)%5))
		e.QueueID, e.Mark = uint32(3+i), uint64(1+100*n+i)
		r.entries = append(r.entries, e)
	}
	return r
}

func (m *model) offer(label string, input string, t Trace) {
	if m.traces[label] == nil {
		m.traces[label] = make(map[string]Trace)
	}
	if old, ok := m.traces[label][input]; !ok || cmp.Or(cmp.Compare(t.Outcome, old.Outcome), cmp.Compare(t.Time, old.Time)) < 0 {
		m.traces[label][input] = t
	}
}

func (m *model) has(input string) bool {
	for n, length := range m.lengths {
		if slices.ContainsFunc(series(n, length).entries, func(e Entry) bool { return e.Name == input }) {
			return true
		}
	}
	return false
}

func (m *model) ingest(t *rapid.T) {
	n, length := rapid.IntRange(0, modelCampaigns-1).Draw(t, "campaign"), rapid.IntRange(1, 8).Draw(t, "length")
	b := rapid.SampledFrom([]Build{v1, v2}).Draw(t, "build")
	slowness, busy := rapid.IntRange(1, 3).Draw(t, "slowness"), rapid.IntRange(0, 20).Draw(t, "hanging entry")
	r := series(n, length)
	var traces []Trace
	for i, e := range r.entries {
		trace := traceOf(b, e.Name)
		if trace.Time *= time.Duration(slowness); i == busy && trace.Outcome == Normal {
			trace = Trace{Input: trace.Input, Size: trace.Size, Outcome: TimedOut}
		}
		traces = append(traces, trace)
		m.offer(b.Label, e.Name, trace)
	}
	add(t, m.Archive, b, r, traces...)
	m.lengths[n] = max(m.lengths[n], length)
}

func (m *model) merge(t *rapid.T, from *model) {
	must(t, Merge(ctx, m.path, []string{from.path}, Options{}, MergeOptions{}))
	for label, traces := range from.traces {
		if m.traces[label] == nil {
			m.traces[label] = make(map[string]Trace)
		}
		for input, trace := range traces {
			if from.has(input) {
				m.offer(label, input, trace)
			}
		}
	}
	for n, length := range from.lengths {
		m.lengths[n] = max(m.lengths[n], length)
	}
}

func (m *model) remove(t *rapid.T) {
	if len(m.lengths)+len(m.traces) == 0 {
		t.Skip("nothing to remove")
	}
	target := targetOf(t, m.Archive)
	part := Target{Name: "t"}
	if i := rapid.IntRange(0, len(target.Campaigns)+len(target.Builds)-1).Draw(t, "item"); i < len(target.Campaigns) {
		part.Campaigns = target.Campaigns[i : i+1]
		delete(m.lengths, int(part.Campaigns[0].Name[1]-'0'))
	} else {
		part.Builds = []Build{target.Builds[i-len(target.Campaigns)]}
		delete(m.traces, part.Builds[0].Label)
	}
	must(t, m.Update(ctx, func(tx *Tx) error { return tx.Remove(ctx, part) }))
}

func (m *model) compact(t *rapid.T) {
	keep := rapid.IntRange(0, 1).Draw(t, "builds to keep")
	if keep == 1 && len(m.traces) == 2 {
		delete(m.traces, targetOf(t, m.Archive).Builds[0].Label)
	}
	must(t, m.Compact(ctx, CompactOptions{KeepBuilds: keep}))
	for _, traces := range m.traces {
		maps.DeleteFunc(traces, func(input string, _ Trace) bool { return !m.has(input) })
	}
}

// verify compares the archive's indexes, whole and of some campaigns, with
// those that index.Learn makes of the model.
func (m *model) verify(t *rapid.T) {
	requireSound(t, m.Archive)
	must(t, m.View(ctx, func(s *Snapshot) error {
		target, _ := s.Target("t")
		requireEqual(t, "campaigns and builds", fmt.Sprint(len(target.Campaigns), len(target.Builds)), fmt.Sprint(len(m.lengths), len(m.traces)))
		for _, b := range target.Builds {
			for skip := range max(min(len(target.Campaigns), 2), 1) {
				h, err := s.History(ctx, b, target.Campaigns[skip:]...)
				must(t, err)
				var history []index.Campaign
				for i, n := range slices.Sorted(maps.Keys(m.lengths))[skip:] {
					history = append(history, m.campaign(t, s, n, h.Members[i], m.traces[b.Label]))
				}
				got, err := dumpIndex(h.Index)
				must(t, err)
				want, err := dumpIndex(index.Learn(history))
				must(t, err)
				requireEqual(t, "index of "+b.Label, got, want)
			}
		}
		return nil
	}))
}

func (m *model) campaign(t *rapid.T, s *Snapshot, n int, member Member, traces map[string]Trace) index.Campaign {
	want := series(n, m.lengths[n])
	entries, err := s.Entries(member.Campaign)
	must(t, err)
	requireEqual(t, "entries", fmt.Sprint(member.Name, len(entries)), fmt.Sprint(want.Name, len(want.entries)))

	c, untraced := index.Campaign{Collection: want.Collection}, make(map[string]bool)
	for _, e := range entries {
		data, err := s.Input(e.Input)
		must(t, err)
		requireEqual(t, "input", string(data), e.Name)
		switch trace, ok := traces[e.Name]; {
		case e.Size == 0:
		case !ok:
			untraced[e.Name], c.Collection = true, c.Collection || e.Key
		case trace.Outcome == Normal:
			candidate := index.Candidate{Input: index.Input{ID: e.Input, Size: e.Size, Time: trace.Time}, Edges: trace.Edges, Classes: trace.Classes}
			c.Entries = append(c.Entries, index.Entry{Candidate: candidate, QueueID: e.QueueID, Initial: e.Kind == Initial})
		}
	}
	requireEqual(t, "untraced", fmt.Sprint(member.Untraced), fmt.Sprint(len(untraced)))
	return c
}

func TestAgainstModel(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			must(t, flag.Set(name, value))
		}
	}
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		must(t, err)
		var models [2]*model
		for i := range models {
			a, err := Create(filepath.Join(dir, fmt.Sprint(i)), Options{})
			must(t, err)
			models[i] = &model{a, make(map[int]int), make(map[string]map[string]Trace)}
		}
		last := 0
		pick := func(t *rapid.T) *model {
			last = rapid.IntRange(0, 1).Draw(t, "archive")
			return models[last]
		}
		ingest := func(t *rapid.T) { pick(t).ingest(t) }
		t.Repeat(map[string]func(*rapid.T){
			"ingest":       ingest,
			"ingest again": ingest,
			"merge":        func(t *rapid.T) { m := pick(t); m.merge(t, models[1-last]) },
			"rm":           func(t *rapid.T) { pick(t).remove(t) },
			"compact":      func(t *rapid.T) { pick(t).compact(t) },
			"":             func(t *rapid.T) { models[last].verify(t) },
		})
	})
}
