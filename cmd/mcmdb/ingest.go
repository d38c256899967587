package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/cmd/internal/ingest"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

type ingestOptions struct {
	archiveOptions
	program            programOptions
	name, initial      string
	traces, times      string
	collection, dryRun bool
}

func ingestCommand(c *console) *cli.Command {
	var o ingestOptions
	return &cli.Command{
		Name:  "ingest",
		Usage: "archive campaigns, and measure the inputs that are new",
		UsageText: `mcmdb ingest FOLDER... [OPTIONS] -- PROGRAM [ARG...]
mcmdb ingest FOLDER... --traces DIR [--times CSV] --target NAME --build LABEL`,
		Description: `Each FOLDER is a fuzzer's output, a folder of such outputs, or a tar or zip
of either. It is only read. Ingesting it again changes nothing, unless the
campaign has grown. On a new build, the target's earlier campaigns are caught
up first.

In the program's arguments, @@ stands for the input's file.

Example:
   mcmdb ingest out/ -- ./tcpdump -nnr @@
   mcmdb ingest --collection samples/ -- ./tcpdump -nnr @@
   mcmdb ingest out/ --traces traces/ --target router --build v2.1`,
		Args: true,
		Flags: o.flags(append(o.program.flags("the campaign's, and at least 1000"),
			&cli.StringFlag{Name: "name", Usage: "call the campaign `NAME` (default: its folder's name)", Destination: &o.name},
			switchFlag("collection", "add candidates that no campaign produced", &o.collection),
			&cli.StringFlag{Name: "initial", Usage: "`DIR` holds the seeds that the campaign was given", TakesFile: true, Destination: &o.initial},
			switchFlag("dry-run", "only say what is recognised, and what would be skipped", &o.dryRun),
			&cli.StringFlag{Name: "traces", Usage: "read the output of afl-showmap -r or -e from `DIR`, and run nothing", TakesFile: true, Destination: &o.traces},
			&cli.StringFlag{Name: "times", Usage: "with --traces, read execution times from `CSV` (name,exec_us)", TakesFile: true, Destination: &o.times},
			o.targetFlag("the target's `NAME` (default: the program's base name)"),
			o.buildFlag("with --traces, a `LABEL` for the build that they come from"),
		)...),
		Action: func(ctx *cli.Context) error { return o.run(ctx.Context, c, ctx.Args().Slice()) },
	}
}

func (o *ingestOptions) validate(c *console, folders []string) error {
	switch {
	case len(folders) == 0:
		return usagef("name the folder to ingest")
	case slices.Contains(folders, "@@"):
		return usagef("put -- between the folders and the program")
	case o.traces != "" && len(c.program) > 0:
		return usagef("give either --traces or a program, not both")
	case o.traces != "" && (o.target == "" || o.build == "") && !o.dryRun:
		return usagef("--traces needs --target NAME and --build LABEL, since no program says what they are")
	case o.traces == "" && o.times != "":
		return usagef("--times needs --traces; a program is timed as it runs")
	case o.traces == "" && o.build != "":
		return usagef("--build needs --traces; a program's build is known by its hash")
	case o.collection && o.initial != "":
		return usagef("a collection has no initial entries; drop --initial")
	}
	return nil
}

func (o *ingestOptions) run(ctx context.Context, c *console, folders []string) (err error) {
	if err := o.validate(c, folders); err != nil {
		return err
	}
	set, err := campaign.Open(ctx, folders, campaign.Options{Plain: o.collection})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, set.Close()) }()
	for _, found := range set.Campaigns {
		skipArchive(found, o.path())
		if len(found.Entries) == 0 && !o.dryRun {
			return advise(fmt.Errorf("%s holds no inputs", found.Path), "See what is skipped with --dry-run.")
		}
		if !o.dryRun {
			noteSkipped(c, found)
		}
	}
	switch {
	case o.dryRun:
		return o.printDryRun(c, set.Campaigns)
	case o.traces != "":
		recorded := ingest.NewRecorded(store.RecordedBuild(o.target, o.build), o.traces, o.times, len(set.Campaigns) > 1, pipelineConsole{c})
		err := o.ingest(ctx, c, set.Campaigns, recorded, nil)
		if errors.Is(err, ingest.ErrRecording) {
			return advise(err, "Record one for each entry with: afl-showmap -r -i QUEUE -o DIR -- PROGRAM",
				"For several campaigns or instances, DIR is TRACES/CAMPAIGN/INSTANCE.")
		}
		return err
	case len(c.program) == 0:
		return o.suggestCommand(c, set.Campaigns[len(set.Campaigns)-1])
	}
	live, err := o.program.start(ctx, c, cmp.Or(o.target, c.programName()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, live.Program.Close()) }()
	return o.program.explain(o.ingest(ctx, c, set.Campaigns, live, live))
}

type ingestResult struct {
	work
	// CaughtUp counts the earlier campaigns that were measured on a new build.
	CaughtUp  int                `json:"caught_up"`
	Campaigns []ingestedCampaign `json:"campaigns"`
	changes
}

