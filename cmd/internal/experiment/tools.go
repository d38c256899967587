package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

const archiveName = "mcm.db"

// An archive is a file that holds one target, and the mcmdb that works on it.
type archive struct {
	mcmdb, path string
	target      *target
}

func (e *experiment) archive(dir string, t *target) archive {
	return archive{e.mcmdb, filepath.Join(dir, archiveName), t}
}

// The parts of mcmdb's JSON output that the experiment reads.
type (
	targetStats struct {
		Edges     int             `json:"edges"`
		Campaigns []campaignStats `json:"campaigns"`
	}
	campaignStats struct {
		Name    string `json:"name"`
		Edges   int    `json:"edges"`
		Crashes int    `json:"crashes"`
	}
	selection struct {
		Seeds        []struct{} `json:"seeds"`
		EdgesCovered int        `json:"edges_covered"`
	}
)

func (a archive) run(ctx context.Context, command string, args ...[]string) ([]byte, error) {
	head := []string{command, "--db", a.path, "--target", a.target.Name, "--json"}
	return output(exec.CommandContext(ctx, a.mcmdb, append(head, slices.Concat(args...)...)...))
}

// oneWorker ends the flags of a command that measures. More workers would take
// time from the campaigns that run beside it.
var oneWorker = []string{"-j", "1", "--"}

func (a archive) ingest(ctx context.Context, program []string, args ...string) error {
	_, err := a.run(ctx, "ingest", args, oneWorker, program)
	return err
}

func (a archive) measure(ctx context.Context) error {
	_, err := a.run(ctx, "measure", oneWorker, a.target.Command)
	return err
}

func (a archive) stats(ctx context.Context) (targetStats, error) {
	out, err := a.run(ctx, "stats")
	if err != nil {
		return targetStats{}, err
	}
	var stats struct{ Targets []targetStats }
	if err := json.Unmarshal(out, &stats); err != nil {
		return targetStats{}, fmt.Errorf("mcmdb stats: %w", err)
	}
	if len(stats.Targets) != 1 {
		return targetStats{}, fmt.Errorf("mcmdb stats shows %d targets, not one", len(stats.Targets))
	}
	return stats.Targets[0], nil
}

// selectSeeds writes a corpus that includes the target's initial seeds to dir.
func (a archive) selectSeeds(ctx context.Context, dir string, flags []string) (selection, error) {
	var s selection
	out, err := a.run(ctx, "select", flags, []string{"--keep", a.target.Seeds, "-o", dir})
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(out, &s); err != nil {
		return s, fmt.Errorf("mcmdb select: %w", err)
	}
	return s, nil
}

// fuzz runs one campaign for its whole length and returns its executions.
func (e *experiment) fuzz(ctx context.Context, program []string, in, out string, length time.Duration, seed uint32) (int, error) {
	seconds := int(length.Seconds())
	cmd := exec.CommandContext(ctx, e.aflFuzz, append([]string{
		"-i", in, "-o", out, "-V", strconv.Itoa(seconds), "-s", fmt.Sprint(seed),
		"-t", fmt.Sprint(e.Timeout.Milliseconds()), "--",
	}, program...)...)
	cmd.Env = append(os.Environ(), "AFL_NO_UI=1", "AFL_SKIP_CPUFREQ=1", "AFL_TRY_AFFINITY=1")
	if _, err := output(cmd); err != nil {
		return 0, err
	}

	stats, err := os.ReadFile(filepath.Join(out, "default", "fuzzer_stats"))
	if err != nil {
		return 0, err
	}
	// afl-fuzz also succeeds when a signal stops it early.
	if ran := fuzzerStat(stats, "run_time"); ran < seconds {
		return 0, fmt.Errorf("afl-fuzz stopped after %d of %d seconds", ran, seconds)
	}
	return fuzzerStat(stats, "execs_done"), nil
}

// fuzzerStat returns a number from a fuzzer_stats file, or 0 if it has none.
func fuzzerStat(stats []byte, key string) int {
	match := regexp.MustCompile(`(?m)^` + key + ` *: (\d+)$`).FindSubmatch(stats)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(string(match[1]))
	return n
}

// output runs cmd and returns its standard output. An error quotes the end of
// both streams, since afl-fuzz explains itself on standard output.
func output(cmd *exec.Cmd) ([]byte, error) {
	const quoted = 2000
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// Killed outright, afl-fuzz would leave its target and shared memory behind.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Run(); err != nil {
		said := bytes.TrimSpace(append(stdout.Bytes(), stderr.Bytes()...))
		return nil, fmt.Errorf("%v: %w\n%s", cmd, err, said[max(0, len(said)-quoted):])
	}
	return stdout.Bytes(), nil
}
