package campaign

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A survey is what a search has found below one folder.
type survey struct {
	instances []*instance
	corpora   []*corpus
	exports   []*folder

	skipped []Skipped // what lies between them
	loose   int       // files that belong to none of them
	inputs  int       // files that show the corpora and bare queues to be such
}

func (s survey) count() int { return len(s.instances) + len(s.corpora) + len(s.exports) }

// certain reports whether something was found by more than its files' names.
func (s survey) certain() bool {
	return len(s.exports) > 0 ||
		slices.ContainsFunc(s.instances, func(in *instance) bool { return !in.bare }) ||
		slices.ContainsFunc(s.corpora, func(k *corpus) bool { return k.layout != "" })
}

func (s *survey) add(other survey) {
	s.instances = append(s.instances, other.instances...)
	s.corpora = append(s.corpora, other.corpora...)
	s.exports = append(s.exports, other.exports...)
	s.skipped = append(s.skipped, other.skipped...)
	s.loose += other.loose
	s.inputs += other.inputs
}

func (s *survey) skip(path, reason string) { s.skipped = append(s.skipped, Skipped{path, reason}) }

const outside = "not part of a campaign; name it on its own if it is one"

// searchRoot finds the campaigns in a folder that the user named. Where no
// fuzzer's layout shows, the folder is one plain campaign.
func (o *opener) searchRoot(ctx context.Context, d *folder) (survey, error) {
	// A queue or corpus named directly brings the rest of its campaign.
	if up := d.up(); up != nil {
		switch {
		case (d.name == "queue" || d.name == "_resume") && up.list() == nil && (isInstance(up) || up.has(manifestName)),
			d.name == "corpus" && up.list() == nil && len(cargoTargets(up)) > 0:
			d = up
		case up.name == "corpus":
			if project := up.up(); project != nil && project.list() == nil && len(cargoTargets(project)) > 0 {
				k, err := cargoCorpus(project, d)
				return survey{corpora: []*corpus{k}}, err
			}
		}
	}
	s, err := o.search(ctx, d, true)
	if err != nil {
		return survey{}, err
	}
	if s.count() == 0 {
		return wholeFolder(d), nil
	}
	return s, oneTarget(d, s.corpora)
}

func wholeFolder(d *folder) survey {
	return survey{corpora: []*corpus{{dir: d, inputs: d}}}
}

// oneTarget refuses the corpora of several fuzz targets, which layouts that
// name a folder for each target reveal. One program cannot measure them all.
func oneTarget(d *folder, corpora []*corpus) error {
	var first *folder
	for _, k := range corpora {
		if k.layout == "" && (k.style != goFuzz || !strings.HasPrefix(k.inputs.name, "Fuzz")) {
			continue
		}
		if first == nil {
			first = k.inputs
		}
		if first.name != k.inputs.name {
			return fmt.Errorf("%q holds the inputs of several fuzz targets, such as %q and %q; ingest each with its own program, starting with %q",
				d.path, first.name, k.inputs.name, first.path)
		}
	}
	return nil
}

// search finds the campaigns in and below d. top says that d is all that the
// user named, or the only thing inside it.
func (o *opener) search(ctx context.Context, d *folder, top bool) (survey, error) {
	if err := ctx.Err(); err != nil {
		return survey{}, err
	}
	if err := d.list(); err != nil {
		return survey{}, err
	}
	var s survey
	switch targets := cargoTargets(d); {
	case d.has(manifestName):
		return survey{exports: []*folder{d}}, nil
	case isInstance(d):
		return survey{instances: []*instance{{dir: d}}}, nil
	case isQueue(d):
		return survey{instances: []*instance{{dir: d, bare: true}}, inputs: len(d.files)}, nil
	case len(targets) > 0:
		for _, target := range targets {
			k, err := cargoCorpus(d, target)
			if err != nil {
				return survey{}, err
			}
			s.corpora = append(s.corpora, k)
		}
		return s, nil
	}

	below := make([]survey, len(d.folders))
	for i, sub := range d.folders {
		var err error
		if below[i], err = o.search(ctx, sub, top && len(d.folders) == 1 && len(d.files) == 0); err != nil {
			return survey{}, err
		}
	}
	here := takeCensus(d)
	certain := slices.ContainsFunc(below, survey.certain)
	whole := survey{corpora: []*corpus{{dir: d, style: here.style, inputs: d}}, inputs: here.finds + here.failures}
	if here.finds > 0 && !certain && here.finds*strayShare >= here.others {
		return whole, nil
	}

	packed, rest, err := o.searchArchives(ctx, d, certain, top)
	if err != nil {
		return survey{}, err
	}
	s = gather(d, below, packed, rest, top)
	switch {
	case s.count() == 0 && here.failures > 0:
		return whole, nil
	case s.count() == 0, !s.certain() && packed.count() == 0 && s.loose > s.inputs*strayShare:
		return survey{loose: s.loose + s.inputs}, nil
	}
	return s, nil
}