type ingestedCampaign struct {
	Name       string `json:"name"`
	ID         string `json:"id"`
	Path       string `json:"path"`
	Collection bool   `json:"collection"`
	Change     string `json:"change"`
	Entries    int    `json:"entries"`
	Crashes    int    `json:"crashes"`
	Hangs      int    `json:"hangs"`
	NewInputs  int    `json:"new_inputs"`
	Edges      int    `json:"edges"`
	NewEdges   int    `json:"new_edges"`
}

func (o *ingestOptions) ingest(ctx context.Context, c *console, campaigns []*campaign.Campaign, tracer ingest.Tracer, live *ingest.Live) error {
	initial, err := o.readInitial(ctx)
	if err != nil {
		return err
	}
	p, err := ingest.New(o.path(), o.storeOptions(c), tracer, pipelineConsole{c})
	if err != nil {
		return err
	}
	var (
		result  ingestResult
		changed ingest.Changes
	)
	if live != nil {
		if result.CaughtUp, changed, err = p.CatchUp(ctx); err != nil {
			return err
		}
	}
	if result.changes = listChanges(changed); result.CaughtUp > 0 && !o.json {
		c.printf("Caught up on %s for this build: measured %s.", text.Count(result.CaughtUp, "earlier campaign"), text.Count(p.Measured, "input"))
		printChanges(c, changed)
	}
	for _, found := range campaigns {
		r, err := p.Ingest(ctx, found, ingest.Options{Name: o.name, Collection: o.collection, Initial: initial})
		if err != nil {
			return err
		}
		result.Campaigns = append(result.Campaigns, ingestedCampaign{
			r.Name, r.ID.String(), found.Path, r.Collection, r.Change.String(), r.Entries, r.Crashes, r.Hangs, r.NewInputs, r.Edges, r.NewEdges,
		})
		if !o.json {
			printIngested(c, found, r)
		}
	}
	if err := p.View(ctx, func(s *store.Snapshot) error { return noteOlderBuild(c, s, tracer.Build()) }); err != nil {
		return err
	}
	result.work = summarise(c, tracer.Build(), p.Counts, live)
	if result.warnOfFailures(c); o.json {
		return printJSON(c, result)
	}
	result.print(c)
	return nil
}

func (o *ingestOptions) readInitial(ctx context.Context) (map[index.ID]bool, error) {
	if o.initial == "" {
		return nil, nil
	}
	given, err := openOwned(ctx, []string{o.initial})
	if err != nil {
		return nil, fmt.Errorf("--initial: %w", err)
	}
	initial := make(map[index.ID]bool, len(given.files))
	for _, file := range given.files {
		initial[file.input.ID] = true
	}
	return initial, given.Close()
}

func printIngested(c *console, found *campaign.Campaign, r ingest.Result) {
	defer func() { _ = c.out.Flush() }() // an error shows again at exit
	noun := campaignNoun(r.Collection)
	if r.Change == store.Unchanged {
		c.printf("%s is already archived, as %s %s.", found.Path, noun, label(r.Name, r.ID))
		return
	}
	verb := map[store.Change]string{store.Added: "Added", store.Updated: "Updated"}[r.Change]
	c.printf("%s %s %s: %s", verb, noun, label(r.Name, r.ID), describeEntries(r.Entries, r.Crashes, r.Hangs))
	c.printf("  %s; %s, %s that no earlier campaign had", text.Count(r.NewInputs, "new input"), text.Count(r.Edges, "edge"), text.Number(r.NewEdges))
}

func describeEntries(entries, crashes, hangs int) string {
	return text.Count(entries, "entry") + ", " + text.Count(crashes, "crash") + ", " + text.Count(hangs, "hang")
}

// suggestCommand refuses to go on without a program, and offers the one that
// the campaign recorded. It is other people's data, so the user must run it.
func (o *ingestOptions) suggestCommand(c *console, found *campaign.Campaign) error {
	err := usagef("ingest needs the program to measure, after --")
	words := append([]string{"mcmdb"}, slices.DeleteFunc(slices.Clone(c.typed), func(arg string) bool { return arg == "--" })...)
	switch {
	case found.Mode != "":
		return advise(err, found.Path+" ran in "+found.Mode+" mode, which mcmdb cannot measure. Record traces with afl-showmap -r, then run:",
			"  "+text.Shell(append(words, "--traces", "DIR", "--target", "NAME", "--build", "LABEL")...))
	case len(found.Command) == 0:
		return advise(err, found.Path+" does not record its command. Run:", "  "+text.Shell(append(words, "--", "PROGRAM", "ARG...")...))
	case found.InputFile != "" && o.program.InputFile == "":
		words = append(words, "-f", found.InputFile)
	}
	return advise(err, "This is what "+found.Path+" recorded. Check it, then run:", "  "+text.Shell(slices.Concat(words, []string{"--"}, found.Command)...))
}
