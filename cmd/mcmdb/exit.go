package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/minimize"
	"github.com/mcmdb/mcmdb/showmap"
	"github.com/mcmdb/mcmdb/store"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitDamaged     = 3
	exitBusy        = 4
	exitInterrupted = 130
)

const exitCodes = `Exit codes:
   0    success
   1    failure
   2    wrong usage
   3    the archive is damaged, or is not an archive
   4    another process held the archive for longer than --wait
   130  interrupted`

// A usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An advisedError comes with its next step, which replaces the usual one.
type advisedError struct {
	error
	advice []string
}

func (e advisedError) Unwrap() error { return e.error }

// advise adds to an error the lines that tell the user what to do next.
func advise(err error, lines ...string) error { return advisedError{err, lines} }

// finish reports a command's error, if there is one, and returns its exit code.
func (c *console) finish(ctx context.Context, err error) int {
	if flushErr := c.out.Flush(); err == nil && flushErr != nil {
		err = fmt.Errorf("write the result: %w", flushErr)
	}
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		c.notef("interrupted; what was committed is kept, and the same command goes on from there")
		return exitInterrupted
	}
	code, advice := c.diagnose(err)
	c.notef("%s", err)
	lines := []string{advice}
	if advised, ok := errors.AsType[advisedError](err); ok {
		lines = advised.advice
	}
	for _, line := range lines {
		if line != "" {
			fmt.Fprintf(c.err, "  %s\n", text.Printable(line))
		}
	}
	return code
}

// diagnose returns the exit code for an error, and the usual next step.
func (c *console) diagnose(err error) (code int, advice string) {
	_, usage := errors.AsType[usageError](err)
	switch {
	case usage && c.command == "":
		return exitUsage, "Run 'mcmdb --help' for the commands."
	case usage, errors.Is(err, minimize.ErrOptions):
		return exitUsage, "Run 'mcmdb " + c.command + " --help' for its usage."
	case errors.Is(err, store.ErrCorrupt):
		return exitDamaged, "Run 'mcmdb check' on that file to list what is affected, and the repair."
	case errors.Is(err, store.ErrNotArchive):
		return exitDamaged, "Name another file. If this one was an archive, 'mcmdb check --salvage NEW' recovers what is left."
	case errors.Is(err, store.ErrLocked):
		return exitBusy, "Try again when the other process has ended, or raise --wait."
	case errors.Is(err, store.ErrNewerFormat):
		return exitFailure, "Upgrade mcmdb to read it."
	case errors.Is(err, store.ErrNoArchive):
		return exitFailure, "Name an archive with --db or MCMDB, or start one with 'mcmdb ingest'."
	case errors.Is(err, store.ErrContradiction):
		return exitFailure, "One label names two builds. Forget one with 'mcmdb rm --build', and ingest its traces under a label of their own."
	case errors.Is(err, showmap.ErrUnsupported):
		return exitFailure, "Record traces with 'afl-showmap -r -i QUEUE -o DIR', then run 'mcmdb ingest FOLDER --traces DIR --target NAME --build LABEL'."
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EFBIG):
		return exitFailure, "The archive is sound. Make room, and run the same command again."
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return exitFailure, "Check the permissions of that path and of its folder, or name another."
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return exitFailure, "Check that path. A relative one starts from the current folder."
	}
	return exitFailure, ""
}
