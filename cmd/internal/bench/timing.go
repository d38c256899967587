package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// repeatBudget is how long a job may have run in all and still be repeated.
const repeatBudget = 6 * time.Second

// gracePeriod is how long a cancelled program has to clean up before it is killed.
const gracePeriod = 5 * time.Second

// A sample is what one run cost.
type sample struct {
	command string
	time    time.Duration
	// peak is the most resident memory of any one process, in bytes.
	peak   int64
	stdout []byte
	// killed reports that the run met the timeout, so that it would have cost more.
	killed bool
}

// These match mcmdb's JSON, at whatever depth a command has its searches.
var (
	timedOut = regexp.MustCompile(`"timed_out":\s*true`)
	proven   = regexp.MustCompile(`"optimal":\s*true`)
)

func (s sample) within(limit time.Duration) bool { return s.time <= limit && !s.killed }

// cut reports whether mcmdb ended a search at its time limit.
func (s sample) cut() bool { return timedOut.Match(s.stdout) }

func (s sample) String() string {
	switch {
	case s.killed:
		return "killed after " + seconds(s.time)
	case s.cut():
		return seconds(s.time) + " (search cut short)"
	}
	return seconds(s.time)
}

// A job does one piece of work from the same start each time it is called.
type job func(context.Context) (sample, error)

// race runs the jobs in turn, for several rounds so that a noisy moment hits
// them alike. It returns each one's fastest run, with the peak of all its runs.
func (b *bench) race(ctx context.Context, jobs ...job) ([]sample, error) {
	best, spent := make([]sample, len(jobs)), make([]time.Duration, len(jobs))
	for round := range b.runs {
		for i, j := range jobs {
			if spent[i] > repeatBudget || best[i].killed {
				continue
			}
			s, err := j(ctx)
			if err != nil {
				return nil, err
			}
			spent[i] += s.time
			peak := max(s.peak, best[i].peak)
			if round == 0 || s.time < best[i].time {
				best[i] = s
			}
			best[i].peak = peak
		}
	}
	return best, nil
}

// process returns a job that times a program from its start to its exit.
func (b *bench) process(argv ...string) job {
	return func(ctx context.Context) (sample, error) {
		if err := forgetPeak(); err != nil {
			return sample{}, err
		}
		ctx, cancel := context.WithTimeout(ctx, b.timeout)
		defer cancel()
		s, err := execute(ctx, argv...)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			s.killed, err = true, nil
		}
		return s, err
	}
}

// command returns a job that runs an mcmdb command on the archive db.
func (b *bench) command(db, name string, args ...string) job {
	return b.process(slices.Concat([]string{b.mcmdb, name, "--db", db, "--json"}, args)...)
}

// after returns j with an untimed step before each run.
func (j job) after(prepare func() error) job {
	return func(ctx context.Context) (sample, error) {
		if err := prepare(); err != nil {
			return sample{}, err
		}
		return j(ctx)
	}
}

// without returns j with path removed before each run.
func (j job) without(path string) job {
	return j.after(func() error { return os.RemoveAll(path) })
}

// finished returns j with the timeout as an error, for work that others need.
func (j job) finished() job {
	return func(ctx context.Context) (sample, error) {
		s, err := j(ctx)
		if err == nil && s.killed {
			err = fmt.Errorf("%s: %v; raise -timeout", s.command, s)
		}
		return s, err
	}
}

// execute runs a program to its end. A failure quotes the end of its output.
func execute(ctx context.Context, argv ...string) (sample, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// With MCMDB set, cmin would use the user's archive.
	cmd.Env = append(os.Environ(), "MCMDB=", "AFL_ALLOW_TMP=1")
	// Only the program itself can end a target that it put in another session,
	// and such a target may hold the output open.
	ownGroup(cmd, syscall.SIGTERM)
	cmd.WaitDelay = gracePeriod
	start := time.Now()
	err := cmd.Run()
	s := sample{command: strings.Join(argv, " "), time: time.Since(start), stdout: stdout.Bytes(), peak: peakMemory(cmd.ProcessState)}
	if err != nil {
		const quoted = 1000
		output := stdout.String() + stderr.String()
		err = fmt.Errorf("%s: %w\n%s", s.command, err, output[max(len(output)-quoted, 0):])
	}
	return s, err
}