// strayShare is how many other files it takes, for each one named by a hash, to
// make those a part of a plain folder and not a fuzzer's work.
const strayShare = 10

// gather joins what was found in d's subfolders (below) and archives (packed),
// and accounts for the rest of d's files.
func gather(d *folder, below []survey, packed survey, rest []file, top bool) survey {
	s := packed
	s.skipped = append(s.skipped, d.skipped...)
	certain := s.certain() || slices.ContainsFunc(below, survey.certain)
	series := map[string]int{}
	for _, sub := range d.folders {
		series[seriesOf(sub.name)]++
	}
	leave := func(i int) {
		s.skip(d.folders[i].path, outside)
		s.loose += below[i].loose
	}

	var seeds, failures []int // campaigns only if nothing else is
	for i, sub := range d.folders {
		found := below[i]
		switch _, failed := failureFolder(sub.name); {
		case found.certain():
			s.add(found)
		case failed:
			failures = append(failures, i)
		case isSeedFolder(sub.name):
			seeds = append(seeds, i)
		case found.count() == 0 && found.loose > 0 && top && series[seriesOf(sub.name)] > 1:
			s.add(wholeFolder(sub))
			s.inputs += found.loose
		case found.count() == 0, certain && len(found.corpora) == 0:
			// Beside real instances, files that are merely named like a queue
			// are its traces, or a minimised copy.
			leave(i)
		default:
			s.add(found)
		}
	}
	lastResort := func(i int) {
		if s.count() == 0 && below[i].count() > 0 {
			s.add(below[i])
		} else {
			leave(i)
		}
	}
	for _, i := range seeds {
		lastResort(i)
	}

	// Crashes belong to the corpus beside them, if there is just one.
	if s.count() == 1 && len(s.corpora) == 1 {
		var folders []*folder
		for _, i := range failures {
			folders = append(folders, d.folders[i])
		}
		failures, rest = nil, s.corpora[0].claim(d, folders, rest)
	}
	for _, i := range failures {
		lastResort(i)
	}
	for _, f := range rest {
		s.skip(d.join(f.name), outside)
	}
	s.loose += len(rest)
	return s
}

// claim gives the corpus the folders of failures in d, and those of d's files
// that are named as failures. It returns the other files.
func (k *corpus) claim(d *folder, failures []*folder, files []file) []file {
	others := slices.DeleteFunc(slices.Clone(files), func(f file) bool {
		_, kind := styleOf(f.name)
		return kind != Find
	})
	artifacts := len(others) < len(files)
	if artifacts {
		k.artifacts = append(k.artifacts, d)
	}
	k.failures = append(k.failures, failures...)
	// run1/corpus is better called run1.
	if k.dir.parent == d && (artifacts || len(failures) > 0 || k.dir.name == "corpus" || k.dir.name == "queue") {
		k.dir = d
	}
	return others
}

// seriesOf is equal for names that differ only in their numbers, such as run1
// and run2, or two dates.
func seriesOf(name string) string {
	if !strings.ContainsFunc(name, unicode.IsDigit) {
		return "/" + name
	}
	return strings.Join(strings.FieldsFunc(name, unicode.IsDigit), "0")
}

func isSeedFolder(name string) bool {
	return slices.Contains([]string{"in", "input", "inputs", "seed", "seeds", "seed_corpus", "initial"}, name)
}

// probes is how many archives in a folder may hold no campaign before all are
// taken for inputs, as in the corpus of a program that reads archives.
const probes = 3

// searchArchives finds the campaigns in the archives directly in d, and returns
// d's other files. expected says that campaigns lie in d's subfolders.
//
// An archive that cannot be read is an error beside campaigns, or if the user
// named a folder of nothing else. Otherwise it is an input.
func (o *opener) searchArchives(ctx context.Context, d *folder, expected, top bool) (s survey, rest []file, err error) {
	var unreadable error
	tried, failed := 0, 0
	for _, f := range d.files {
		if _, ok := cutArchiveSuffix(f.name); !ok || !expected && tried == probes {
			rest = append(rest, f)
			continue
		}
		tried++
		var found survey
		root, err := o.unpack(ctx, d.join(f.name), f.member, d.archive)
		if err == nil {
			found, err = o.search(ctx, root, false)
		}
		if err != nil {
			unreadable = cmp.Or(unreadable, err)
			failed++
		}
		if found.count() > 0 {
			s.add(found)
			expected = true
		} else {
			rest = append(rest, f)
		}
		if expected && unreadable != nil {
			return survey{}, nil, unreadable
		}
	}
	isOther := func(f file) bool { _, ok := cutArchiveSuffix(f.name); return !ok }
	if top && tried > 0 && failed == tried && len(d.folders) == 0 && !slices.ContainsFunc(d.files, isOther) {
		return survey{}, nil, unreadable
	}
	return s, rest, ctx.Err()
}
