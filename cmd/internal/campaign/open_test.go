package campaign

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func join(trees ...tree) tree {
	all := tree{}
	for _, files := range trees {
		maps.Copy(all, files)
	}
	return all
}

// aflInstance is a small AFL++ instance whose one find holds and is timed by n.
func aflInstance(n string) tree {
	return tree{
		"fuzzer_stats":                          "afl_version : ++4.21c\n",
		"queue/id:000000,time:0,execs:0,orig:s": "s",
		"queue/id:000001,src:000000,time:" + n + ",execs:9,op:havoc": n,
	}
}

func hashed(contents ...string) tree {
	files := tree{}
	for _, c := range contents {
		files[sha1Name(c)] = c
	}
	return files
}

func TestLayouts(t *testing.T) {
	const goFile = goCorpusHeader + "\n[]byte(\"g\")\n"
	classic := tree{
		"fuzzer_stats":                              "afl_version : 2.57b\ncommand_line : afl-fuzz -i in -o out ./t @@\n",
		"queue/id:000000,orig:s":                    "s",
		"queue/id:000001,src:000000,op:flip1,pos:0": "f",
	}
	for _, test := range []struct {
		name          string
		files         tree
		want, skipped string
	}{
		{"classic AFL", join(classic, tree{"hangs/id:000000,src:000001,op:havoc,rep:2": "h"}),
			"out (AFL) initial=s find=f hang=h", "fuzzer_stats"},
		{"classic campaigns side by side", join(classic.under("a"), classic.under("b")),
			"a (AFL) initial=s find=f\nb (AFL) initial=s find=f", ""},
		{"instances that have not synced yet", join(
			aflInstance("1").under("m"), tree{"m/fuzzer_stats": "command_line : afl-fuzz -M m:1/2 ./t"},
			aflInstance("2").under("s"), tree{"s/fuzzer_stats": "command_line : afl-fuzz -Ss ./t"}),
			"out (AFL++) initial=s find=1 initial=s find=2", ""},
		{"instances known only by an import", join(aflInstance("1").under("m"), tree{"s/queue/id:000000,sync:m,src:000001": "1"}),
			"out (AFL++) initial=s find=1 find=1", ""},
		{"renamed default instances", join(aflInstance("1").under("a"), aflInstance("2").under("b")),
			"a (AFL++) initial=s find=1\nb (AFL++) initial=s find=2", ""},
		{"campaigns with their traces and seeds", join(aflInstance("1").under("runs/a/default"), hashed("x").under("in"),
			tree{"traces/a/id:000000,time:0,execs:0,orig:s": "1:1", "notes.txt": ""}),
			"a (AFL++) initial=s find=1", "in notes.txt fuzzer_stats traces"},
		{"crashes of two sessions", join(aflInstance("1"), tree{
			"crashes/id:000000,sig:11,src:000001":                     "new",
			"crashes/id:000000,sig:11,src:000001.txt":                 "",
			"crashes/README.txt":                                      "",
			"crashes.2020-02-19-13:01:45/id:000000,sig:11,src:000001": "old",
			"queue/.state/redundant_edges/id:000001":                  "",
			"fastresume.bin":                                          "",
		}), "out (AFL++) initial=s find=1 crash=old crash=new",
			"README.txt id:000000,sig:11,src:000001.txt fastresume.bin fuzzer_stats .state"},
		{"interrupted resume", tree{
			"_resume/id:000000,orig:s": "s", "_resume/id:000001,src:000000,time:5,op:havoc": "f",
			"queue/id:000000,time:0,orig:id:000001,src:000000,time:5,op:havoc": "f",
		}, "out (AFL++) initial=s find=f", "queue"},
		{"ids beyond six digits", tree{"id:1000000,src:000001,op:havoc": "b", "id:999999,src:000001,op:havoc": "a"},
			"out (AFL) find=a find=b", ""},
		{"SIMPLE_FILES", tree{"queue/id_000000": "a", "queue/id_000001": "b", "crashes_20200219130145/id_000000_11": "c"},
			"out (AFL) find=a find=b crash=c", ""},
		{"AFL_SHA1_FILENAMES", join(tree{"fuzzer_stats": "afl_version : ++4.21c"}, hashed("a").under("queue"), hashed("c").under("crashes")),
			"out (AFL++) find=a crash=c", ""},
		{"a file added to a queue", join(aflInstance("1"), tree{"queue/extra.png": "x"}),
			"out (AFL++) initial=s find=1 find=x", ""},
		{"crashes on their own", tree{"README.txt": "", "id:000000,sig:11,src:000001": "c"}, "out (AFL) crash=c", "README.txt"},
		{"several queues mixed", tree{"id:000001,src:000000,time:1": "a", "id:000001,src:000000,time:2": "b"},
			"out (plain folder) find=a find=b", ""},

		{"libFuzzer's artifacts", join(hashed("a"), tree{
			"crash-" + sha1Name("c"): "c", "oom-" + sha1Name("o"): "o", "t1-timeout-" + sha1Name("t"): "t"}),
			"out (libFuzzer) find=a crash=c crash=o hang=t", ""},
		{"libFuzzer's working folder", join(hashed("a").under("corpus"), hashed("s").under("seeds"),
			tree{"fuzz-0.log": "", "artifacts/crash-" + sha1Name("c"): "c"}),
			"out (libFuzzer) find=a crash=c", "fuzz-0.log seeds"},
		{"libFuzzer corpora side by side", join(hashed("a").under("mon"), hashed("b").under("tue")),
			"mon (libFuzzer) find=a\ntue (libFuzzer) find=b", ""},
		{"libFuzzer beside AFL++", join(hashed("a").under("lf"), aflInstance("1").under("afl/default")),
			"afl (AFL++) initial=s find=1\nlf (libFuzzer) find=a", ""},
		{"honggfuzz", tree{
			"input/seed": "s", "input/0123456789abcdef0123456789abcdef.00000001.honggfuzz.cov": "a", "HONGGFUZZ.REPORT.TXT": "",
			"SIGSEGV.PC.555.STACK.18b.CODE.1.ADDR.0.INSTR.mov____(%rax),%al.fuzz": "c",
			"SIGVTALRM.PC.556.STACK.18c.CODE.0.ADDR.0.INSTR.jmp.fuzz":             "h",
		}, "out (honggfuzz) initial=s find=a crash=c hang=h", "HONGGFUZZ.REPORT.TXT"},
		{"LibAFL", tree{
			"queue/00aa00aa00aa00aa": "late", "queue/.00aa00aa00aa00aa.metadata": `{"metadata":{},"executions":900}`,
			"queue/ffaa00aa00aa00aa-2": "early", "queue/.ffaa00aa00aa00aa-2_1.metadata": `{"executions":0}`,
			"queue/.00aa00aa00aa00aa.lafl_lock": "", "solutions/11aa00aa00aa00aa": "c",
		}, "out (LibAFL) find=early find=late crash=c",
			".00aa00aa00aa00aa.lafl_lock .00aa00aa00aa00aa.metadata .ffaa00aa00aa00aa-2_1.metadata"},
		{"Go", tree{"m.go": "", "testdata/fuzz/FuzzX/by-hand": goFile}, "FuzzX (Go) find=g", "m.go"},

		{"plain folder", tree{"cmdline": "c", "a/x.png": "1", "b/x.png": "2", "queue/y": "3", "crashes/z": "4", ".git/HEAD": ""},
			"out (plain folder) find=c find=1 find=2 find=4 find=3", ".git"},
		{"numbered plain folders", tree{"run1/x": "1", "run2/x": "2", "README": ""},
			"run1 (plain folder) find=1\nrun2 (plain folder) find=2", "README"},
		{"inputs that are archives", tree{"a.zip": "PK\x03\x04", "b.bin": "b"}, "out (plain folder) find=PK\x03\x04 find=b", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := test.files.write(t)
			campaigns := openAll(t, dir)
			wantEqual(t, "campaigns", outline(t, campaigns), test.want)
			if test.skipped != "" {
				wantEqual(t, "skipped", skippedNames(campaigns[0]), test.skipped)
			}
			run(t, filepath.Dir(dir), "tar", "-cf", "out.tar", "out")
			wantEqual(t, "from a tar file", outline(t, openAll(t, dir+".tar")), test.want)
		})
	}
}

