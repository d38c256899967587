// Mcmdb archives fuzzing campaigns in one file and selects the next campaign's
// seeds from them. Run "mcmdb --help" for its commands.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/store"
)

// version is set by the Makefile.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	c := newConsole(os.Stdin, os.Stdout, os.Stderr)
	os.Exit(c.finish(ctx, run(ctx, c, os.Args[1:])))
}

func run(ctx context.Context, c *console, args []string) error {
	app := newApp(c)
	args, err := arrange(app, c, args)
	if err != nil {
		return err
	}
	return app.RunContext(ctx, append([]string{app.Name}, args...))
}

func newApp(c *console) *cli.App {
	app := &cli.App{
		Name:      "mcmdb",
		Usage:     "archive fuzzing campaigns and select the next one's seeds",
		UsageText: "mcmdb COMMAND [OPTIONS]",
		Description: `mcmdb keeps every campaign in one file, measures each input once, and picks
the few seeds that give the next campaign the best start.

Example:
   mcmdb ingest out/ -- ./tcpdump -nnr @@
   mcmdb select -n 100 -o in/

` + exitCodes,
		Version: fmt.Sprintf("%s, archive format %d", releaseVersion(), store.Format),
		Commands: []*cli.Command{
			ingestCommand(c), selectCommand(c), statsCommand(c),
			compareCommand(c), explainCommand(c), reportCommand(c),
			measureCommand(c), mergeCommand(c), cminCommand(c),
			exportCommand(c), checkCommand(c), compactCommand(c), rmCommand(c),
			manCommand(c), completionCommand(c),
		},
		Writer:                    c.out,
		ErrWriter:                 c.err,
		DisableSliceFlagSeparator: true, // AFL's names are full of commas
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              func(_ *cli.Context, err error, _ bool) error { return usageError{respell(err)} },
	}
	for _, command := range app.Commands {
		command.HideHelpCommand, command.OnUsageError = true, app.OnUsageError
	}
	return app
}

// releaseVersion falls back on what "go install" recorded.
func releaseVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
