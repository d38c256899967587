package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

// owned holds the files under a flag such as --keep or --beyond.
type owned struct {
	sets  []*campaign.Set
	files []ownedFile
}

type ownedFile struct {
	campaign.Entry
	input index.Input
	under string // the flag's value
}

// openOwned hashes the files under some paths. They can be read again until the
// result is closed.
func openOwned(ctx context.Context, paths []string) (*owned, error) {
	o := new(owned)
	for _, path := range paths {
		if err := o.add(ctx, path); err != nil {
			_ = o.Close() // the first error says more
			return nil, err
		}
	}
	return o, nil
}

func (o *owned) add(ctx context.Context, path string) error {
	set, err := campaign.Open(ctx, []string{path}, campaign.Options{Plain: true})
	if err != nil {
		return err
	}
	o.sets = append(o.sets, set)
	for _, e := range set.Campaigns[0].Entries {
		data, err := e.Read()
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		o.files = append(o.files, ownedFile{e, index.Input{ID: index.Sum(data), Size: int64(len(data))}, path})
	}
	return nil
}

func (o *owned) Close() (err error) {
	for _, set := range o.sets {
		err = errors.Join(err, set.Close())
	}
	return err
}

// traceOwned returns the files under a flag as candidates, and warns of those
// that cover nothing because they have no trace or a failed one.
func (o *archiveOptions) traceOwned(ctx context.Context, c *console, sel *selector, flag string, own *owned) ([]index.Candidate, error) {
	inputs := make([]index.Input, len(own.files))
	for i, file := range own.files {
		inputs[i] = file.input
	}
	candidates, outcomes, err := sel.trace(ctx, inputs)
	if err != nil {
		return nil, err
	}
	var paths, failed []string
	untraced := make(map[string][]string)
	for _, file := range own.files {
		switch outcome, traced := outcomes[file.input.ID]; {
		case outcome != store.Normal:
			failed = append(failed, file.File)
		case !traced && file.input.Size > 0:
			if untraced[file.under] == nil {
				paths = append(paths, file.under)
			}
			untraced[file.under] = append(untraced[file.under], file.File)
		}
	}
	for _, path := range paths {
		c.warnf("%s: this build has no trace of %s; a file without one counts as covering nothing", flag, someFiles(untraced[path]))
		c.notef("measure with: %s", o.collectCommandLine(path, sel.history.Build))
	}
	for _, set := range own.sets {
		if skipped := set.Campaigns[0].Skipped; len(skipped) > 0 && flag == "--keep" {
			more := ""
			if len(skipped) > 1 {
				more = " and " + text.Number(len(skipped)-1) + " more"
			}
			c.notef("%s passes over %s (%s)%s", flag, text.Shell(skipped[0].Path), skipped[0].Reason, more)
		}
	}
	if len(failed) > 0 {
		c.warnf("%s: %s crashed, hung or ran out of memory on this build", flag, someFiles(failed))
	}
	return candidates, nil
}

// someFiles names the first few of some files.
func someFiles(paths []string) string {
	const shown = 3
	if len(paths) > shown {
		return text.Shell(paths[:shown]...) + " and " + text.Count(len(paths)-shown, "other file")
	}
	return text.Shell(paths...)
}
