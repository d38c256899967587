package store

import (
	"context"
	"fmt"
	"hash/maphash"
	"os"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// MergeOptions narrows what [Merge] takes. The zero value takes everything.
type MergeOptions struct {
	// Target names the only target to take. At least one source must have it.
	Target string
	// NoCrashes leaves out crashes and hangs, and any other input that did not
	// end normally on one of its target's builds.
	NoCrashes bool
}

// Merge adds the sources to the archive at path, which it creates if need be.
// It is a set union: order, repetition and overlap do not matter.
//
// Before it writes anything it refuses a source that fails [Archive.Check], and
// with [ErrContradiction] traces that disagree under one build label. If it is
// interrupted later, the archive is sound and the same call completes it.
func Merge(ctx context.Context, path string, sources []string, o Options, m MergeOptions) error {
	others, harmful, err := vetSources(ctx, path, sources, o, m)
	if err != nil {
		return err
	}
	to, err := Create(path, o)
	if err != nil {
		return err
	}
	for _, other := range others {
		if err := other.View(ctx, func(from *Snapshot) error { return m.merge(ctx, from, to, harmful) }); err != nil {
			return err
		}
	}
	return nil
}

// vetSources opens and checks the sources, other than the archive itself. For
// NoCrashes it also returns the inputs that any of them knows to be harmful,
// since one source may have an input that only another has seen crash.
func vetSources(ctx context.Context, path string, sources []string, o Options, m MergeOptions) ([]*Archive, map[index.ID]bool, error) {
	var (
		others   []*Archive
		harmful  = make(map[index.ID]bool)
		recorded = recordedTraces{seed: maphash.MakeSeed(), builds: make(map[recordedBuild]map[index.ID]uint64)}
		found    = m.Target == ""
	)
	itself, _ := os.Stat(path)
	for _, source := range sources {
		other, err := Open(source, o)
		if err != nil {
			return nil, nil, err
		}
		if info, err := os.Stat(source); err == nil && os.SameFile(info, itself) {
			found = true
			continue
		}
		problems, err := other.Check(ctx)
		if err != nil {
			return nil, nil, err
		}
		if len(problems) > 0 {
			return nil, nil, other.named(corrupt(problems[0].Cause))
		}
		err = other.View(ctx, func(s *Snapshot) error {
			targets := m.targets(s)
			found = found || len(targets) > 0
			if err := recorded.compare(ctx, s, targets, source, true); err != nil || !m.NoCrashes {
				return err
			}
			return s.findHarmful(ctx, targets, harmful)
		})
		if err != nil {
			return nil, nil, err
		}
		others = append(others, other)
	}
	if !found {
		return nil, nil, fmt.Errorf("target %q is %w to be merged", m.Target, ErrNotFound)
	}
	if itself == nil {
		return others, harmful, nil
	}
	own, err := Open(path, o)
	if err != nil {
		return nil, nil, err
	}
	return others, harmful, own.View(ctx, func(s *Snapshot) error { return recorded.compare(ctx, s, m.targets(s), path, false) })
}

func (m MergeOptions) targets(s *Snapshot) []*target {
	return slices.DeleteFunc(slices.Clone(s.catalog.targets), func(t *target) bool { return m.Target != "" && t.name != m.Target })
}

// recordedTraces remembers a hash of each input's edges under each build label.
// A measured build needs no such test: its ID is a hash of the program.
type recordedTraces struct {
	seed   maphash.Seed
	builds map[recordedBuild]map[index.ID]uint64
}

type recordedBuild struct{ target, label string }

// compare checks the traces of an archive against those remembered, and if
// remember is set adds them.
func (r recordedTraces) compare(ctx context.Context, s *Snapshot, targets []*target, path string, remember bool) error {
	for _, t := range targets {
		for _, b := range t.builds {
			name := recordedBuild{t.name, b.Label}
			if b.Label == "" || r.builds[name] == nil && !remember {
				continue
			}
			if r.builds[name] == nil {
				r.builds[name] = make(map[index.ID]uint64)
			}
			seen := r.builds[name]
			var edges encoder
			err := s.scanTraces(ctx, b, index.WithEdges, func(t *Trace) error {
				if t.Outcome != Normal {
					return nil
				}
				edges = edges[:0]
				for _, edge := range t.Edges {
					edges.uint32(edge)
				}
				sum := maphash.Bytes(r.seed, edges)
				if earlier, ok := seen[t.Input]; ok && earlier != sum {
					return fmt.Errorf("%w: under build label %q of target %q, input %s has other edges in %s than in another of the archives",
						ErrContradiction, name.label, name.target, t.Input.Short(), path)
				}
				if remember {
					seen[t.Input] = sum
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// scanTraces calls visit for each of b's traces.
func (s *Snapshot) scanTraces(ctx context.Context, b *build, detail index.Detail, visit func(*Trace) error) error {
	var block traceBlock
	for number := range b.blocks {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.readTraceBlock(&block, b, number, detail); err != nil {
			return err
		}
		if err := block.each(visit); err != nil {
			return err
		}
	}
	return nil
}

func (m MergeOptions) merge(ctx context.Context, from *Snapshot, to *Archive, leaveOut map[index.ID]bool) error {
	t := newTransfer(from, to)
	t.targets, t.add = m.targets(from), (*Tx).mergeCampaign
	// A campaign keeps its ID without those inputs, so that it is still the same.
	t.load = func(c *campaign) (content, error) {
		loaded, err := from.readContent(c.number)
		loaded.entries = slices.DeleteFunc(loaded.entries, func(e Entry) bool { return leaveOut[e.Input] })
		return loaded, err
	}
	return t.run(ctx)
}

// findHarmful adds the inputs that have crashed or hung these targets to a set.
func (s *Snapshot) findHarmful(ctx context.Context, targets []*target, harmful map[index.ID]bool) error {
	for _, t := range targets {
		for _, c := range t.campaigns {
			stored, err := s.readContent(c.number)
			if err != nil {
				return err
			}
			for _, e := range stored.entries[len(queued(stored.entries)):] {
				harmful[e.Input] = true
			}
		}
		for _, b := range t.builds {
			err := s.scanTraces(ctx, b, index.InputsOnly, func(t *Trace) error {
				if t.Outcome != Normal {
					harmful[t.Input] = true
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeCampaign adds a campaign of another archive. What a plain folder
// inherited was settled there, so it is the same only as one with its ID.
func (tx *Tx) mergeCampaign(c content) error {
	relatives, err := tx.relatives(c)
	if err != nil {
		return err
	}
	if !c.Described {
		relatives = withID(relatives, c.ID)
	}
	_, _, err = tx.settle(c, relatives, func(_, joined content) content { return joined })
	return err
}
