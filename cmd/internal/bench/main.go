// Command bench times whole mcmdb processes against their peers, a bare
// forkserver loop and the project's goals, and prints one Markdown table.
// docs/benchmarks.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A bench is one run of the benchmark.
type bench struct {
	mcmdb string
	// work keeps what later runs can reuse.
	work string
	// data and programs are the folders of the real sets, or empty.
	data, programs string
	only           *regexp.Regexp
	// scale divides the number of campaigns and nights, and their size.
	scale   int
	runs    int
	timeout time.Duration

	log  io.Writer
	rows []row
}

// A group is the rows that are measured together.
type group struct {
	name string
	run  func(context.Context) error
	// lacks names the variables that it needs and that are not set.
	lacks []string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run fails if a group cannot be measured, but not for a missed goal. It prints
// the rows of the other groups all the same.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	b, err := parseArgs(args, stderr)
	if err != nil {
		return err
	}
	if runtime.GOOS != "linux" {
		return errors.New("the benchmark runs only on Linux")
	}
	groups, err := b.groups()
	if err != nil {
		return err
	}
	if b.work == "" {
		if b.work, err = os.MkdirTemp("", "mcmdb-bench"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(b.work)) }()
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch())) }()
	if err := b.setUp(ctx); err != nil {
		return err
	}

	notes := []string{b.describe(ctx)}
	for _, g := range groups {
		if len(g.lacks) > 0 {
			notes = append(notes, fmt.Sprintf("Left out: the `%s` rows, which need %s.", g.name, strings.Join(g.lacks, " and ")))
			continue
		}
		fmt.Fprintf(b.log, "%s %s\n", time.Now().Format(time.TimeOnly), g.name)
		failure := emptyFolder(b.scratch())
		if failure == nil {
			failure = g.run(ctx)
		}
		if failure != nil {
			notes = append(notes, fmt.Sprintf("Incomplete: the `%s` rows.", g.name))
			err = errors.Join(err, fmt.Errorf("%s: %w", g.name, failure))
		}
		if ctx.Err() != nil {
			break
		}
	}
	printTable(stdout, notes, b.rows)
	return err
}

func parseArgs(args []string, stderr io.Writer) (*bench, error) {
	b := &bench{log: stderr, data: os.Getenv("MCMDB_DATA"), programs: os.Getenv("MCMDB_PROGRAMS")}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&b.mcmdb, "mcmdb", "", "the mcmdb `executable` (default: build it)")
	flags.StringVar(&b.work, "work", "", "`folder` that keeps generated archives and unpacked sets (default: a temporary one)")
	only := flags.String("only", "", "run only the groups whose names match `regexp`")
	flags.IntVar(&b.scale, "scale", 1, "shrink generated work: `N` times fewer campaigns, each N times smaller")
	flags.IntVar(&b.runs, "runs", 5, "take the best of up to `N` runs")
	flags.DurationVar(&b.timeout, "timeout", 2*time.Minute, "limit on one run")
	err := flags.Parse(args)
	switch {
	case err != nil:
		return nil, err
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; choose groups with -only", flags.Arg(0))
	case b.scale < 1 || b.scale > maxScale:
		return nil, fmt.Errorf("-scale must be between 1 and %d", maxScale)
	case b.runs < 1 || b.timeout <= 0:
		return nil, errors.New("-runs and -timeout must be positive")
	}
	if b.only, err = regexp.Compile(*only); err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	return b, nil
}

// groups returns the chosen groups, in the table's order.
func (b *bench) groups() ([]group, error) {
	var data []string
	if b.data == "" {
		data = []string{"MCMDB_DATA"}
	}
	both := data
	if b.programs == "" {
		both = append(both, "MCMDB_PROGRAMS")
	}
	var all []group
	for _, s := range realSets {
		all = append(all, group{"real/" + s.name, func(ctx context.Context) error { return b.live(ctx, s) }, both})
	}
	all = append(all,
		group{"real/libfuzzer", b.libFuzzer, both},
		group{"real/size", b.size, data},
		group{"append", b.tenthAndThousandth, nil},
		group{"nights", b.nights, nil},
		group{"paper", b.paper, nil},
		group{"million", b.million, nil},
		group{"wide", b.wide, nil},
	)
	var names []string
	for _, g := range all {
		names = append(names, g.name)
	}
	chosen := slices.DeleteFunc(all, func(g group) bool { return !b.only.MatchString(g.name) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("-only %q matches none of %s", b.only, strings.Join(names, ", "))
	}
	return chosen, nil
}

// setUp makes the work folder, and mcmdb unless one was given.
func (b *bench) setUp(ctx context.Context) (err error) {
	if b.work, err = filepath.Abs(b.work); err != nil {
		return err
	}
	if b.programs, err = filepath.Abs(b.programs); err != nil {
		return err
	}
	if err := os.MkdirAll(b.work, 0o777); err != nil || b.mcmdb != "" {
		return err
	}
	b.mcmdb = filepath.Join(b.work, "mcmdb")
	_, err = execute(ctx, "env", "CGO_ENABLED=0", "go", "build", "-o", b.mcmdb, "github.com/mcmdb/mcmdb/cmd/mcmdb")
	return err
}

// scratch returns a path in the folder that lasts for one group.
func (b *bench) scratch(names ...string) string {
	return filepath.Join(b.work, "bench-scratch", filepath.Join(names...))
}

// describe names the machine and the peers.
func (b *bench) describe(ctx context.Context) string {
	s := fmt.Sprintf("%d cores, %s/%s, %s. Peers: AFL++ %s, libFuzzer of clang %s.",
		runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version(), aflVersion(ctx), b.libFuzzerVersion())
	if b.scale > 1 {
		s += fmt.Sprintf(" Generated work is shrunk by `-scale %d`, so its verdicts say nothing of the goals.", b.scale)
	}
	return s
}