func TestFewHashesAmongSamples(t *testing.T) {
	files := join(hashed("a"), hashed("b").under("sub"))
	for i := range 30 {
		files[fmt.Sprintf("png/%d.png", i)], files[fmt.Sprintf("%d.gif", i)] = "", ""
	}
	c := openOne(t, files.write(t))
	wantEqual(t, "layout", c.Layout, "plain folder")
	wantEqual(t, "finds", len(ofKind(c, Find)), len(files))
}

func TestRefusals(t *testing.T) {
	const goFile = goCorpusHeader + "\nstring(\"\")\n"
	dir := join(
		tree{"empty/": "", "file": "text", "go/FuzzA/1": goFile, "go/FuzzB/1": goFile, "fuzz/Cargo.toml": "",
			"deep/" + strings.Repeat("d/", maxDepth+1) + "x": "", "starting/queue/": "", "starting/fuzzer_setup": ""},
		hashed("a").under("fuzz/corpus/one"), hashed("b").under("fuzz/corpus/two"),
	).write(t)
	for path, want := range map[string]string{
		"missing":     "check the path",
		"empty":       "holds no inputs",
		"starting":    "once it has started",
		"file":        "not a folder or a tar or zip archive",
		"go":          filepath.Join("go", "FuzzA"),
		"fuzz":        "several fuzz targets",
		"fuzz/corpus": "several fuzz targets",
		"deep":        "nested more than 64 deep",
	} {
		path = filepath.Join(dir, path)
		wantRefused(t, path, path, want)
	}
	wantRefused(t, os.DevNull, "not a folder or a regular file")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, o := range []Options{{}, {Plain: true}} {
		if _, err := Open(ctx, []string{dir}, o); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled, with %+v: %v", o, err)
		}
	}
}

