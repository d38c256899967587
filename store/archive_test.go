package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

func TestInputsComeBackByteForByte(t *testing.T) {
	inputs := [][]byte{{}, {0}, bytes.Repeat([]byte("large"), 1<<19)}
	for i := range 3 * blockSlots {
		inputs = append(inputs, fmt.Append(nil, i))
	}
	a := newArchive(t)
	must(t, a.Update(ctx, func(tx *Tx) error { return tx.AddInputs(slices.Concat(inputs, inputs)) }))
	must(t, a.View(ctx, func(s *Snapshot) error {
		for _, want := range inputs {
			if got, err := s.Input(index.Sum(want)); err != nil || !bytes.Equal(got, want) {
				t.Errorf("got %.20q, %v, want %.20q", got, err, want)
			}
		}
		// This ID has a stored input's tag.
		absent := index.Sum(inputs[1])
		absent[31]++
		if _, err := s.Input(absent); !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v, want ErrNotFound", err)
		}
		return nil
	}))
}

func TestScanningAndHashingFindTheSame(t *testing.T) {
	a := sample(t)
	ids := []index.ID{index.Sum([]byte("absent")), index.Sum([]byte("s")), index.Sum([]byte("s"))}
	for n := range 3 * maxScans {
		ids = append(ids, index.Sum(fmt.Append(nil, n)))
		must(t, a.Update(ctx, func(tx *Tx) error { return tx.AddInputs([][]byte{fmt.Append(nil, n)}) }))
		held := view(t, a, func(s *Snapshot) ([]bool, error) { return s.Holds(ids) })
		if held[0] || slices.Contains(held[1:], false) {
			t.Fatalf("after %d look-ups: %v", n, held)
		}
	}
}

func TestFailedUpdateLeavesNothing(t *testing.T) {
	a, failure := newArchive(t), errors.New("no")
	err := a.Update(ctx, func(tx *Tx) error {
		must(t, tx.AddInputs([][]byte{[]byte("lost")}))
		_, err := tx.Input(index.Sum([]byte("lost")))
		return errors.Join(err, failure)
	})
	if !errors.Is(err, failure) {
		t.Fatal(err)
	}
	add(t, a, v1, folder(0, "kept"))
	held := view(t, a, func(s *Snapshot) ([]bool, error) {
		return s.Holds([]index.ID{index.Sum([]byte("lost")), index.Sum([]byte("kept"))})
	})
	requireEqual(t, "held", fmt.Sprint(held), "[false true]")
}

func TestCampaignNeedsItsInputs(t *testing.T) {
	err := newArchive(t).Update(ctx, func(tx *Tx) error {
		_, _, err := tx.AddCampaign(ctx, v1, Campaign{}, []Entry{entry(Find, "absent")})
		return err
	})
	if !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}

func TestWhichTraceIsKept(t *testing.T) {
	normal := Trace{Edges: []uint32{1}, Classes: []uint8{1}, Time: 20}
	with := func(change func(*Trace)) Trace { t := normal; change(&t); return t }
	for name, pair := range map[string][2]Trace{
		"normal":        {normal, {Outcome: TimedOut, Timeout: time.Hour}},
		"faster":        {normal, with(func(t *Trace) { t.Time = 21 })},
		"timed":         {normal, with(func(t *Trace) { t.Time = 0 })},
		"busy machine":  {with(func(t *Trace) { t.Time, t.Reference = 30, 20 }), with(func(t *Trace) { t.Reference = 10 })},
		"higher limit":  {{Outcome: TimedOut, Timeout: 2, Time: 2}, {Outcome: TimedOut, Timeout: 1, Time: 1}},
		"without limit": {{Outcome: Crashed}, {Outcome: OutOfMemory, Memory: 1 << 30}},
	} {
		for _, order := range permutations(pair[:]) {
			a, r := newArchive(t), folder(0, "a")
			for _, trace := range order {
				trace.Input, trace.Size = r.entries[0].Input, 1
				add(t, a, v1, r, trace)
			}
			got := view(t, a, func(s *Snapshot) (got string, err error) {
				err = s.Traces(ctx, v1, inputsOf(r.entries), index.InputsOnly, func(_ int, t Trace) error {
					got = fmt.Sprint(t.Outcome, t.Time)
					return nil
				})
				return got, err
			})
			requireEqual(t, name, got, fmt.Sprint(pair[0].Outcome, pair[0].Time))
		}
	}
}

func TestInvalidTracesAreRefused(t *testing.T) {
	for _, trace := range []Trace{
		{Edges: []uint32{2, 1}, Classes: []uint8{1, 1}},
		{Edges: []uint32{1}},
		{Edges: []uint32{1}, Classes: []uint8{9}},
		{Edges: []uint32{maxEdgeID + 1}, Classes: []uint8{1}},
	} {
		if newArchive(t).Update(ctx, func(tx *Tx) error { return tx.AddTraces(v1, []Trace{trace}) }) == nil {
			t.Errorf("%v was accepted", trace)
		}
	}
}

