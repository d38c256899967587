package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

// sample returns an archive of several commits, blocks and pages.
func sample(t testing.TB) *Archive {
	a := newArchive(t)
	for n := range 3 {
		words := "s !crash +bad"
		for i := range 60 {
			words += fmt.Sprintf(" +%d-%d", n, i)
		}
		add(t, a, v1, afl(n, words))
	}
	add(t, a, v2, folder(9, "s x y"))
	return a
}

// with returns an archive that holds the given bytes.
func with(t testing.TB, dir string, data []byte) *Archive {
	t.Helper()
	path := filepath.Join(dir, "damaged.db")
	must(t, errors.Join(os.RemoveAll(path), os.WriteFile(path, data, 0o666)))
	a, err := Open(path, Options{})
	must(t, err)
	return a
}

// requireRightOrRefused holds a damaged file to the promise: it gives the right
// answer or a clear error, check agrees, and what is salvaged is sound.
func requireRightOrRefused(t *testing.T, dir, what string, data []byte, want string) (refused bool) {
	t.Helper()
	a := with(t, dir, data)
	got, err := dump(a)
	problems, checkErr := a.Check(ctx)
	switch refused = errors.Is(err, ErrCorrupt) || errors.Is(err, ErrNotArchive); {
	case err == nil:
		requireEqual(t, what, got, want)
	case !refused:
		t.Fatalf("%s: unclear error %v", what, err)
	case checkErr == nil && len(problems) == 0:
		t.Fatalf("%s: check passes, though reading fails with %v", what, err)
	}
	if !bytes.Equal(readFile(t, a.path), data) {
		t.Fatalf("%s: reading changed the file", what)
	}
	if len(problems) > 0 {
		salvaged := filepath.Join(dir, "salvaged.db")
		must(t, os.RemoveAll(salvaged))
		if _, err := a.Salvage(ctx, salvaged); err == nil {
			requireSound(t, &Archive{path: salvaged})
		} else if !errors.Is(err, ErrNotArchive) {
			t.Fatalf("%s: salvage: %v", what, err)
		}
	}
	// Writing must not panic either.
	err = a.Update(ctx, func(tx *Tx) error { return tx.AddInputs([][]byte{[]byte("new")}) })
	if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrNotArchive) {
		t.Fatalf("%s: writing: unclear error %v", what, err)
	}
	return refused
}

func TestDamagedFiles(t *testing.T) {
	a := sample(t)
	sound, want := readFile(t, a.path), mustDump(t, a)
	random := rand.New(rand.NewPCG(1, 2))
	damage := make(map[string][]byte)
	flip := func(at int) {
		data := slices.Clone(sound)
		data[at] ^= 1 << random.IntN(8)
		damage[fmt.Sprint("bit flipped at ", at)] = data
	}
	for page := 0; page < len(sound); page += pageSize {
		damage[fmt.Sprint("cut at ", page)], damage[fmt.Sprint("cut at ", page+100)] = sound[:page], sound[:page+100]
		damage[fmt.Sprint("page zeroed at ", page)] = slices.Concat(sound[:page], make([]byte, pageSize), sound[page+pageSize:])
		for range 4 {
			flip(page + random.IntN(pageHeader+4*elementSize)) // where the structure is
			flip(page + random.IntN(pageSize))
		}
	}
	dir, refused := t.TempDir(), 0
	for what, data := range damage {
		if requireRightOrRefused(t, dir, what, data, want) {
			refused++
		}
	}
	if refused < len(damage)/4 {
		t.Errorf("only %d of %d kinds of damage mattered", refused, len(damage))
	}
}

func TestForeignFiles(t *testing.T) {
	dir := t.TempDir()
	db, err := bbolt.Open(filepath.Join(dir, "other.db"), 0o666, nil)
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucket([]byte("other"))
		return err
	}))
	must(t, db.Close())

	for name, data := range map[string][]byte{
		"empty": {}, "text": []byte("hello\n"), "zeros": make([]byte, 1<<16), "bbolt": readFile(t, filepath.Join(dir, "other.db")),
	} {
		a := with(t, dir, data)
		_, readErr := dump(a)
		_, checkErr := a.Check(ctx)
		_, salvageErr := a.Salvage(ctx, filepath.Join(dir, "new.db"))
		for _, err := range []error{readErr, checkErr, salvageErr, a.Compact(ctx, CompactOptions{}), a.Update(ctx, func(*Tx) error { return nil })} {
			if !errors.Is(err, ErrNotArchive) {
				t.Errorf("%s: got %v, want ErrNotArchive", name, err)
			}
		}
		if !bytes.Equal(readFile(t, a.path), data) {
			t.Errorf("%s: the file was changed", name)
		}
	}
}

