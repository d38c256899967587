package main

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/report"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

type explainOptions struct {
	constraints
	edge int // -1 unless --edge is given
}

func explainCommand(c *console) *cli.Command {
	o := explainOptions{edge: -1}
	return &cli.Command{
		Name:      "explain",
		Usage:     "say why a seed or an edge matters",
		UsageText: "mcmdb explain FILE | HASH | EDGE [OPTIONS]",
		Description: `For a seed, given as its file or the start of its SHA-256: where it came from,
and which edges only it brings to the corpus. For an edge, given by its number:
which campaigns found it, how late, and its best inputs.

The corpus is the one that select gives with the same options, or the folder
that --corpus names.

Example:
   mcmdb explain in/007-3fa2c1d09b7e.pcap --corpus in/
   mcmdb explain 3fa2c1d0 -n 50
   mcmdb explain 4711`,
		Args: true,
		Flags: o.selectionFlags(
			o.algorithmFlag(),
			&cli.StringFlag{Name: "corpus", Usage: "take the files in `DIR` for the corpus, and select nothing", TakesFile: true, Destination: &o.corpus},
			intFlag("edge", "explain edge `N`, even if a file has that name", 0, &o.edge),
		),
		Action: func(cc *cli.Context) error {
			if err := o.validate(cc); err != nil {
				return err
			}
			var explanation *report.Explanation
			err := o.withSelector(cc.Context, c, func(sel *selector) (err error) {
				explanation, err = o.run(cc.Context, c, sel, cc.Args().First())
				return err
			})
			if err != nil {
				return err
			}
			return o.print(c, explanation)
		},
	}
}

func (o *explainOptions) validate(cc *cli.Context) error {
	if subjects := cc.NArg(); o.edge < 0 && subjects != 1 || o.edge >= 0 && subjects != 0 {
		return usagef("name one seed, by its file or its hash, or one edge")
	}
	for _, flag := range []string{"n", "all", "algo", "keep", "keep-initial", "max-size", "max-time", "max-seed-size"} {
		if o.corpus != "" && cc.IsSet(flag) {
			return usagef("--corpus leaves nothing to select; drop it or %s", dashed(flag))
		}
	}
	return o.check(cc, o.options.Algorithm)
}

func (o *explainOptions) run(ctx context.Context, c *console, sel *selector, operand string) (*report.Explanation, error) {
	about, err := o.findSubject(ctx, sel, operand)
	if err != nil {
		return nil, err
	}
	e := &report.Explanation{Scope: scopeOf(sel.history), Folder: o.corpus}
	if o.corpus == "" {
		e.Algorithm = sel.options.Algorithm
	} else if err := sel.onlyKeep(o.corpus); err != nil {
		return nil, err
	}
	corpus, err := minimize.Select(ctx, sel.history.Index, sel.options)
	if err != nil {
		return nil, err
	}
	e.SeedCount = len(corpus.Seeds)
	if about.edge != nil {
		e.Edge, err = sel.explainEdge(ctx, corpus, *about.edge)
		return e, err
	}
	if e.Seed, err = sel.explainSeed(ctx, corpus, about.input); err != nil {
		return nil, err
	}
	if e.Seed.Outcome == report.Untraced && len(e.Seed.Origins) == 0 {
		return nil, advise(fmt.Errorf("%s is not an input of %s", text.Shell(operand), e.Target), "Add it with: "+o.collectCommandLine(operand, sel.history.Build))
	}
	if e.Seed.Outcome == report.Normal && e.Seed.Rank == 0 && about.isFile && o.corpus == "" {
		c.notef("if the file is from another selection, give its options too, or its folder with --corpus")
	}
	return e, nil
}

// onlyKeep leaves no room for any seed but the kept ones.
func (sel *selector) onlyKeep(folder string) error {
	kept := make(map[index.ID]bool)
	for _, c := range sel.options.Keep {
		kept[c.ID] = true
	}
	for _, c := range sel.options.Beyond {
		delete(kept, c.ID)
	}
	if len(kept) == 0 {
		return fmt.Errorf("--corpus: %s holds no seeds", text.Shell(folder))
	}
	sel.options.Algorithm, sel.options.N = minimize.MCMCmin, len(kept)
	return nil
}
