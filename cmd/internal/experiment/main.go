// Command experiment measures whether the corpora that mcmdb selects make the
// next campaign better. It runs mcmdb and afl-fuzz as a user would, and prints
// Markdown tables. docs/experiment.md describes the method and the plan file.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if ctx.Err() != nil {
		err = errors.New("interrupted; the same command resumes")
	}
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "experiment:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	e, err := parseArgs(args, stderr)
	if err != nil {
		return err
	}
	results, err := e.run(ctx)
	if err != nil {
		return err
	}
	if err := saveCSV(e.path("results.csv"), results); err != nil {
		return err
	}
	e.tabulate(stdout, results)
	return nil
}

func parseArgs(args []string, stderr io.Writer) (*experiment, error) {
	e := newExperiment(stderr)
	flags := flag.NewFlagSet("experiment", flag.ContinueOnError)
	flags.SetOutput(stderr)
	plan := flags.String("plan", "", "JSON `file` that lists the targets (required)")
	armNames := flags.String("arms", "", "comma-separated `names` of the arms to run (default all)")
	flags.StringVar(&e.dir, "dir", "experiment", "`folder` that keeps finished work")
	flags.StringVar(&e.mcmdb, "mcmdb", "mcmdb", "the mcmdb `executable`")
	flags.StringVar(&e.aflFuzz, "afl-fuzz", "afl-fuzz", "the afl-fuzz `executable`")
	flags.IntVar(&e.jobs, "j", 1, "campaigns to run at once")
	flags.IntVar(&e.Seeds, "n", 100, "seeds in a corpus, the initial ones included")
	flags.DurationVar(&e.Timeout, "t", 200*time.Millisecond, "afl-fuzz's limit on one execution")
	flags.IntVar(&e.History, "history", 5, "campaigns to fuzz for a target that has no history")
	flags.DurationVar(&e.HistoryTime, "history-time", 2*time.Minute, "length of each of those campaigns")
	flags.IntVar(&e.trials, "trials", 5, "trials of each arm")
	flags.DurationVar(&e.TrialTime, "trial-time", time.Minute, "length of a trial")
	flags.IntVar(&e.loops, "loops", 1, "nightly loops of each arm")
	flags.IntVar(&e.generations, "generations", 8, "generations in a loop")
	flags.DurationVar(&e.GenerationTime, "generation-time", time.Minute, "length of a generation")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}

	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; targets go in the plan file", flags.Arg(0))
	case *plan == "":
		return nil, errors.New("-plan is required; docs/experiment.md shows a plan file")
	case min(e.jobs, e.Seeds, e.History, e.generations) < 1:
		return nil, errors.New("-j, -n, -history and -generations must be at least 1")
	case min(e.trials, e.loops) < 0 || max(e.trials, e.loops) > maxSample:
		return nil, fmt.Errorf("-trials and -loops must be between 0 and %d", maxSample)
	}
	for _, d := range []time.Duration{e.HistoryTime, e.TrialTime, e.GenerationTime} {
		if d < time.Second || d%time.Second != 0 {
			return nil, fmt.Errorf("afl-fuzz cannot run for %v; give a whole number of seconds", d)
		}
	}

	var err error
	if e.arms, err = chooseArms(*armNames); err != nil {
		return nil, err
	}
	if e.targets, err = readPlan(*plan); err != nil {
		return nil, err
	}
	return e, nil
}
