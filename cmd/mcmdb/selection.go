package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/cmd/internal/report"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
	"github.com/mcmdb/mcmdb/store"
)

// A selector is a history with the constraints applied, ready to select from.
// It lasts as long as its snapshot.
type selector struct {
	snapshot *store.Snapshot
	target   store.Target
	history  *store.History
	options  minimize.Options
	kept     []ownedFile
}

// withSelector calls use inside a transaction.
func (o *constraints) withSelector(ctx context.Context, c *console, use func(*selector) error) (err error) {
	archive, err := o.open(c)
	if err != nil {
		return err
	}
	// Folders are read first, so that writers need not wait for that.
	keepFlag, keep := "--keep", o.keep
	if o.corpus != "" {
		keepFlag, keep = "--corpus", []string{o.corpus}
	}
	kept, err := openOwned(ctx, keep)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kept.Close()) }()
	beyond, err := openOwned(ctx, o.beyond)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, beyond.Close()) }()

	return archive.View(ctx, func(s *store.Snapshot) error {
		t, err := o.findTarget(s)
		if err != nil {
			return err
		}
		only, err := o.restrict(t)
		if err != nil {
			return err
		}
		sel := &selector{snapshot: s, target: t, options: o.options, kept: kept.files}
		if sel.history, err = o.history(ctx, c, s, t, only...); err != nil {
			return err
		}
		if sel.options.Keep, err = o.traceOwned(ctx, c, sel, keepFlag, kept); err != nil {
			return err
		}
		if sel.options.Beyond, err = o.traceOwned(ctx, c, sel, "--beyond", beyond); err != nil {
			return err
		}
		if o.keepInitial {
			if err := sel.keepInitial(ctx, c); err != nil {
				return err
			}
		}
		return use(sel)
	})
}

// restrict returns the members that --campaign or --last leave, or none for all.
func (o *constraints) restrict(t store.Target) (only []store.Campaign, err error) {
	only, err = findCampaigns(t, o.campaigns)
	if left := o.last; left > 0 {
		for _, c := range slices.Backward(t.Campaigns) {
			if c.Collection {
				only = append(only, c)
			} else if left > 0 && c.Entries > 0 {
				only, left = append(only, c), left-1
			}
		}
	}
	return only, err
}

// keepInitial pins what the target's first campaign started from, whatever part
// of the history is in use: later campaigns start from selections.
func (sel *selector) keepInitial(ctx context.Context, c *console) error {
	const instead = "Name the seeds' folder with --keep instead."
	t := sel.target
	at := slices.IndexFunc(t.Campaigns, func(c store.Campaign) bool { return !c.Collection && c.Entries > 0 })
	if at < 0 {
		return advise(fmt.Errorf("--keep-initial: target %q has no campaign", t.Name), instead)
	}
	first := t.Campaigns[at]
	entries, err := sel.snapshot.Entries(first)
	if err != nil {
		return err
	}
	var initial []index.Input
	instanceOf := make(map[string]string)
	for _, e := range entries {
		if e.Kind != store.Initial || e.Size == 0 {
			continue
		}
		// Parallel instances each have a copy of a seed, and may trim it differently.
		name := campaign.OriginalName(e.Name)
		if instance, seen := instanceOf[name]; !seen || instance == e.Instance {
			instanceOf[name], initial = e.Instance, append(initial, index.Input{ID: e.Input, Size: e.Size})
		}
	}
	if len(initial) == 0 {
		return advise(fmt.Errorf("--keep-initial: the first campaign, %s, does not show what it started from", label(first.Name, first.ID)), instead)
	}
	traced, outcomes, err := sel.trace(ctx, initial)
	failed := 0
	for _, candidate := range traced {
		if outcomes[candidate.ID] != store.Normal {
			failed++
		} else {
			sel.options.Keep = append(sel.options.Keep, candidate)
		}
	}
	if failed > 0 {
		c.warnf("--keep-initial leaves out %s that crashed, hung or ran out of memory on this build", text.Count(failed, "entry"))
	}
	return err
}

// trace returns inputs as candidates, with the outcomes of those that have a
// trace. Those that did not run normally on the build cover nothing.
func (sel *selector) trace(ctx context.Context, inputs []index.Input) ([]index.Candidate, map[index.ID]store.Outcome, error) {
	if len(inputs) == 0 {
		return nil, nil, nil // a look-up would load a table of every trace
	}
	ids, candidates := make([]index.ID, len(inputs)), make([]index.Candidate, len(inputs))
	for i, in := range inputs {
		ids[i], candidates[i].Input = in.ID, in
	}
	outcomes := make(map[index.ID]store.Outcome, len(inputs))
	err := sel.snapshot.Traces(ctx, sel.history.Build, ids, index.InputsOnly, func(i int, t store.Trace) error {
		outcomes[ids[i]] = t.Outcome
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return candidates, outcomes, sel.history.Candidates(ctx, ids, func(i int, c index.Candidate) { candidates[i] = c })
}

// check refuses a history with nothing to select from.
func (sel *selector) check() error {
	if sel.history.Index.Candidates == 0 && len(sel.options.Keep) == 0 {
		return errNoCandidates(sel.history)
	}
	return nil
}

// run selects, and finds out where each seed came from.
func (sel *selector) run(ctx context.Context) (*report.Selection, error) {
	h := sel.history
	result, err := minimize.Select(ctx, h.Index, sel.options)
	if err != nil {
		return nil, err
	}
	s := report.NewSelection(scopeOf(h), h.Index, sel.options, result)
	files := sel.keptFiles()
	var archived []*report.Seed
	var ids []index.ID
	for i, seed := range result.Seeds {
		if file, ok := files[seed.ID]; ok {
			s.Seeds[i].Source = file.File
		} else {
			archived, ids = append(archived, &s.Seeds[i]), append(ids, seed.ID)
		}
	}
	return s, sel.snapshot.Origins(ctx, h.Build.Target, ids, func(i int, c store.Campaign, e store.Entry) bool {
		archived[i].Campaign, archived[i].CampaignID, archived[i].Source = c.Name, report.Hash(c.ID), e.Name
		return false
	})
}

// keptFiles returns the first file under --keep with each ID.
func (sel *selector) keptFiles() map[index.ID]ownedFile {
	files := make(map[index.ID]ownedFile, len(sel.kept))
	for _, file := range slices.Backward(sel.kept) {
		files[file.input.ID] = file
	}
	return files
}
