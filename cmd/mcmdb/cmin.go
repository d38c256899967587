package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/cmd/internal/cmin"
	"github.com/mcmdb/mcmdb/cmd/internal/corpus"
	"github.com/mcmdb/mcmdb/cmd/internal/ingest"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/showmap"
)

// cminTimeout is that of recent versions of afl-cmin; older ones have none.
const cminTimeout = 5 * time.Second

type cminOptions struct {
	archiveOptions
	program                          programOptions
	inputs                           []string
	output                           string
	edgesOnly, crashesOnly, allowAny bool
	binaryOnly                       bool
}

func cminCommand(c *console) *cli.Command {
	var o cminOptions
	return &cli.Command{
		Name:      "cmin",
		Usage:     "stand in for afl-cmin",
		UsageText: "mcmdb cmin -i DIR -o DIR [OPTIONS] -- PROGRAM [ARG...]",
		Description: `cmin takes afl-cmin's command line and environment, and copies a smallest set
of the inputs that keeps all their coverage. It needs no archive and leaves
none. Given one by --db or MCMDB, it adds the inputs there as a collection, so
the next run measures only new files.

Example:
   mcmdb cmin -i corpus/ -o minimal/ -- ./tcpdump -nnr @@
   mcmdb cmin -e -i a/ -i b/ -o minimal/ --db mcm.db -- ./fuzz_target`,
		Flags: o.flags(slices.Concat([]cli.Flag{
			listFlag("i", "read inputs from `DIR`; may be repeated", &o.inputs),
			&cli.StringFlag{Name: "o", Usage: "write the chosen ones to `DIR`, which must be new or empty", TakesFile: true, Destination: &o.output},
			switchFlag("e", "keep edges only, and ignore hit counts", &o.edgesOnly),
			switchFlag("C", "keep crashing inputs, and no others", &o.crashesOnly),
			switchFlag("A", "allow inputs that crash or time out", &o.allowAny),
			parsedFlag("T", "run `N` inputs at once, or all for one per CPU, the default", "", &o.program.Workers, parseTasks),
			&cli.BoolFlag{Name: "Q", Aliases: []string{"O", "U", "X", "Y"}, Hidden: true, Destination: &o.binaryOnly},
			o.targetFlag("with an archive, the target's `NAME` (default: the program's base name)"),
		}, o.program.flags("5000"))...),
		Action: func(ctx *cli.Context) error { return o.run(ctx.Context, c) },
	}
}

func parseTasks(s string) (int, error) {
	if n, err := strconv.ParseUint(s, 10, 16); err == nil || s == "all" {
		return int(n), nil
	}
	return 0, errors.New("want a number, or all")
}

// afl reports whether one of afl-cmin's variables is set.
func afl(variable string) bool { return os.Getenv("AFL_"+variable) != "" }

func (o *cminOptions) prepare(c *console) error {
	o.crashesOnly, o.allowAny = o.crashesOnly || afl("CMIN_CRASHES_ONLY"), o.allowAny || afl("CMIN_ALLOW_ANY")
	o.program.Isolate = o.program.Isolate || afl("NO_FORKSRV")
	o.program.FailedEdges = o.accept() != nil
	o.program.Timeout = cmp.Or(o.program.Timeout, cminTimeout)
	switch {
	case len(o.inputs) == 0 || o.output == "":
		return usagef("cmin needs both -i DIR and -o DIR")
	case len(c.program) == 0:
		return usagef("cmin needs the program to run, after --")
	case o.binaryOnly:
		return fmt.Errorf("%w: QEMU, FRIDA, Unicorn and Nyx modes need AFL's own tools", showmap.ErrUnsupported)
	}
	return nil
}

// accept returns which outcomes -C or -A lets into the cover, or nil.
func (o *cminOptions) accept() func(showmap.Outcome) bool {
	switch {
	case o.crashesOnly:
		return func(outcome showmap.Outcome) bool { return outcome == showmap.Crash || outcome == showmap.OutOfMemory }
	case o.allowAny:
		return func(showmap.Outcome) bool { return true }
	}
	return nil
}

