package store

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

// outline lists an archive's campaigns in the words of afl.
func outline(t *testing.T, a *Archive) string {
	var campaigns []string
	for _, c := range targetOf(t, a).Campaigns {
		var words []string
		for _, e := range view(t, a, func(s *Snapshot) ([]Entry, error) { return s.Entries(c) }) {
			words = append(words, map[Kind]string{Find: "+", Crash: "!"}[e.Kind]+e.Name)
		}
		campaigns = append(campaigns, strings.Join(words, " "))
	}
	slices.Sort(campaigns)
	return strings.Join(campaigns, " | ")
}

func permutations[T any](items []T) [][]T {
	if len(items) <= 1 {
		return [][]T{items}
	}
	var all [][]T
	for i, item := range items {
		for _, rest := range permutations(slices.Concat(items[:i], items[i+1:])) {
			all = append(all, append([]T{item}, rest...))
		}
	}
	return all
}

func TestDescribedCampaignsInAnyOrder(t *testing.T) {
	for name, c := range map[string]struct {
		runs []run
		want string
	}{
		"copied":                  {[]run{afl(0, "s +a +b"), afl(0, "s +a +b")}, "s +a +b"},
		"resumed":                 {[]run{afl(0, "s +a"), afl(5, "s +a +b"), afl(9, "s +a +b +c")}, "s +a +b +c"},
		"trimmed since":           {[]run{afl(0, "s +a/long"), afl(0, "s +a +b")}, "s +a +b"},
		"copy cut short":          {[]run{afl(0, "s +a/long +b"), afl(0, "s +a +b")}, "s +a/long +b"},
		"alike by chance":         {[]run{afl(0, "s +a/1"), afl(9, "r +a/2 +b")}, "r +a/2 +b | s +a/1"},
		"same names and seeds":    {[]run{afl(0, "s +a/1 +b/1"), afl(0, "s +a/2 +b/2")}, "s +a/1 +b/1 | s +a/2 +b/2"},
		"instance without a name": {[]run{afl(0, "s +a"), afl(1, "n: s +b <m:a")}, "s +a s +b +a"},
		"same find by chance": {
			[]run{afl(0, "m: s +z +a/"), afl(1, "m: s +a/ +y"), afl(1, "n: s +b <m:a/")}, "s +a/ +y s +b +a/ | s +z +a/",
		},
		"wiped and reused": {[]run{afl(0, "s +a +b"), afl(1, "s +c +d")}, "s +a +b | s +c +d"},
		"started together": {[]run{afl(0, "s +a +b"), afl(0, "s +a +c")}, "s +a +b | s +a +c"},
		"resumed twice over": {
			[]run{afl(0, "s +a"), afl(1, "s +a +b"), afl(2, "s +a +c")}, "s +a +b | s +a +c",
		},
		"crashes deleted":       {[]run{afl(0, "s +a !x"), afl(0, "s +a +b !y")}, "s +a +b !x !y"},
		"no finds yet":          {[]run{afl(0, "s"), afl(0, "s +a")}, "s +a"},
		"no finds twice":        {[]run{afl(0, "s"), afl(1, "s")}, "s | s"},
		"no finds, other seeds": {[]run{afl(0, "s"), afl(0, "r")}, "r | s"},
		"instances one by one":  {[]run{afl(0, "m: s +a"), afl(1, "n: s +b <m:a")}, "s +a s +b +a"},
		"instances in a chain": {
			[]run{afl(0, "m: s +a"), afl(1, "n: s +b <m:a"), afl(2, "o: s +c <n:b")}, "s +a s +b +a s +c +b",
		},
		"unrelated instances":  {[]run{afl(0, "m: s +a"), afl(1, "n: s +b <m:z")}, "s +a | s +b +z"},
		"each has a newer one": {[]run{afl(0, "m: +a +b n: +c"), afl(0, "m: +a n: +c +d")}, "+a +b +c +d"},
		"one instance agrees":  {[]run{afl(0, "m: +a n: +c"), afl(1, "m: +a n: +d")}, "+a +c | +a +d"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, order := range permutations(c.runs) {
				direct, merged := newArchive(t), newArchive(t)
				for _, r := range order {
					add(t, direct, v1, r)
					part := newArchive(t)
					add(t, part, v1, r)
					must(t, Merge(ctx, merged.path, []string{part.path}, Options{}, MergeOptions{}))
				}
				requireEqual(t, "ingested", outline(t, direct), c.want)
				requireEqual(t, "merged", outline(t, merged), c.want)

				before := readFile(t, direct.path)
				for _, r := range order {
					if _, change := add(t, direct, v1, r); change != Unchanged {
						t.Errorf("ingested again, a campaign is %s", change)
					}
				}
				if !bytes.Equal(readFile(t, direct.path), before) {
					t.Error("ingesting again changed the file")
				}
			}
		})
	}
}

