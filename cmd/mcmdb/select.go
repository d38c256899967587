package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/corpus"
	"github.com/mcmdb/mcmdb/cmd/internal/report"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
)

type selectOptions struct {
	constraints
	output  string
	replace bool
	naming  corpus.Naming
}

func selectCommand(c *console) *cli.Command {
	var o selectOptions
	return &cli.Command{
		Name:      "select",
		Usage:     "choose the next campaign's seeds",
		UsageText: "mcmdb select [-n N | --all] [-o DIR] [OPTIONS]",
		Description: `Picks the seeds that best cover the edges a campaign is likely to miss, and
says what they keep and lose. With -o it writes them to a folder, and otherwise
lists them. It never runs the target or changes the archive.

Example:
   mcmdb select -n 100 -o in/
   mcmdb select -n 100 --keep seeds/ -o in/ --replace
   mcmdb select --all --beyond corpus/ -o new/`,
		Flags: o.selectionFlags(
			o.algorithmFlag(),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the seeds to `DIR`, which must be empty or absent", TakesFile: true, Destination: &o.output},
			switchFlag("replace", "delete what is in that folder, if the archive holds all of it", &o.replace),
			wordFlag("names", "name the files by `STYLE`", &o.naming, corpus.Namings()),
		),
		Action: func(cc *cli.Context) error {
			if err := cmp.Or(o.check(cc, o.options.Algorithm), o.checkOutput(cc)); err != nil {
				return err
			}
			var selection *report.Selection
			err := o.withSelector(cc.Context, c, func(sel *selector) (err error) {
				selection, err = o.run(cc.Context, sel)
				return err
			})
			if err != nil {
				return err
			}
			if m := o.options; len(selection.Seeds) == 0 && len(o.beyond) == 0 && m.MaxSize+m.MaxSeedSize+int64(m.MaxTime) > 0 {
				c.warnf("no input fits the limits on size and time, so the corpus is empty")
			}
			return o.print(c, selection)
		},
	}
}

func (o *selectOptions) checkOutput(cc *cli.Context) error {
	if o.output == "" {
		for _, flag := range []string{"output", "replace", "names"} {
			if cc.IsSet(flag) {
				return usagef("--%s needs a folder: give -o DIR", flag)
			}
		}
		return nil
	}
	if o.replace && slices.ContainsFunc(o.beyond, func(path string) bool { return isSameFile(path, o.output) }) {
		return advise(usagef("--replace would delete the files under --beyond"),
			"To add to that folder, give it to --keep instead: "+text.Shell("--keep", o.output, "-o", o.output, "--replace"))
	}
	return nil
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (o *selectOptions) run(ctx context.Context, sel *selector) (*report.Selection, error) {
	if err := sel.check(); err != nil {
		return nil, err
	}
	if o.output == "" {
		return sel.run(ctx)
	}
	folder, err := o.openFolder(ctx, sel)
	if err != nil {
		return nil, err
	}
	selection, err := sel.run(ctx)
	if err != nil {
		return nil, err
	}
	seeds := make([]corpus.Seed, len(selection.Seeds))
	for i, seed := range selection.Seeds {
		seeds[i] = corpus.Seed{ID: index.ID(seed.SHA256), Source: filepath.ToSlash(seed.Source)}
	}
	names, err := folder.Write(ctx, seeds, o.naming, sel.supply(ctx, seeds))
	for i, name := range names {
		selection.Seeds[i].File = name
	}
	selection.Folder = o.output
	return selection, err
}

func (o *selectOptions) openFolder(ctx context.Context, sel *selector) (folder *corpus.Folder, err error) {
	if o.replace {
		folder, err = corpus.Replace(ctx, o.output, sel.keptPaths(), sel.snapshot.Holds)
	} else {
		folder, err = corpus.Open(o.output)
	}
	switch {
	case errors.Is(err, corpus.ErrNotEmpty):
		err = advise(err, "Name another folder, or add --replace, which deletes only files that the archive holds.")
	case errors.Is(err, corpus.ErrIrreplaceable):
		err = advise(err, "Nothing was changed: --replace deletes only plain files whose bytes the archive holds.",
			"Move the others away, or name another folder.")
	}
	return folder, err
}

func (sel *selector) keptPaths() []corpus.Kept {
	kept := make([]corpus.Kept, len(sel.kept))
	for i, file := range sel.kept {
		kept[i] = corpus.Kept{ID: file.input.ID, Path: file.File}
	}
	return kept
}

// supply reads kept seeds from their files, and the others from the archive.
func (sel *selector) supply(ctx context.Context, seeds []corpus.Seed) corpus.Supply {
	return func(put func(int, []byte) error) error {
		var (
			files     = sel.keptFiles()
			ids       []index.ID
			positions []int
		)
		for i, seed := range seeds {
			file, kept := files[seed.ID]
			if !kept {
				ids, positions = append(ids, seed.ID), append(positions, i)
				continue
			}
			data, err := file.Read()
			if err != nil {
				return err
			}
			if err := put(i, data); err != nil {
				return err
			}
		}
		return sel.snapshot.Inputs(ctx, ids, func(i int, data []byte) error { return put(positions[i], data) })
	}
}