func (o *cminOptions) run(ctx context.Context, c *console) (err error) {
	if err := o.prepare(c); err != nil {
		return err
	}
	folder, err := corpus.Open(o.output)
	if errors.Is(err, corpus.ErrNotEmpty) {
		return advise(err, "Name a new or empty folder with -o.")
	} else if err != nil {
		return err
	}
	set, err := campaign.Open(ctx, o.inputs, campaign.Options{Plain: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, set.Close()) }()
	for _, found := range set.Campaigns {
		skipArchive(found, o.path())
		noteSkipped(c, found)
	}
	all := pool(set.Campaigns)
	if len(all.Entries) == 0 {
		return advise(fmt.Errorf("there are no inputs in %s", all.Path), "Hidden files and symbolic links do not count; 'cp -rL' turns links into files.")
	}
	if afl("PRINT_FILENAMES") && !o.json {
		for _, e := range all.Entries {
			c.printf("Processing %s", e.File)
		}
	}

	live, err := o.program.start(ctx, c, cmp.Or(o.target, c.programName()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, live.Program.Close()) }()
	live.Accept, live.Trusted = o.accept(), afl("SKIP_BIN_CHECK")

	path, cleanUp, err := o.archive(c)
	if err != nil {
		return err
	}
	defer cleanUp()
	p, err := ingest.New(path, o.storeOptions(c), live, pipelineConsole{c})
	if err != nil {
		return err
	}
	job := cmin.Job{Pipeline: p, Live: live, Inputs: all, Classes: !o.edgesOnly, Runs: o.program.Runs, Output: folder}
	if afl("KEEP_TRACES") {
		job.Traces = filepath.Join(o.output, ".traces")
	}
	result, err := job.Run(ctx)
	if err != nil {
		return o.program.explain(err)
	}
	return o.print(c, result, summarise(c, live.Build(), p.Counts, live))
}

// pool returns the inputs of several folders as one collection.
func pool(folders []*campaign.Campaign) *campaign.Campaign {
	var names, paths []string
	all := &campaign.Campaign{Layout: "cmin", Collection: true}
	for _, f := range folders {
		names, paths, all.Entries = append(names, f.Name), append(paths, f.Path), append(all.Entries, f.Entries...)
	}
	all.Name, all.Path = strings.Join(slices.Compact(names), "+"), strings.Join(paths, ", ")
	return all
}

// archive returns the user's archive, or else a scratch one.
func (o *cminOptions) archive(c *console) (path string, cleanUp func(), err error) {
	if path := cmp.Or(o.db, os.Getenv("MCMDB")); path != "" {
		if o.accept() == nil {
			return path, func() {}, nil
		}
		c.warnf("-C and -A do not use %s: an archive keeps no coverage of inputs that fail", path)
	}
	dir, err := os.MkdirTemp("", "mcmdb-cmin-")
	return filepath.Join(dir, defaultArchive), func() { _ = os.RemoveAll(dir) }, err
}

func (o *cminOptions) print(c *console, r cmin.Result, w work) error {
	if o.crashesOnly {
		w.Crashed = 0 // these are the inputs that did not
	} else {
		w.warnOfFailures(c)
	}
	if o.json {
		type seed struct {
			SHA256 string `json:"sha256"`
			File   string `json:"file"`
		}
		seeds := make([]seed, len(r.Seeds))
		for i, s := range r.Seeds {
			seeds[i] = seed{s.ID.String(), r.Files[i]}
		}
		return printJSON(c, struct {
			work
			Files   int     `json:"files"`
			Seeds   []seed  `json:"seeds"`
			Edges   uint64  `json:"edges_covered"`
			Bytes   int64   `json:"bytes"`
			Bound   float64 `json:"bound"`
			Optimal bool    `json:"optimal"`
		}{w, r.Inputs, seeds, r.Covered.GetCardinality(), r.Size, r.Proof.Bound, r.Proof.Optimal})
	}
	w.print(c)
	covered := text.Count(int(r.Covered.GetCardinality()), "edge")
	if !o.edgesOnly {
		covered += " and their hit counts"
	}
	c.printf("Kept %s of %s (%s) in %s, covering %s.", text.Number(len(r.Seeds)), text.Count(r.Inputs, "file"), text.Bytes(r.Size), o.output, covered)
	if r.Proof.Optimal {
		c.printf("No cover has fewer.")
	} else {
		c.printf("Unproven: the search ran out of time. No cover has fewer than %s.", text.Number(int(r.Proof.Bound)))
	}
	return nil
}
