package main

import (
	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/report"
	"github.com/mcmdb/mcmdb/minimize"
)

func compareCommand(c *console) *cli.Command {
	var o constraints
	var algorithms []minimize.Algorithm
	return &cli.Command{
		Name:      "compare",
		Usage:     "set the selection algorithms side by side",
		UsageText: "mcmdb compare [-n N | --all] [OPTIONS]",
		Description: `Selects by every algorithm under the same limits, and shows each corpus's
seeds, size, execution time, edges by frequency and value, and how long it took
to choose. It writes no seeds.

Example:
   mcmdb compare -n 100 --keep-initial
   mcmdb compare --all --algo optimin --algo afl-cmin-e`,
		Flags: o.selectionFlags(
			parsedFlag("algo", "compare only this `ALGORITHM` (repeatable)", "", &algorithms, func(s string) ([]minimize.Algorithm, error) {
				i, err := parseWord(s, minimize.Algorithms())
				return append(algorithms, minimize.Algorithms()[i]), err
			}),
		),
		Action: func(cc *cli.Context) error {
			if len(algorithms) == 0 {
				algorithms = minimize.Algorithms()
			}
			if err := o.check(cc, algorithms...); err != nil {
				return err
			}
			var comparison *report.Comparison
			err := o.withSelector(cc.Context, c, func(sel *selector) (err error) {
				if err = sel.check(); err == nil {
					comparison, err = report.Compare(cc.Context, scopeOf(sel.history), sel.history.Index, sel.options, algorithms)
				}
				return err
			})
			if err != nil {
				return err
			}
			return o.print(c, comparison)
		},
	}
}
