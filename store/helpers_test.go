package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

// ctx outlives a test's own context, which is cancelled before cleanups run.
var ctx = context.Background()

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// newArchive returns an empty archive that must be sound when the test ends.
func newArchive(t testing.TB) *Archive {
	t.Helper()
	a, err := Create(filepath.Join(t.TempDir(), "test.db"), Options{Wait: time.Minute})
	must(t, err)
	t.Cleanup(func() { requireSound(t, a) })
	return a
}

func requireSound(t failer, a *Archive) {
	t.Helper()
	if problems, err := a.Check(ctx); err != nil || len(problems) > 0 {
		t.Fatalf("archive unsound: %v %v", err, problems)
	}
}

func readFile(t failer, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// A run is a campaign as a test describes it: inputs are their own names.
type run struct {
	Campaign
	entries []Entry
}

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func entry(kind Kind, input string) Entry {
	return Entry{Input: index.Sum([]byte(input)), Size: int64(len(input)), Kind: kind, Name: input}
}

// afl describes a campaign by words such as "seed", "+find", "!crash" and
// "<peer:import". A word "name:" starts an instance. A find's mark is its name
// up to any "/", so that "+a/trimmed" is "+a" with other bytes.
func afl(start int, words string) run {
	r := run{Campaign: Campaign{Name: "out", Described: true, Start: epoch.Add(time.Duration(start) * time.Hour)}}
	instance, queueID := "", uint32(0)
	for word := range strings.FieldsSeq(words) {
		if name, ok := strings.CutSuffix(word, ":"); ok {
			instance, queueID = name, 0
			continue
		}
		e := entry(Initial, word)
		description, _, _ := strings.Cut(word, "/")
		switch peer, input, _ := strings.Cut(word[1:], ":"); word[0] {
		case '+':
			e = entry(Find, word[1:])
			e.Mark = inputMark(index.Sum([]byte(description)))
		case '!':
			e = entry(Crash, word[1:])
		case '<':
			e = entry(Find, input)
			e.Peer, e.PeerID = peer, 1
		}
		e.Instance, e.QueueID = instance, queueID
		r.entries, queueID = append(r.entries, e), queueID+1
	}
	return r
}

// folder describes a plain folder by its inputs.
func folder(start int, inputs string) run {
	r := run{Campaign: Campaign{Name: "corpus", Start: epoch.Add(time.Duration(start) * time.Hour)}}
	for input := range strings.FieldsSeq(inputs) {
		r.entries = append(r.entries, entry(Find, input))
	}
	return r
}

// traceOf is a program: it makes up a trace from an input and a build.
func traceOf(b Build, input string) Trace {
	t := Trace{Input: index.Sum([]byte(input)), Size: int64(len(input))}
	random := rand.New(rand.NewPCG(inputMark(t.Input), inputMark(b.ID)))
	if strings.Contains(input, "bad") {
		t.Outcome = Crashed
		return t
	}
	t.Time = time.Duration(1+random.IntN(5)) * time.Millisecond
	for edge := range uint32(40) {
		if random.IntN(int(edge)/2+1) == 0 {
			t.Edges, t.Classes = append(t.Edges, edge*5000), append(t.Classes, uint8(1+random.IntN(8)))
		}
	}
	return t
}

// add ingests a run, with the given traces or else those of traceOf.
func add(t failer, a *Archive, b Build, r run, traces ...Trace) (stored Campaign, change Change) {
	t.Helper()
	var inputs [][]byte
	made := len(traces) == 0
	for _, e := range r.entries {
		if inputs = append(inputs, []byte(e.Name)); made && e.Kind.Queued() {
			traces = append(traces, traceOf(b, e.Name))
		}
	}
	must(t, a.Update(ctx, func(tx *Tx) (err error) {
		must(t, tx.AddInputs(inputs))
		must(t, tx.AddTraces(b, traces))
		stored, change, err = tx.AddCampaign(ctx, b, r.Campaign, r.entries)
		must(t, err)
		_, err = tx.Reindex(ctx, b)
		return err
	}))
	return stored, change
}

// dump describes all that an archive holds, without refs or the clock.
func dump(a *Archive) (text string, err error) {
	err = a.View(ctx, func(s *Snapshot) (err error) {
		text, err = dumpSnapshot(s)
		return err
	})
	return text, err
}

func dumpSnapshot(s *Snapshot) (string, error) {
	var out strings.Builder
	for _, target := range s.Targets() {
		inputs, err := s.CountInputs(target.Name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "target %s: %d inputs\n", target.Name, inputs)
		for _, c := range target.Campaigns {
			if err := dumpCampaign(&out, s, c); err != nil {
				return "", err
			}
		}
		slices.SortFunc(target.Builds, func(x, y Build) int { return x.ID.Compare(y.ID) })
		for _, b := range target.Builds {
			fmt.Fprintf(&out, "build %s %q %q unstable=%t\n", b.ID.Short(), b.Label, b.Command, b.Unstable)
			h, err := s.History(ctx, b)
			if err == nil {
				err = dumpHistory(&out, h)
			}
			if err != nil {
				return "", err
			}
		}
	}
	return out.String(), nil
}

func dumpCampaign(out *strings.Builder, s *Snapshot, c Campaign) error {
	fmt.Fprintf(out, "campaign %s %q %q collection=%t described=%t %s %s %d/%d/%d\n",
		c.ID.Short(), c.Name, c.Layout, c.Collection, c.Described, c.Start.Format(time.RFC3339Nano), c.Timeout, c.Entries, c.Crashes, c.Hangs)
	entries, err := s.Entries(c)
	for _, e := range entries {
		data, err := s.Input(e.Input)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  %s %q %q #%d %s mark=%x peer=%q#%d key=%t %d bytes %.40q\n", e.Kind, e.Instance, e.Name, e.QueueID, e.Time, e.Mark, e.Peer, e.PeerID, e.Key, e.Size, data)
	}
	return err
}

func dumpHistory(out *strings.Builder, h *History) error {
	for i, m := range h.Members {
		c, err := h.Coverage(i)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  member %s untraced=%d failed=%d behind=%t %v %v %v\n", m.ID.Short(), m.Untraced, m.Failed, m.Behind, c.Edges.ToArray(), c.Handed.ToArray(), c.Debuts)
	}
	text, err := dumpIndex(h.Index)
	out.WriteString(text)
	return err
}

func dumpIndex(x *index.Index) (string, error) {
	lines := []string{fmt.Sprintf("  K=%d, %d candidates\n", x.Campaigns, x.Candidates)}
	input := func(in *index.Input) string { return fmt.Sprint(in.ID.Short(), "/", in.Size, "/", in.Time) }
	for _, e := range x.Edges {
		fastest, err := x.Source.Candidate(e.Fastest.Ref)
		if err != nil {
			return "", err
		}
		lines = append(lines, fmt.Sprintf("  edge %d f=%d g=%d debut=%d collected=%t holders=%d %s=%s %s\n",
			e.ID, e.Frequency, e.Handed, e.Debut, e.Collected, e.Holders, input(e.Fastest), input(&fastest.Input), input(e.Smallest)))
	}
	edges := len(lines)
	err := x.Source.Scan(ctx, index.WithClasses, func(c index.Candidate) error {
		lines = append(lines, fmt.Sprintf("  candidate %s %d %d\n", input(&c.Input), c.Edges, c.Classes))
		return nil
	})
	slices.Sort(lines[edges:])
	return strings.Join(lines, ""), err
}

func mustDump(t failer, a *Archive) string {
	t.Helper()
	text, err := dump(a)
	must(t, err)
	return text
}

func requireEqual(t failer, what, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got+"\n(end)", "\n"), strings.Split(want+"\n(end)", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s, line %d:\n got %s\nwant %s", what, i+1, gotLines[i], wantLines[i])
		}
	}
}

func view[T any](t failer, a *Archive, read func(*Snapshot) (T, error)) (result T) {
	t.Helper()
	must(t, a.View(ctx, func(s *Snapshot) (err error) {
		result, err = read(s)
		return err
	}))
	return result
}

func targetOf(t failer, a *Archive) Target {
	t.Helper()
	return view(t, a, func(s *Snapshot) (Target, error) { return s.Target("t") })
}

var v1, v2 = RecordedBuild("t", "v1"), RecordedBuild("t", "v2")