func TestOddNames(t *testing.T) {
	files := tree{}
	for _, name := range []string{"a b", "*", `"'`, "new\nline", "-rf", "\xff", "\x1b[31m", strings.Repeat("n", 255)} {
		files[name] = name
	}
	c := openOne(t, files.write(t))
	wantEqual(t, "entries", len(c.Entries), len(files))
	for _, e := range c.Entries {
		wantEqual(t, "content", content(t, e), e.Name)
	}
}

func TestLinksInsideAreNotFollowed(t *testing.T) {
	dir := tree{"in/a": "a", "secret": "s"}.write(t)
	check(t, os.Symlink("../secret", filepath.Join(dir, "in", "file")))
	check(t, os.Symlink(".", filepath.Join(dir, "in", "loop")))
	check(t, os.Symlink("in", filepath.Join(dir, "link")))
	c := openOne(t, filepath.Join(dir, "link"))
	wantEqual(t, "campaign", outline(t, []*Campaign{c}), "in (plain folder) find=a")
	wantEqual(t, "skipped", skippedNames(c), "file loop")
}

func TestOrderFromTimes(t *testing.T) {
	ids := func(offsets ...time.Duration) (string, time.Time) {
		dir := t.TempDir()
		for i, offset := range offsets {
			name := fmt.Sprintf("%02d", i)
			tree{name: ""}.writeTo(t, dir)
			check(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, someTime.Add(offset)))
		}
		c := openOne(t, dir)
		var got []string
		for _, e := range c.Entries[:3] {
			got = append(got, fmt.Sprint(e.Name, ":", e.QueueID, ":", e.Time))
		}
		return strings.Join(got, " "), c.Start
	}
	got, start := ids(time.Hour, 0, time.Millisecond)
	wantEqual(t, "fuzzed", got, "01:0:0s 02:0:0s 00:2:1h0m0s")
	wantEqual(t, "start", start, someTime)

	var slowCopy []time.Duration
	for i := range 50 {
		slowCopy = append(slowCopy, time.Duration(i)*100*time.Millisecond)
	}
	for _, offsets := range [][]time.Duration{{0, 0, 0}, {900 * time.Millisecond, 0, time.Second}, slowCopy} {
		got, start := ids(offsets...)
		wantEqual(t, "copied", got, "00:0:0s 01:0:0s 02:0:0s")
		wantEqual(t, "start", start, time.Time{})
	}
}

func TestPlainOption(t *testing.T) {
	dir := join(
		aflInstance("1").under("afl/m"), aflInstance("2").under("afl/s"), hashed("a").under("nights/run1"), hashed("b").under("nights/run2"),
		tree{"afl/log": "", "afl/m/crashes/README.txt": "", "afl/m/crashes/id:000000,sig:06": "c", "empty/": "", "odd.zip": "z"},
	).write(t)
	for path, want := range map[string]string{
		"afl":           "afl (plain folder) find=s find=1 find=s find=2",
		"afl/m":         "m (plain folder) find=s find=1",
		"afl/m/queue":   "queue (plain folder) find=s find=1",
		"afl/m/crashes": "crashes (plain folder) find=c",
		"nights":        "nights (plain folder) find=a find=b",
		"empty":         "empty (plain folder)",
		"odd.zip":       "odd.zip (plain folder) find=z",
	} {
		bags := openWith(t, Options{Plain: true}, filepath.Join(dir, path))
		wantEqual(t, path, outline(t, bags), want)
		for _, e := range bags[0].Entries {
			if e.Mark != 0 || e.QueueID != 0 || bags[0].Described {
				t.Errorf("%s: %+v", path, e)
			}
		}
	}
	run(t, dir, "zip", "-qr", "afl.zip", "afl")
	wantEqual(t, "zip", outline(t, openWith(t, Options{Plain: true}, filepath.Join(dir, "afl.zip"))),
		"afl (plain folder) find=s find=1 find=s find=2")
}

