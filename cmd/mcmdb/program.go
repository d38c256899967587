package main

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/ingest"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/showmap"
	"github.com/mcmdb/mcmdb/store"
)

// noTimeout stands for "-t none".
const noTimeout = 24 * time.Hour

// programOptions holds the flags that say how to run the program.
type programOptions struct{ showmap.Options }

// flags returns -j, AFL's -t, -m and -f, and the flags for unstable targets.
func (o *programOptions) flags(defaultTimeout string) []cli.Flag {
	return []cli.Flag{
		intFlag("j", "run `N` inputs at once (default: one per CPU)", 1, &o.Workers),
		parsedFlag("t", "the timeout for each input, in `MS` (default: "+defaultTimeout+")", "", &o.Timeout, parseTimeout),
		parsedFlag("m", "the memory limit, in `MB` (default: none)", "", &o.Memory, parseMemory),
		&cli.StringFlag{Name: "f", Usage: "the `FILE` that the program reads its input from", TakesFile: true, Destination: &o.InputFile},
		intFlag("runs", "keep a new edge only if `N` runs all show it (default: 3 where coverage may vary)", 1, &o.Runs),
		switchFlag("isolate", "give each input a fresh process", &o.Isolate),
	}
}

func parseTimeout(s string) (time.Duration, error) {
	if s == "none" {
		return noTimeout, nil
	}
	d, err := parseDuration(strings.TrimSuffix(s, "+"), time.Millisecond) // afl-fuzz's "+" changes nothing here
	if err != nil || d < time.Millisecond {
		return 0, errors.New("want milliseconds, a time such as 2s, or none")
	}
	return d, nil
}

func parseMemory(s string) (int64, error) {
	if s == "none" {
		return 0, nil
	}
	return parseSize(s, 1<<20)
}

// programName is the default name of the target.
func (c *console) programName() string { return filepath.Base(c.program[0]) }

// start starts the program on the command line. The caller closes it.
func (o *programOptions) start(ctx context.Context, c *console, target string) (*ingest.Live, error) {
	o.Command = c.program
	live, err := ingest.Start(ctx, target, o.Options, pipelineConsole{c})
	return live, o.explain(err)
}

// explain adds the next step to an error in running the program.
func (o *programOptions) explain(err error) error {
	switch {
	case errors.Is(err, showmap.ErrNotInstrumented):
		return advise(err, "Build it with afl-clang-fast or with -fsanitize=fuzzer. If it was fuzzed in QEMU or FRIDA mode,",
			"record traces with afl-showmap -r and give them to 'mcmdb ingest --traces'.")
	case !errors.Is(err, ingest.ErrIgnoresInput):
		return err
	case o.InputFile == "" && !slices.ContainsFunc(o.Command, func(arg string) bool { return strings.Contains(arg, "@@") }):
		return advise(err, "If it reads a file, put @@ where the file's name goes: -- "+text.Shell(append(slices.Clone(o.Command), "@@")...),
			"If it reads a fixed path, name that with -f.")
	}
	return advise(err, "Check its arguments by running it on one input, and that the code that reads the input is instrumented.")
}

// noteOlderBuild says if other commands will not read b by default, as after a
// change to the program is reverted.
func noteOlderBuild(c *console, s *store.Snapshot, b store.Build) error {
	t, err := s.Target(b.Target)
	if n := len(t.Builds); n > 0 && t.Builds[n-1].ID != b.ID {
		c.notef("this is not the target's newest build; give --build %s to select from it", b.ID.Short())
	}
	return err
}

// work is the part of a result that says what was traced.
type work struct {
	Target      string   `json:"target"`
	Build       string   `json:"build"`
	Measured    int      `json:"measured"`
	Reused      int      `json:"reused"`
	Crashed     int      `json:"crashed"`
	TimedOut    int      `json:"timed_out"`
	OutOfMemory int      `json:"out_of_memory"`
	Cut         int      `json:"cut"`
	Stability   *float64 `json:"stability,omitempty"`
	Unstable    []uint32 `json:"unstable_edges"`

	build store.Build
}

// summarise returns what a pipeline did, with the program it ran or nil, and
// warns of whatever makes the traces doubtful.
func summarise(c *console, build store.Build, counts ingest.Counts, live *ingest.Live) work {
	w := work{
		Target: build.Target, Build: build.ID.String(), Measured: counts.Measured, Reused: counts.Reused, Unstable: []uint32{},
		Crashed: counts.Crashed, TimedOut: counts.TimedOut, OutOfMemory: counts.OutOfMemory, Cut: counts.Cut, build: build,
	}
	if live != nil && live.Calibration != nil {
		w.Stability, w.Unstable = &live.Calibration.Stability, append(w.Unstable, live.Program.Unstable().ToArray()...)
	}
	if len(w.Unstable) > 0 {
		c.warnf("the program is unstable: %s came and went between runs of one input. A new edge was kept only if every run showed it; see --runs and --isolate",
			text.Count(len(w.Unstable), "edge"))
	}
	if w.Cut > 0 {
		c.warnf("%s longer than the program's engine takes: stored whole, but traced cut", text.Count(w.Cut, "input")+isAre(w.Cut))
	}
	return w
}

func isAre(n int) string {
	if n == 1 {
		return " is"
	}
	return " are"
}

// warnOfFailures says how many inputs could not be measured.
func (w work) warnOfFailures(c *console) {
	for _, f := range []struct {
		n            int
		what, remedy string
	}{
		{w.Crashed, "crashed", ""},
		{w.TimedOut, "timed out", "; a higher -t tries them again"},
		{w.OutOfMemory, "ran out of memory", "; a higher -m tries them again"},
	} {
		if f.n > 0 {
			c.warnf("%s of %s measured %s and will not be selected%s", text.Number(f.n), text.Count(w.Measured, "input"), f.what, f.remedy)
		}
	}
}

func (w work) print(c *console) {
	line := "Target " + w.Target + ", build " + label(w.build.Label, w.build.ID) + ": measured " + text.Count(w.Measured, "input") + ", reused " + text.Number(w.Reused)
	if w.Stability == nil {
		c.printf("%s.", line)
		return
	}
	// Rounding down keeps an unstable program below 100%.
	c.printf("%s; stability %.1f%%.", line, float64(int(*w.Stability*1000))/10)
}
