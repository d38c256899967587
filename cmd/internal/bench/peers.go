package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// inMemory is where the floor and AFL's tools put the input that is running.
// Those tools use the working directory unless told otherwise.
const inMemory = "/dev/shm"

// floor returns the job of running inputs, from memory, and storing nothing.
func (b *bench) floor(argv []string, inputs [][]byte) job {
	return func(ctx context.Context) (sample, error) {
		ctx, cancel := context.WithTimeout(ctx, b.timeout)
		defer cancel()
		start := time.Now()
		err := runBare(ctx, argv, inputs, runtime.NumCPU())
		return sample{time: time.Since(start)}, err
	}
}

// aflCmin minimises by edges alone, which is its faster mode.
func (b *bench) aflCmin(ctx context.Context, folder string, argv []string) job {
	out, input := b.scratch("afl-cmin"), filepath.Join(inMemory, fmt.Sprint("mcmdb-bench-", os.Getpid()))
	options := []string{"env", "-C", inMemory, "afl-cmin", "-e", "-i", folder, "-o", out}
	if strings.Contains(help(ctx, "afl-cmin"), " -T ") {
		options = append(options, "-T", "all")
	} else if slices.Contains(argv, "@@") {
		options = append(options, "-f", input)
	}
	cmin := b.process(slices.Concat(options, []string{"--"}, argv)...).writing(out)
	return func(ctx context.Context) (sample, error) {
		defer func() { _ = os.Remove(input) }() // it may never have been made
		return cmin(ctx)
	}
}

// aflShowmap has no workers of its own, so it runs once for each share of the
// inputs, all at the same time.
func (b *bench) aflShowmap(shares, argv []string) job {
	out := func(i int) string { return b.scratch("afl-showmap", strconv.Itoa(i)) }
	return job(func(ctx context.Context) (sample, error) {
		samples := make([]sample, len(shares))
		group, ctx := errgroup.WithContext(ctx)
		for i, share := range shares {
			group.Go(func() (err error) {
				options := []string{"env", "-C", inMemory, "afl-showmap", "-q", "-e", "-i", share, "-o", out(i), "--"}
				samples[i], err = b.process(append(options, argv...)...).writing(out(i))(ctx)
				return err
			})
		}
		err := group.Wait()
		var all sample
		for _, s := range samples {
			all.time, all.peak = max(all.time, s.time), max(all.peak, s.peak)
		}
		return all, err
	}).without(b.scratch("afl-showmap"))
}

// libFuzzerMerge runs a merge, which libFuzzer cannot spread over processes.
func (b *bench) libFuzzerMerge(program, mode, folder string) job {
	out := b.scratch("merged")
	return b.process(program, mode, "-artifact_prefix="+b.scratch()+"/", out, folder).writing(out)
}

// writing gives j an empty folder, and fails unless j fills it. A peer that
// never feeds the target its inputs is fast, and keeps just one of them.
func (j job) writing(folder string) job {
	return func(ctx context.Context) (sample, error) {
		s, err := j.finished().after(func() error { return emptyFolder(folder) })(ctx)
		if err != nil {
			return s, err
		}
		files, err := os.ReadDir(folder)
		if err == nil && len(files) < 2 {
			err = fmt.Errorf("only %d files were written to %s", len(files), folder)
		}
		return s, err
	}
}

func help(ctx context.Context, program string) string {
	text, _ := exec.CommandContext(ctx, program, "-h").CombinedOutput() // AFL's tools fail after their help
	return string(text)
}

func aflVersion(ctx context.Context) string {
	return findVersion(`afl-showmap\+\+([\d.]+\w*)`, []byte(help(ctx, "afl-showmap")))
}

// libFuzzerVersion reads the compiler's mark in the program that has libFuzzer.
func (b *bench) libFuzzerVersion() string {
	program, _ := os.ReadFile(filepath.Join(b.programs, libFuzzerProgram)) // its group reports a missing one
	return findVersion(`clang version ([\d.]+)`, program)
}

func findVersion(pattern string, text []byte) string {
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "(not found)"
}