// tamper replaces records, with valid checksums, in a copy of an archive.
func tamper(t testing.TB, a *Archive, change func(*Tx) error) *Archive {
	t.Helper()
	tampered := with(t, t.TempDir(), readFile(t, a.path))
	must(t, tampered.Update(ctx, change))
	return tampered
}

func TestNewerFormat(t *testing.T) {
	newer := tamper(t, sample(t), func(tx *Tx) error { return tx.put(key{kind: kindFormat}, []byte{Format + 1}) })
	_, readErr := dump(newer)
	_, checkErr := newer.Check(ctx)
	_, salvageErr := newer.Salvage(ctx, filepath.Join(t.TempDir(), "new.db"))
	mergeErr := Merge(ctx, newArchive(t).path, []string{newer.path}, Options{}, MergeOptions{})
	for _, err := range []error{readErr, checkErr, salvageErr, mergeErr, newer.Compact(ctx, CompactOptions{})} {
		if !errors.Is(err, ErrNewerFormat) {
			t.Errorf("got %v, want ErrNewerFormat", err)
		}
	}
}

// spoil returns a copy of an archive in which every copy of a record fails its
// checksum.
func spoil(t *testing.T, a *Archive, k key) *Archive {
	data := readFile(t, a.path)
	for rest := data; bytes.Contains(rest, k.bytes()); {
		rest = rest[bytes.Index(rest, k.bytes())+keySize:]
		if len(rest) > sealSize && rest[sealSize-1] <= 1 && generation(rest) < 100 { // a record, not a branch's key
			rest[sealSize] ^= 1
		}
	}
	return with(t, t.TempDir(), data)
}

func TestSalvage(t *testing.T) {
	a := sample(t) // its owners are build v1, three campaigns, v2 and a folder
	for _, c := range []struct {
		record   key
		affected string
		lost     Losses
		inputs   int
	}{
		{key{kind: kindCatalog}, "every command", Losses{}, 184},
		{key{kind: kindFormat}, "every command", Losses{}, 184},
		{key{kind: kindIndex, owner: 1}, "the index of build", Losses{}, 184},
		{key{kindCoverage, 1, 2}, "the index of build", Losses{}, 184},
		{key{kind: kindMarks, owner: 2}, "the summary of campaign", Losses{}, 184},
		{key{kind: kindIDs, number: 1}, "looking up inputs", Losses{}, 184},
		{key{kind: kindData, number: 1}, `60 of the inputs of campaign "out"`, Losses{Entries: 60, Blocks: 1}, 124},
		{key{kindEdges, 1, 2}, "can be measured again", Losses{Blocks: 1}, 184},
		{key{kind: kindEntries, owner: 3}, `the entries of campaign "out"`, Losses{Campaigns: 1}, 184},
	} {
		t.Run(c.record.String(), func(t *testing.T) {
			damaged := spoil(t, a, c.record)
			problems, err := damaged.Check(ctx)
			if must(t, err); len(problems) != 1 || !strings.Contains(fmt.Sprint(problems[0].Affected), c.affected) {
				t.Errorf("check found %v, want one problem that affects %s", problems, c.affected)
			}
			into := newArchive(t)
			if err := Merge(ctx, into.path, []string{a.path, damaged.path}, Options{}, MergeOptions{}); !errors.Is(err, ErrCorrupt) || mustDump(t, into) != "" {
				t.Errorf("merge gave %v, want ErrCorrupt and no change", err)
			}

			salvaged := &Archive{path: filepath.Join(t.TempDir(), "new.db")}
			lost, err := damaged.Salvage(ctx, salvaged.path)
			must(t, err)
			requireSound(t, salvaged)
			inputs := view(t, salvaged, func(s *Snapshot) (int, error) { return s.CountInputs("t") })
			requireEqual(t, "losses and inputs", fmt.Sprint(lost, inputs), fmt.Sprint(c.lost, c.inputs))
			if lost == (Losses{}) {
				requireEqual(t, "salvaged", mustDump(t, salvaged), mustDump(t, a))
			}
		})
	}
}