func TestReadSeesTheFileAsItIsNow(t *testing.T) {
	dir := tree{"gone": "1", "huge": "1", "trimmed": "1234"}.write(t)
	c := openOne(t, dir)
	check(t, os.Remove(c.Entries[0].File))
	check(t, os.Truncate(c.Entries[1].File, maxInput+1))
	check(t, os.Truncate(c.Entries[2].File, 2))
	if _, err := c.Entries[0].Read(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("removed file: %v", err)
	}
	_, err := c.Entries[1].Read()
	wantError(t, err, "huge", "256 MiB")
	wantEqual(t, "trimmed", content(t, c.Entries[2]), "12")
}

func TestTravel(t *testing.T) {
	source := demoRun(t)
	want := openOne(t, source)
	for _, colon := range []string{":", "_", "-", " ", "%3A", "\uf03a", "\uf022", "\uff1a"} {
		copied := tree{"__MACOSX/default/._queue": "", ".DS_Store": ""}
		for name, content := range readTree(t, source) {
			dir, base := filepath.Split(name)
			if base == "fuzzer_stats" || base == "fuzzer_setup" || base == "cmdline" {
				content = utf8BOM + strings.ReplaceAll(content, "\n", "\r\n")
			}
			base = strings.ReplaceAll(base, ":", colon)
			copied[dir+base] = content
			for _, litter := range []string{"._" + base, base + colon + "Zone.Identifier", "Thumbs.db", "desktop.ini"} {
				if strings.Contains(base, "00001") || !strings.HasPrefix(base, "id") {
					copied[dir+litter] = "litter"
				}
			}
		}
		wantSame(t, openOne(t, copied.writeTo(t, filepath.Join(t.TempDir(), "run1"))), want)
	}
}

func TestDataSets(t *testing.T) {
	data := os.Getenv("MCMDB_DATA")
	if data == "" {
		t.Skip("MCMDB_DATA is not set")
	}
	for name, want := range map[string]int{"tcpdump": 3719, "readelf": 4368, "cxxfilt": 3559, "xmlread": 11183} {
		dir := t.TempDir()
		run(t, ".", "tar", "-xJf", filepath.Join(data, name+".tar.xz"), "-C", dir, name+"/campaigns")
		campaigns := openAll(t, filepath.Join(dir, name, "campaigns"))
		wantEqual(t, name+" campaigns", len(campaigns), 5)
		entries, marks := 0, map[uint64]bool{}
		for i, c := range campaigns {
			wantEqual(t, "name", c.Name, fmt.Sprint("run", i+1))
			wantEqual(t, "initial", len(ofKind(c, Initial)), 20)
			entries += len(c.Entries)
			for id, e := range c.Entries {
				wantEqual(t, "queue id", int(e.QueueID), id)
				marks[e.Mark] = true
			}
		}
		wantEqual(t, name+" entries", entries, want)
		wantEqual(t, name+" distinct marks, with 0", len(marks), want-5*20+1)
	}
}

func BenchmarkOpen(b *testing.B) {
	const campaigns, entries = 20, 1000
	files := tree{}
	for c := range campaigns {
		for id := range entries {
			files[fmt.Sprintf("run%d/default/queue/id:%06d,src:000001,time:%d,execs:%d,op:havoc,rep:4", c, id, id*7+c, id*90)] = ""
		}
		files[fmt.Sprintf("run%d/default/fuzzer_stats", c)] = "start_time : 1700000000\n"
	}
	dir := files.write(b)
	b.ReportAllocs()
	for b.Loop() {
		set, err := Open(b.Context(), []string{dir}, Options{})
		check(b, err)
		check(b, set.Close())
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*campaigns*entries), "ns/entry")
}
