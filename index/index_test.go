package index_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/mcmdb/mcmdb/index"
)

func TestRareAndMiss(t *testing.T) {
	for _, c := range []struct {
		campaigns, frequency, handed int
		rare                         bool
		miss                         float64
	}{
		{0, 1, 0, true, 1.0 / 3}, // collections alone count as one campaign
		{1, 1, 0, true, 1.0 / 3},
		{2, 1, 0, true, 2.0 / 4},
		{4, 2, 0, false, 3.0 / 6},
		{5, 2, 0, true, 4.0 / 7},
		{5, 5, 0, false, 1.0 / 7},
		{5, 5, 5, false, 1.0 / 2},
		{10, 6, 5, false, 5.0 / 7}, // found once in five campaigns, then handed to five more
	} {
		x, e := index.New(c.campaigns, 0, nil, nil), index.Edge{Frequency: c.frequency, Handed: c.handed}
		if x.Rare(e) != c.rare || x.Miss(e) != c.miss {
			t.Errorf("%+v: got rare %v and miss %v", c, x.Rare(e), x.Miss(e))
		}
	}
}

func TestFindAtTheEndsOfTheRange(t *testing.T) {
	x := index.New(1, 1, []index.Edge{{ID: 0}, {ID: math.MaxUint32}}, nil)
	for id, want := range map[uint32]int{0: 0, 1: -1, 1 << 20: -1, math.MaxUint32 - 1: -1, math.MaxUint32: 1} {
		if got := x.Find(id); got != want {
			t.Errorf("Find(%d) = %d, want %d", id, got, want)
		}
	}
}

func TestOrders(t *testing.T) {
	// Refs run against the orders, which must ignore them.
	ascending := func(name string, compare func(a, b index.Input) int, inputs ...index.Input) {
		for i, a := range inputs {
			for j, b := range inputs {
				a.Ref, b.Ref = index.Ref(j), index.Ref(i)
				if got := compare(a, b); got < 0 != (i < j) || got > 0 != (i > j) {
					t.Errorf("%s(input %d, input %d) = %d", name, i, j, got)
				}
			}
		}
	}
	ascending("Faster", index.Faster,
		index.Input{Time: 1, Size: 9}, index.Input{Time: 2, Size: 1, ID: index.ID{9}}, index.Input{Time: 2, Size: 2, ID: index.ID{1}},
		index.Input{Time: 2, Size: 2, ID: index.ID{2}}, index.Input{Time: math.MaxInt64, Size: 9}, index.Input{Size: 1}, index.Input{Size: 2})
	ascending("Smaller", index.Smaller,
		index.Input{Size: 1, ID: index.ID{9}}, index.Input{Size: 2, Time: 9, ID: index.ID{1}}, index.Input{Size: 2, Time: 1, ID: index.ID{2}})
}

func TestIDText(t *testing.T) {
	const want = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	if id := index.Sum([]byte("abc")); id.String() != want || id.Short() != want[:12] {
		t.Errorf("got %s and %s", id, id.Short())
	}
}

func TestSourceOfLearn(t *testing.T) {
	a, b := index.Input{ID: index.ID{1}}, index.Input{ID: index.ID{2}, Ref: 1}
	source := index.Learn([]index.Campaign{{Entries: []index.Entry{
		{Candidate: index.Candidate{Input: a, Edges: []uint32{1, 2}, Classes: []uint8{3, 8}}},
		{Candidate: index.Candidate{Input: a, Edges: []uint32{9}}},
		{Candidate: index.Candidate{Input: b, Edges: []uint32{2}}},
	}}}).Source

	for detail, want := range map[index.Detail][]index.Candidate{
		index.InputsOnly:  {{Input: a}, {Input: b}},
		index.WithEdges:   {{Input: a, Edges: []uint32{1, 2}}, {Input: b, Edges: []uint32{2}}},
		index.WithClasses: {{Input: a, Edges: []uint32{1, 2}, Classes: []uint8{3, 8}}, {Input: b, Edges: []uint32{2}, Classes: []uint8{1}}},
	} {
		var got []index.Candidate
		err := source.Scan(t.Context(), detail, func(c index.Candidate) error {
			got = append(got, c)
			return nil
		})
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("detail %d: got %v and error %v, want %v", detail, got, err, want)
		}
	}

	for range 2 {
		got, err := source.Candidate(0)
		if want := (index.Candidate{Input: a, Edges: []uint32{1, 2}}); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v and error %v, want %v", got, err, want)
		}
		got.Edges[0] = 99 // the caller owns it
	}
	if _, err := source.Candidate(2); err == nil {
		t.Error("found a third candidate")
	}

	stop := errors.New("stop")
	if err := source.Scan(t.Context(), index.InputsOnly, func(index.Candidate) error { return stop }); !errors.Is(err, stop) {
		t.Errorf("got error %v from a visit that failed", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := source.Scan(ctx, index.InputsOnly, func(index.Candidate) error { return stop }); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v from a cancelled scan", err)
	}
}