// bbolt alone would quietly undo the last commit.
func TestSalvageKeepsTheLastCommitWithoutHeaderPages(t *testing.T) {
	a := sample(t)
	doomed := Target{Name: "t", Campaigns: targetOf(t, a).Campaigns[:1]}
	must(t, a.Update(ctx, func(tx *Tx) error { return tx.Remove(ctx, doomed) }))
	for _, pages := range [][2]int{{0, 1}, {1, 2}, {0, 2}} {
		data := readFile(t, a.path)
		clear(data[pages[0]*pageSize : pages[1]*pageSize])
		damaged, salvaged := with(t, t.TempDir(), data), &Archive{path: filepath.Join(t.TempDir(), "new.db")}
		if _, err := dump(damaged); err == nil {
			t.Errorf("pages %v are zeroed, and the archive still reads", pages)
		}
		_, err := damaged.Salvage(ctx, salvaged.path)
		must(t, err)
		requireEqual(t, "salvaged", mustDump(t, salvaged), mustDump(t, a))
	}
}

func TestCheckComparesIndexWithTraces(t *testing.T) {
	wrong := tamper(t, sample(t), func(tx *Tx) error {
		b, _ := tx.catalog.build(v2)
		st, err := tx.readState(b)
		st.index.Edges[0].Debut++
		return errors.Join(err, tx.putState(st))
	})
	if problems, err := wrong.Check(ctx); err != nil || !strings.Contains(fmt.Sprint(problems), "disagrees with the traces") {
		t.Errorf("got %v, %v", problems, err)
	}
}

func TestCompressionBomb(t *testing.T) {
	// A zstd frame of no stated size, in which every four bytes stand for 128 KiB.
	frame := slices.Concat([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, 0x58}, bytes.Repeat([]byte{0x02, 0, 0x10, 0}, 1<<17), []byte{0x03, 0, 0x10, 0})
	for _, body := range [][]byte{frame, slices.Concat(compressor().EncodeAll([]byte("small"), nil), frame)} {
		record := slices.Concat(make([]byte, sealSize-1), []byte{1}, body)
		if _, err := unseal(key{kind: kindData}, record, nil); !errors.Is(err, ErrCorrupt) {
			t.Errorf("got %v, want ErrCorrupt", err)
		}
	}
}

func TestCatalogCannotListMoreBlocksThanFitTheFile(t *testing.T) {
	crafted := tamper(t, sample(t), func(tx *Tx) error {
		tx.catalog.inputBlocks, tx.dirty = maxBlocks, true
		return nil
	})
	if problems, err := crafted.Check(ctx); err != nil || len(problems) != 1 {
		t.Errorf("got %d problems and %v, want one", len(problems), err)
	}
}

// FuzzRecords puts any payload, with a valid checksum, in place of any record.
func FuzzRecords(f *testing.F) {
	a := newArchive(f)
	add(f, a, v1, afl(0, "m: s +a +bad !x n: s <m:a"))
	add(f, a, v1, folder(1, "s b"))
	sound := make(memory)
	var keys []key
	must(f, a.View(ctx, func(s *Snapshot) error {
		return s.records.(*file).bucket.ForEach(func(name, record []byte) error {
			k, _ := parseKey(name)
			payload, err := unseal(k, record, nil)
			f.Add(uint8(len(keys)), payload)
			f.Add(uint8(len(keys)), payload[:len(payload)/2])
			sound[k], keys = slices.Clone(record), append(keys, k)
			return err
		})
	}))
	f.Fuzz(func(t *testing.T, which uint8, payload []byte) {
		records, k := maps.Clone(sound), keys[int(which)%len(keys)]
		records[k] = slices.Concat(make([]byte, sealSize), payload)
		s, err := newSnapshot(records, new(tables))
		if err != nil {
			return
		}
		c := checker{Snapshot: s, ctx: ctx}
		must(t, c.run())
		if _, err := dumpSnapshot(s); err != nil && len(c.problems) == 0 {
			t.Errorf("check passes, though reading fails with %v", err)
		}
	})
}

// FuzzPages overwrites part of a file.
func FuzzPages(f *testing.F) {
	a := sample(f)
	sound, want := readFile(f, a.path), mustDump(f, a)
	for page := range uint32(6) {
		f.Add(page*pageSize+8, []byte{branchPage, 0, 0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		data := slices.Clone(sound)
		copy(data[int(at)%len(data):], patch)
		requireRightOrRefused(t, t.TempDir(), "patched", data, want)
	})
}