func TestKeyEntriesAloneRebuildFrequencies(t *testing.T) {
	a := sample(t)
	all := view(t, a, func(s *Snapshot) (*History, error) { return s.History(ctx, v1, s.Targets()[0].Campaigns[:3]...) })

	// A build that behaves as v1 does, on which only the key entries are traced.
	twin, traced, entries := RecordedBuild("t", "twin"), 0, 0
	must(t, a.Update(ctx, func(tx *Tx) error {
		for _, m := range all.Members {
			list, err := tx.Entries(m.Campaign)
			must(t, err)
			for _, e := range list {
				if entries++; e.Key {
					traced++
					must(t, tx.AddTraces(twin, []Trace{traceOf(v1, e.Name)}))
				}
			}
		}
		return nil
	}))
	quick := view(t, a, func(s *Snapshot) (*History, error) { return s.History(ctx, twin, s.Targets()[0].Campaigns[:3]...) })
	if same := func(x, y index.Edge) bool {
		return x.ID == y.ID && x.Frequency == y.Frequency && x.Handed == y.Handed && x.Debut == y.Debut
	}; !slices.EqualFunc(quick.Index.Edges, all.Index.Edges, same) || quick.Index.Campaigns != 3 {
		t.Errorf("got %v, want %v", quick.Index.Edges, all.Index.Edges)
	}
	if 2*traced > entries {
		t.Errorf("%d of %d entries are key", traced, entries)
	}
}

func TestMergeIsAUnion(t *testing.T) {
	parts := []*Archive{newArchive(t), newArchive(t), newArchive(t)}
	add(t, parts[0], v1, afl(0, "s +a !x"))
	add(t, parts[1], v1, afl(0, "s +a +b"))
	add(t, parts[1], v2, afl(1, "s +c"))
	add(t, parts[2], RecordedBuild("other", "v1"), folder(2, "s a"))
	// Two machines of different speeds.
	for i, part := range parts[:2] {
		trace := traceOf(v1, "m")
		trace.Time, trace.Reference = time.Duration(100+150*i), time.Duration(10+20*i)
		add(t, part, v1, folder(3, "m"), trace)
	}

	var want string
	for i, order := range permutations([]string{parts[0].path, parts[1].path, parts[2].path}) {
		a := newArchive(t)
		must(t, Merge(ctx, a.path, order, Options{}, MergeOptions{}))
		if i == 0 {
			want = mustDump(t, a)
		}
		requireEqual(t, "in another order", mustDump(t, a), want)
		before := readFile(t, a.path)
		must(t, Merge(ctx, a.path, append(order, a.path), Options{}, MergeOptions{}))
		if !bytes.Equal(readFile(t, a.path), before) {
			t.Error("merging again changed the file")
		}
	}
}

func TestMergeWithoutCrashes(t *testing.T) {
	private, public := newArchive(t), newArchive(t)
	add(t, private, v1, afl(0, "s +a +badfind !secret"))
	add(t, private, v1, folder(1, "b badfile"))
	add(t, private, RecordedBuild("other", "v1"), folder(2, "elsewhere"))
	must(t, Merge(ctx, public.path, []string{private.path}, Options{}, MergeOptions{Target: "t", NoCrashes: true}))
	requireEqual(t, "campaigns", outline(t, public), "+b | s +a")
	var ids []index.ID
	for _, input := range []string{"badfind", "secret", "badfile", "elsewhere"} {
		ids = append(ids, index.Sum([]byte(input)))
	}
	if held := view(t, public, func(s *Snapshot) ([]bool, error) { return s.Holds(ids) }); slices.Contains(held, true) {
		t.Errorf("bytes held: %v", held)
	}

	before := mustDump(t, private)
	must(t, Merge(ctx, private.path, []string{public.path}, Options{}, MergeOptions{}))
	requireEqual(t, "merged back", mustDump(t, private), before)

	// The folder makes its campaign whole again, and is not taken for the next.
	add(t, public, v1, folder(1, "b badfile"))
	requireEqual(t, "ingested again", outline(t, public), "+b +badfile | s +a")
}

func TestOneSourceKnowsThatAnothersInputCrashes(t *testing.T) {
	old, shard, public := newArchive(t), newArchive(t), newArchive(t)
	add(t, old, v1, folder(0, "a b"))
	add(t, shard, v2, folder(0, "a b"), Trace{Input: index.Sum([]byte("b")), Size: 1, Outcome: Crashed})
	must(t, Merge(ctx, public.path, []string{old.path, shard.path}, Options{}, MergeOptions{NoCrashes: true}))
	requireEqual(t, "campaigns", outline(t, public), "+a")
}

