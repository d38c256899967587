package showmap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// eventually waits for problem to return "".
func eventually(t *testing.T, problem func() string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		if p := problem(); p == "" {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(p)
		}
	}
}

// segmentsOf lists the shared-memory segments that process pid made.
func segmentsOf(t *testing.T, pid int) (ids []string) {
	t.Helper()
	table, err := os.ReadFile("/proc/sysvipc/shm")
	check(t, err)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); fields[4] == strconv.Itoa(pid) {
			ids = append(ids, fields[1])
		}
	}
	return ids
}

// watchLeftovers points TMPDIR at a new folder. The function that it returns
// checks that nothing remains there, that no other process has that folder in
// its environment, and that this process has no more segments than before.
func watchLeftovers(t *testing.T) (wantClean func()) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	before := len(segmentsOf(t, os.Getpid()))
	return func() {
		t.Helper()
		eventually(t, func() string {
			if files, _ := os.ReadDir(dir); len(files) > 0 {
				return fmt.Sprint("files remain: ", files)
			}
			if pids := descendantsUsing(dir); len(pids) > 0 {
				return fmt.Sprint("processes remain: ", pids)
			}
			if ids := segmentsOf(t, os.Getpid()); len(ids) > before {
				return fmt.Sprint("segments remain: ", ids)
			}
			return ""
		})
	}
}

// descendantsUsing lists the test programs and janitors whose TMPDIR is in dir.
func descendantsUsing(dir string) (pids []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		command, _ := os.ReadFile(process + "/cmdline")
		if !bytes.Contains(command, []byte(programDir)) && !bytes.Contains(command, []byte(dir)) {
			continue
		}
		if env, _ := os.ReadFile(process + "/environ"); bytes.Contains(env, []byte("TMPDIR="+dir)) {
			pids = append(pids, filepath.Base(process))
		}
	}
	return pids
}

func TestNoisyProgramLeavesNothing(t *testing.T) {
	each(t, []string{"plain @@", "shared", "libfuzzer"}, func(t *testing.T, setup string) {
		compiled(t, strings.Fields(setup)[0])
		wantClean := watchLeftovers(t)
		p := start(t, setup, Options{Workers: 1})
		traces := trace(t, p, "litter", "print 10", "print 10", "print 10", "branch 1")
		wantOutcomes(t, traces, Normal, Normal, Normal, Normal, Normal)
		if f, ok := p.engine.workers[0].(*forkserver); ok && f.process.logSize() > 11<<20 {
			t.Errorf("%d bytes of output are kept", f.process.logSize())
		}
		check(t, p.Close())
		wantClean()
		_, err := p.Trace(t.Context(), inputs("branch 1"), nil)
		wantError(t, err, "closed")
	})
}

func TestLitterIsClearedBetweenBatches(t *testing.T) {
	p := start(t, "shared", Options{Workers: 1})
	trace(t, p, slices.Repeat([]string{"litter"}, litterLimit+1)...)
	trace(t, p, "branch 1")
	litter, err := os.ReadDir(tempDirIn(p.engine.workers[0].(*forkserver).folder))
	if err != nil || len(litter) > litterLimit {
		t.Errorf("%d files remain, error %v", len(litter), err)
	}
}

func TestCancellation(t *testing.T) {
	each(t, []string{"plain", "shared", "libfuzzer"}, func(t *testing.T, setup string) {
		compiled(t, setup)
		wantClean := watchLeftovers(t)
		p := start(t, setup, Options{Workers: 2, Timeout: time.Hour})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := p.Trace(ctx, inputs("hang", "sleep 100", "hang", "hang"), cancel); !errors.Is(err, context.Canceled) {
			t.Errorf("got error %v", err)
		}
		wantPrivateEdges(t, trace(t, p, numbered("branch", 4)...))
		check(t, p.Close())
		wantClean()
	})
}

func TestCancelledStart(t *testing.T) {
	command := commandFor(t, "deferred")
	t.Setenv("TARGET_STALL", "1")
	wantClean := watchLeftovers(t)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Start(ctx, Options{Command: command, Timeout: time.Hour}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got error %v", err)
	}
	wantClean()
}

// doomedVariable makes the test binary call runDoomed with its value.
const doomedVariable = "SHOWMAP_TEST_DOOMED"

// runDoomed leaves one worker with a paused child and one with a hanging one,
// says so, and waits to be killed.
func runDoomed(command []string) {
	ctx := context.Background()
	p, err := Start(ctx, Options{Command: command, Workers: 2, Timeout: time.Hour, InputFile: os.Getenv("TARGET_INPUT")})
	if err == nil {
		_, err = p.Trace(ctx, inputs("litter", "hang"), func() {
			time.AfterFunc(200*time.Millisecond, func() { fmt.Println("ready") })
		})
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func TestSIGKILL(t *testing.T) {
	self, err := os.Executable()
	check(t, err)
	each(t, []string{"plain @@", "plain", "shared", "libfuzzer"}, func(t *testing.T, setup string) {
		command := commandFor(t, setup)
		fixed := filepath.Join(t.TempDir(), "fixed")
		check(t, os.WriteFile(fixed, []byte("precious"), 0o644))
		if setup == "plain" {
			t.Setenv("TARGET_INPUT", fixed)
		}
		wantClean := watchLeftovers(t)
		doomed := exec.CommandContext(t.Context(), self)
		doomed.Env = append(os.Environ(), doomedVariable+"="+strings.Join(command, " "))
		doomed.Stderr = os.Stderr
		stdout, err := doomed.StdoutPipe()
		check(t, err)
		check(t, doomed.Start())
		_, err = stdout.Read(make([]byte, 1))
		check(t, err)
		if running := descendantsUsing(os.TempDir()); len(running) < 2 {
			t.Errorf("only %v are running, so this test shows nothing", running)
		}

		check(t, doomed.Process.Kill())
		_ = doomed.Wait()
		wantClean()
		eventually(t, func() string { return strings.Join(segmentsOf(t, doomed.Process.Pid), " ") })
		if content, _ := os.ReadFile(fixed); string(content) != "precious" {
			t.Errorf("the input file holds %q", content)
		}
	})
}
