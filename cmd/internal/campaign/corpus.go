package campaign

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// A style is a fuzzer's way of naming files in a folder without queue ids.
type style uint8

const (
	plain style = iota
	libFuzzer
	honggfuzz
	libAFL
	goFuzz
	numStyles
)

var layouts = [numStyles]string{"plain folder", "libFuzzer", "honggfuzz", "LibAFL", "Go"}

// artifacts are libFuzzer's prefixes for the inputs that went wrong.
var artifacts = []struct {
	prefix string
	kind   Kind
}{{"crash-", Crash}, {"leak-", Crash}, {"oom-", Crash}, {"minimized-from-", Crash}, {"timeout-", Hang}, {"slow-unit-", Hang}}

// styleOf says which fuzzer names a file so, and what it means by it.
func styleOf(name string) (style, Kind) {
	const sha1Digits = 40
	if at := len(name) - sha1Digits; at >= 0 && isHex(name[at:], sha1Digits) {
		if at == 0 {
			return libFuzzer, Find
		}
		for _, a := range artifacts {
			if strings.HasSuffix(name[:at], a.prefix) { // -artifact_prefix comes before it
				return libFuzzer, a.kind
			}
		}
	}
	if strings.HasSuffix(name, ".honggfuzz.cov") {
		return honggfuzz, Find
	}
	if strings.HasPrefix(name, "SIG") && strings.Contains(name, ".PC.") && strings.Contains(name, ".STACK.") {
		if strings.HasPrefix(name, "SIGVTALRM.") {
			return honggfuzz, Hang
		}
		return honggfuzz, Crash
	}
	if hash, duplicate, ok := strings.Cut(name, "-"); isHex(hash, 16) && (!ok || number(duplicate, 32) > 0) {
		return libAFL, Find
	}
	return plain, Find
}

func isHex(s string, digits int) bool {
	return len(s) == digits && !strings.ContainsFunc(s, func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') })
}

// A census counts the files directly in a folder.
type census struct {
	style    style // of most files that a fuzzer named
	finds    int   // named by a fuzzer
	failures int
	others   int
}

func takeCensus(d *folder) census {
	var c census
	var votes [numStyles]int
	for _, f := range d.files {
		s, kind := styleOf(f.name)
		switch {
		case s == plain:
			c.others++
			continue
		case kind == Find:
			c.finds++
		default:
			c.failures++
		}
		if votes[s]++; votes[s] > votes[c.style] {
			c.style = s
		}
	}
	// Go names its files as LibAFL does, and its seeds as their author likes.
	if holdsGoCorpus(d) {
		return census{style: goFuzz, finds: len(d.files)}
	}
	return c
}

// failureFolder says what a folder of that name holds, if it lies beside a
// fuzzer's corpus.
func failureFolder(name string) (Kind, bool) {
	switch name {
	case "crashes", "crash", "crashers", "solutions", "objectives", "artifacts":
		return Crash, true
	case "hangs", "timeouts":
		return Hang, true
	}
	return Find, false
}

// A corpus is a campaign in a layout without queue ids.
type corpus struct {
	dir    *folder // gives the campaign its name
	style  style
	layout string // if more is known than the style

	inputs    *folder   // all files below it are entries
	failures  []*folder // all files below these are crashes or hangs
	artifacts []*folder // so are the files in these that are named as such
}

// read lists the corpus's entries.
func (k *corpus) read() (*Campaign, error) {
	c := &Campaign{Name: k.dir.name, Path: k.dir.path, Layout: layouts[k.style]}
	if k.layout != "" {
		c.Layout = k.layout
	}
	var finds, seeds []dated
	var failures []Entry
	// collect reads the files below root, as fallback unless their names say more.
	collect := func(root *folder, fallback Kind) error {
		return root.walk("", func(d *folder, prefix string) (bool, error) {
			c.Skipped = append(c.Skipped, d.skipped...)
			folderKind := fallback
			top, _, _ := strings.Cut(prefix, "/")
			if kind, ok := failureFolder(top); ok && k.style != plain {
				folderKind = kind
			}
			entries, err := entriesOf(d, prefix)
			for i, e := range entries {
				f := d.files[i]
				style, kind := styleOf(f.name)
				if kind == Find {
					kind = folderKind
				}
				switch e.Kind = kind; {
				case kind != Find:
					failures = append(failures, e)
				case style == plain && (k.style == libFuzzer || k.style == honggfuzz):
					seeds = append(seeds, dated{Entry: e, mtime: f.mtime})
				default:
					finds = append(finds, dated{e, f.mtime, libAFLExecs(d, f.name)})
				}
			}
			return true, err
		})
	}
	if err := collect(k.inputs, Find); err != nil {
		return nil, err
	}
	for _, d := range k.failures {
		kind, ok := failureFolder(d.name)
		if !ok {
			kind = Crash
		}
		if err := collect(d, kind); err != nil {
			return nil, err
		}
	}
	for _, d := range k.artifacts {
		for _, f := range d.files {
			if _, kind := styleOf(f.name); kind != Find {
				e := d.entry(f, "")
				e.Kind = kind
				failures = append(failures, e)
			}
		}
	}

	// These fuzzers name every find by its hash, so the rest was handed to them.
	c.Entries = make([]Entry, 0, len(seeds)+len(finds)+len(failures))
	for _, s := range seeds {
		s.Kind = Initial
		c.Entries = append(c.Entries, s.Entry)
	}
	c.Start = orderByTime(finds)
	counted := len(finds) > 0 && !slices.ContainsFunc(finds, func(d dated) bool { return d.execs == 0 })
	if counted {
		rank(finds, func(d *dated) int64 { return int64(d.execs) }) // survives copying, unlike times
	}
	for _, f := range finds {
		if counted || !c.Start.IsZero() {
			f.QueueID += uint32(len(seeds))
		}
		c.Entries = append(c.Entries, f.Entry)
	}
	c.Entries = append(c.Entries, failures...)
	return c, nil
}

// entriesOf returns a find for each file of a listed folder. Go corpus files
// are the only inputs it reads, since their size is that of their argument.
func entriesOf(d *folder, prefix string) ([]Entry, error) {
	goCorpus := holdsGoCorpus(d)
	entries := make([]Entry, len(d.files))
	for i, f := range d.files {
		e := d.entry(f, prefix)
		if e.goCorpus = goCorpus; goCorpus {
			data, err := e.Read()
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			e.Size = int64(len(data))
		}
		entries[i] = e
	}
	return entries, nil
}

// cargoTargets returns the corpus folders of a listed cargo-fuzz project.
func cargoTargets(d *folder) []*folder {
	corpora := d.sub("corpus")
	if corpora == nil || !d.has("Cargo.toml") && d.sub("fuzz_targets") == nil && d.sub("artifacts") == nil && d.name != "fuzz" {
		return nil
	}
	if corpora.list() != nil || len(corpora.files) > 0 {
		return nil
	}
	return corpora.folders
}

// cargoCorpus returns the campaign in project/corpus/TARGET.
func cargoCorpus(project, target *folder) (*corpus, error) {
	k := &corpus{dir: target, style: libFuzzer, layout: "cargo-fuzz", inputs: target}
	if all := project.sub("artifacts"); all != nil {
		if err := all.list(); err != nil {
			return nil, err
		}
		if own := all.sub(target.name); own != nil {
			k.failures = []*folder{own}
		}
	}
	return k, nil
}