func TestOrigins(t *testing.T) {
	ids := []index.ID{index.Sum([]byte("s")), index.Sum([]byte("crash")), index.Sum([]byte("absent"))}
	got := view(t, sample(t), func(s *Snapshot) (got string, err error) {
		err = s.Origins(ctx, "t", ids, func(i int, c Campaign, e Entry) bool {
			got += fmt.Sprintf("%d:%s@%d ", i, e.Kind, c.Start.Hour())
			return i == 1
		})
		return got, err
	})
	requireEqual(t, "origins", got, "0:initial@0 1:crash@0 1:crash@1 1:crash@2 ")
}

func TestNewTracesLeaveOtherCampaignsAlone(t *testing.T) {
	a := sample(t) // on v2, only the last campaign is measured
	must(t, a.Update(ctx, func(tx *Tx) error {
		must(t, tx.AddTraces(v2, []Trace{traceOf(v2, "1-1")}))
		h, err := tx.History(ctx, v2)
		requireEqual(t, "campaigns read again", fmt.Sprint(len(h.state.fresh)), "1")
		return err
	}))
}

func TestMergeRefusesContradictions(t *testing.T) {
	a, b, empty := newArchive(t), newArchive(t), newArchive(t)
	add(t, a, v1, folder(0, "x"))
	add(t, b, v1, folder(0, "x"), traceOf(v2, "x"))
	for into, sources := range map[*Archive][]string{a: {b.path}, empty: {a.path, b.path}} {
		before := readFile(t, into.path)
		if err := Merge(ctx, into.path, sources, Options{}, MergeOptions{}); !errors.Is(err, ErrContradiction) || !bytes.Equal(readFile(t, into.path), before) {
			t.Errorf("got %v, want ErrContradiction and no change", err)
		}
	}
}

func TestCompactKeepsContentLinksAndPermissions(t *testing.T) {
	a := sample(t)
	doomed := Target{Name: "t", Campaigns: targetOf(t, a).Campaigns[:2]}
	must(t, a.Update(ctx, func(tx *Tx) error { return tx.Remove(ctx, doomed) }))
	want, size := mustDump(t, a), len(readFile(t, a.path))

	link := &Archive{path: filepath.Join(t.TempDir(), "link.db")}
	must(t, errors.Join(os.Symlink(a.path, link.path), os.Chmod(a.path, 0o640), link.Compact(ctx, CompactOptions{})))
	requireEqual(t, "compacted", mustDump(t, a), want)
	info, err := os.Stat(a.path)
	if must(t, err); info.Size() >= int64(size) || info.Mode().Perm() != 0o640 {
		t.Errorf("%d bytes became %d, with mode %s", size, info.Size(), info.Mode())
	}
	_, err = os.Readlink(link.path)
	must(t, err)
}

func TestWaitingForTheLock(t *testing.T) {
	a, notices := newArchive(t), 0
	impatient := &Archive{path: a.path, options: Options{Wait: 200 * time.Millisecond, Waiting: func() { notices++ }}}
	cancelled, cancel := context.WithCancel(ctx)
	patient := &Archive{path: a.path, options: Options{Wait: time.Hour, Waiting: cancel}}
	nothing := func(*Snapshot) error { return nil }
	must(t, a.Update(ctx, func(*Tx) error {
		if err := impatient.View(ctx, nothing); !errors.Is(err, ErrLocked) || notices != 1 {
			t.Errorf("got %v after %d notices, want ErrLocked after one", err, notices)
		}
		if err := patient.View(cancelled, nothing); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want context.Canceled", err)
		}
		return nil
	}))
	must(t, a.View(ctx, func(*Snapshot) error { return impatient.View(ctx, nothing) }))
}

func TestWritersAndCompactionShareAnArchive(t *testing.T) {
	const writers, each = 4, 5
	path := filepath.Join(t.TempDir(), "shared.db")
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			a, err := Create(path, Options{Wait: time.Minute})
			for i := 0; i < each && err == nil; i++ {
				r := afl(w, fmt.Sprintf("s +%d-%d", w, i))
				err = a.Update(ctx, func(tx *Tx) error {
					inputsErr := tx.AddInputs([][]byte{[]byte("s"), []byte(r.entries[1].Name)})
					_, _, err := tx.AddCampaign(ctx, v1, r.Campaign, r.entries)
					return errors.Join(inputsErr, err)
				})
				if w%2 == 0 {
					err = errors.Join(err, a.Compact(ctx, CompactOptions{}))
				}
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	a := &Archive{path: path}
	requireSound(t, a)
	names, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	requireEqual(t, "campaigns and files", fmt.Sprint(len(targetOf(t, a).Campaigns), len(names)), fmt.Sprint(writers*each, 1))
}