func TestPlainFolders(t *testing.T) {
	collection := func(name, inputs string) run {
		r := folder(0, inputs)
		r.Name, r.Collection = name, true
		return r
	}
	for name, c := range map[string]struct {
		runs []run
		want string
	}{
		"copied":              {[]run{folder(0, "a b"), folder(7, "b a a")}, "+a +b"},
		"grown":               {[]run{folder(0, "a b c"), folder(1, "a b c d")}, "+a +b +c | a b c +d"},
		"pruned and grown":    {[]run{folder(0, "a b c"), folder(1, "a b d")}, "+a +b +c | a b +d"},
		"overlapping by half": {[]run{folder(0, "a b c d"), folder(1, "a b e")}, "+a +b +c +d | +a +b +e"},
		"minimised":           {[]run{folder(0, "a b c"), folder(1, "a c")}, "+a +b +c"},
		"each seen again":     {[]run{folder(0, "a b"), folder(1, "a b c"), folder(2, "a b"), folder(3, "a b c")}, "+a +b | a b +c"},
		"collection grown":    {[]run{collection("x", "a"), collection("x", "a b")}, "+a +b"},
		"collections apart":   {[]run{collection("x", "a"), collection("y", "a b"), collection("z", "b")}, "+a | +a +b | +b"},
		"collection of finds": {[]run{folder(0, "a b"), collection("x", "a b")}, "+a +b | +a +b"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newArchive(t)
			for _, r := range c.runs {
				add(t, a, v1, r)
			}
			requireEqual(t, "campaigns", outline(t, a), c.want)
		})
	}
}

func TestCorpusGrownInPlaceStartsAtItsFirstNewFind(t *testing.T) {
	a, grown := newArchive(t), folder(0, "a b c d")
	grown.entries[2].Time, grown.entries[3].Time = 24*time.Hour, 25*time.Hour
	add(t, a, v1, folder(0, "a b"))
	c, _ := add(t, a, v1, grown)
	entries := view(t, a, func(s *Snapshot) ([]Entry, error) { return s.Entries(c) })
	requireEqual(t, "start, and time of d", fmt.Sprint(c.Start.Sub(epoch), entries[3].Time), "24h0m0s 1h0m0s")
}

func TestLaterViewLosesNoFile(t *testing.T) {
	earlier, later := afl(0, "s +a +b"), afl(0, "s +a +b +c")
	byHand := entry(Find, "by-hand")
	byHand.QueueID = 9
	earlier.entries = append(earlier.entries, byHand)
	emptied := &later.entries[1]
	emptied.Input, emptied.Size, emptied.Name = index.Sum(nil), 0, ""
	for _, order := range permutations([]run{earlier, later}) {
		a := newArchive(t)
		add(t, a, v1, order[0])
		c, _ := add(t, a, v1, order[1])
		must(t, a.Compact(ctx, CompactOptions{}))
		var inputs []string
		for _, e := range view(t, a, func(s *Snapshot) ([]Entry, error) { return s.Entries(c) }) {
			inputs = append(inputs, string(view(t, a, func(s *Snapshot) ([]byte, error) { return s.Input(e.Input) })))
		}
		requireEqual(t, "inputs", fmt.Sprint(inputs), "[s a b c by-hand]")
	}
}

func TestUpdateKeepsNameAndStart(t *testing.T) {
	a := newArchive(t)
	first, later := afl(1, "s +a"), afl(5, "s +a +b")
	first.Name, later.Name = "z", "a"
	add(t, a, v1, first)
	c, change := add(t, a, v1, later)
	requireEqual(t, "campaign", fmt.Sprint(change, c.Name, c.Start.Equal(first.Start), c.Entries), fmt.Sprint(Updated, "z", true, 3))
}

func TestUnknownStartIsStillTheSameCampaign(t *testing.T) {
	a, r := newArchive(t), afl(0, "s r")
	r.Start = time.Time{}
	first, _ := add(t, a, v1, r)
	if again, change := add(t, a, v1, r); first.Start.IsZero() || again != first || change != Unchanged {
		t.Errorf("got %v and then %v (%s)", first, again, change)
	}
	r.entries = afl(0, "s r +a").entries
	if _, change := add(t, a, v1, r); change != Updated {
		t.Errorf("with its first find it is %s", change)
	}
}
