package campaign

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func (files tree) tar(t testing.TB, more ...*tar.Header) *bytes.Buffer {
	t.Helper()
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		check(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))}))
		_, err := io.WriteString(w, files[name])
		check(t, err)
	}
	for _, h := range more {
		check(t, w.WriteHeader(h))
	}
	check(t, w.Close())
	return &buf
}

func (files tree) zip(t testing.TB) *bytes.Buffer {
	t.Helper()
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, err := w.Create(name)
		check(t, err)
		_, err = io.WriteString(f, files[name])
		check(t, err)
	}
	check(t, w.Close())
	return &buf
}

func TestArchives(t *testing.T) {
	source := demoRun(t)
	want := openOne(t, source)
	dir := filepath.Dir(source)
	for _, test := range []struct{ file, command string }{
		{"a.tar", "tar -cf a.tar run1"},
		{"a.tar.gz", "tar -czf a.tar.gz ./run1"},
		{"a.tar.zst", "tar --zstd -cf a.tar.zst run1"},
		{"no-suffix", "tar --format=pax -czf no-suffix run1"},
		{"run1.tgz", "tar -czf run1.tgz -C run1 ."},
		{"a.zip", "zip -qr a.zip run1"},
		{"artifact.zip", "zip -q artifact.zip a.tar.gz"},
		{"downloads", "mkdir downloads && cp a.zip downloads"},
	} {
		run(t, dir, "sh", "-c", test.command)
		wantSame(t, openOne(t, filepath.Join(dir, test.file)), want)
	}

	windows := tree{}
	for name, content := range readTree(t, source) {
		windows[strings.NewReplacer("/", `\`, ":", "_").Replace(name)] = content
	}
	wantSame(t, openOne(t, writeFile(t, "run1.ZIP", windows.zip(t))), want)
	wantEqual(t, "campaigns in the demo", len(openAll(t, demoArchive)), 5)
}

func TestFolderOfArchives(t *testing.T) {
	good := func(n string) string { return aflInstance(n).under("default").zip(t).String() }
	files := tree{"a.zip": tree{"log": ""}.zip(t).String(), "mon.zip": good("1"), "tue.zip": good("2")}
	wantEqual(t, "campaigns", outline(t, openAll(t, files.write(t))), "mon (AFL++) initial=s find=1\ntue (AFL++) initial=s find=2")
	files["a.zip"] = good("3")[:100]
	wantRefused(t, files.write(t), "a.zip", "damaged")
	wantRefused(t, tree{"a.tar.xz": "\xfd7zXZ\x00"}.write(t), "tar -xJf")
}

func TestHostileMembers(t *testing.T) {
	tmp := t.TempDir()
	outside := tree{"secret": "secret"}.write(t)
	archive := writeFile(t, "x.tar", tree{"../up": "up", "a/../../up": "up", "/etc/abs": "abs", "./ok": "ok", "link/through": "through"}.tar(t,
		&tar.Header{Typeflag: tar.TypeSymlink, Name: "link", Linkname: outside},
		&tar.Header{Typeflag: tar.TypeLink, Name: "hard", Linkname: filepath.Join(outside, "secret")},
		&tar.Header{Typeflag: tar.TypeLink, Name: "same", Linkname: "ok"},
		&tar.Header{Typeflag: tar.TypeFifo, Name: "pipe"},
	))
	t.Setenv("TMPDIR", tmp)
	set, err := Open(t.Context(), []string{archive}, Options{})
	check(t, err)
	wantEqual(t, "campaign", outline(t, set.Campaigns), "x (plain folder) find=ok find=ok find=abs find=through")
	wantEqual(t, "skipped", skippedNames(set.Campaigns[0]), "up up hard link pipe")
	check(t, set.Close())
	wantEqual(t, "temporary files", len(readTree(t, tmp)), 0)
	wantEqual(t, "files outside", len(readTree(t, outside)), 1)
}

func TestDamagedArchives(t *testing.T) {
	dir := filepath.Dir(aflInstance("1").write(t))
	run(t, dir, "sh", "-c", "tar -b1 -cf a.tar out && gzip -k a.tar && zstd -q a.tar && zip -qr a.zip out")
	for name, data := range readTree(t, dir) {
		if !strings.HasPrefix(name, "a.") {
			continue
		}
		for _, size := range []int{len(data) / 2, len(data) - 2*tarBlock, len(data) - 3} {
			if size > tarBlock || size > 0 && name != "a.tar" {
				wantRefused(t, writeFile(t, name, bytes.NewBufferString(data[:size])), name, "damaged")
			}
		}
	}

	var stored bytes.Buffer
	w := zip.NewWriter(&stored)
	f, err := w.CreateHeader(&zip.FileHeader{Name: "x"})
	check(t, err)
	_, err = io.WriteString(f, "original")
	check(t, err)
	check(t, w.Close())
	flipped := bytes.Replace(stored.Bytes(), []byte("original"), []byte("oriGinal"), 1)
	wantRefused(t, writeFile(t, "a.zip", bytes.NewBuffer(flipped)), "checksum")
}

func TestArchiveLimits(t *testing.T) {
	nested := aflInstance("1").tar(t)
	for range maxNesting - 1 {
		nested = tree{"a.tar": nested.String()}.tar(t)
	}
	wantEqual(t, "entries", len(openOne(t, writeFile(t, "a.tar", nested)).Entries), 2)
	wantRefused(t, writeFile(t, "a.tar", tree{"a.tar": nested.String()}.tar(t)), "nested more than 3 deep")
	wantRefused(t, writeFile(t, "a.zip", tree{strings.Repeat("d/", maxDepth+1) + "x": ""}.zip(t)), "nested more than 64 deep")

	dir := tree{"holes": ""}.write(t)
	check(t, os.Truncate(filepath.Join(dir, "holes"), 2*minUnpacked))
	run(t, dir, "tar", "--sparse", "-cf", "a.tar", "holes")
	wantRefused(t, filepath.Join(dir, "a.tar"), "unpacks to more than 1.0 GiB")
}

// The other limits are reached from a budget that is nearly spent.
func TestArchiveBudget(t *testing.T) {
	files := tree{"a": strings.Repeat("a", 3000), "b": strings.Repeat("b", 3000), "c": ""}
	for _, data := range []*bytes.Buffer{files.tar(t), files.zip(t)} {
		path := writeFile(t, "a", data)
		for want, left := range map[string]budget{
			"unpacks to more than":        {maxBytes: 5000},
			"more than 2,000,000 files":   {maxBytes: minUnpacked, members: maxMembers - 2},
			"names take more than 512 Mi": {maxBytes: minUnpacked, nameBytes: maxNameBytes - 2},
		} {
			o := &opener{spool: &spool{}}
			_, err := o.unpack(t.Context(), path, nil, &archive{budget: &left})
			wantError(t, err, want, "unpack it")
			check(t, o.spool.close())
		}
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(aflInstance("1").tar(f).Bytes())
	f.Add(aflInstance("1").under("default").zip(f).Bytes())
	f.Add(tree{"a.zip": hashed("a").under("corpus").zip(f).String(), manifestName: `{"format":1}`}.tar(f).Bytes())
	path := filepath.Join(f.TempDir(), "a.tar")
	f.Fuzz(func(t *testing.T, data []byte) {
		check(t, os.WriteFile(path, data, 0o666))
		set, err := Open(t.Context(), []string{path}, Options{})
		if err != nil {
			return
		}
		defer func() { check(t, set.Close()) }()
		for _, c := range set.Campaigns {
			for _, e := range c.Entries {
				if data, err := e.Read(); e.member == nil || err == nil && int64(len(data)) != e.Size {
					t.Errorf("read %d bytes of %+v", len(data), e)
				}
			}
		}
	})
}
