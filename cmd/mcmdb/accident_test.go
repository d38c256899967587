package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// content describes an archive by what its commands say, leaving out what
// depends on the clock.
func (sh shell) content(db string) string {
	sh.t.Helper()
	stats := runJSON[statsJSON](sh, "mcmdb check --db "+db+" >&2 && mcmdb stats --json --db "+db)
	described, _ := json.Marshal(stats)
	return string(described) + sh.run("mcmdb select --algo afl-cmin --all --json --db "+db+" | grep sha256")
}

// A chore is a command that changes mcm.db, and how to set the stage for it.
type chore struct{ name, before, command string }

const (
	ingestLive   = "mcmdb ingest campaigns -- ./parser @@"
	ingestTraces = "mcmdb ingest --traces traces --target parser --build v1 "
)

var chores = []chore{
	{"ingest", "true", ingestLive},
	{"measure", ingestTraces + "campaigns", "mcmdb measure -- ./parser @@"},
	{"merge", ingestTraces + "campaigns/run[12] && " + ingestTraces + "--db other.db campaigns/run[2-5]", "mcmdb merge other.db"},
	{"rm", ingestTraces + "campaigns", "mcmdb rm --campaign run2 --yes"},
	{"compact", ingestTraces + "campaigns", "mcmdb compact"},
}

// rehearse runs a chore unbroken. It returns the content that results, how long
// that took, and a function that sets the stage again.
func rehearse(sh shell, c chore) (want string, took time.Duration, reset func()) {
	sh.run(c.before + " && if [ -e mcm.db ]; then cp mcm.db staged.db; fi")
	start := time.Now()
	sh.run(c.command)
	took = time.Since(start)
	return sh.content("mcm.db"), took, func() { sh.run("rm -f mcm.db; if [ -e staged.db ]; then cp staged.db mcm.db; fi") }
}

// resume checks a chore that was cut short, after it printed output, and runs it again.
func resume(sh shell, c chore, output, want string) {
	sh.t.Helper()
	if _, err := os.Stat(sh.path("mcm.db")); err == nil {
		sh.run("mcmdb check")
	}
	// An rm that had committed has nothing left to remove.
	again, stderr, code := sh.try(c.command)
	if code != 0 && (c.name != "rm" || !strings.Contains(stderr, "no campaign run2")) {
		sh.t.Fatalf("%s again: exit code %d: %s", c.command, code, stderr)
	}
	if added, kept := strings.Count(output, "Added campaign"), strings.Count(again, "already archived"); kept < added {
		sh.t.Errorf("%d campaigns were committed, but only %d kept", added, kept)
	}
	if got := sh.content("mcm.db"); got != want {
		sh.t.Fatalf("resumed:\n%s\nunbroken:\n%s", got, want)
	}
}

func TestKillAtAnyMoment(t *testing.T) {
	for _, c := range chores {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			const moments = 8
			sh, random := newShell(t).demo(), rand.New(rand.NewPCG(1, 1))
			want, took, reset := rehearse(sh, c)
			killed := 0
			for moment := range moments {
				reset()
				var output strings.Builder
				cmd := sh.command("exec " + c.command)
				cmd.Stdout = &output
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Duration(float64(moment) * (1 + random.Float64()/moments) / moments * float64(took)))
				_ = cmd.Process.Kill() // it may have ended
				if cmd.Wait() != nil {
					killed++
				}
				resume(sh, c, output.String(), want)
			}
			if killed == 0 {
				t.Error("no kill came in time")
			}
		})
	}
}

// A limit on file size fails writes as a full disk does, and needs no privilege.
func TestFullDisk(t *testing.T) {
	for _, c := range chores {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t).demo()
			want, _, reset := rehearse(sh, c)
			info, err := os.Stat(sh.path("mcm.db"))
			if err != nil {
				t.Fatal(err)
			}
			failures := 0
			for _, kib := range []int64{12, info.Size() / 1024 / 2, info.Size()/1024 - 8} {
				reset()
				output, stderr, code := sh.try(fmt.Sprintf("trap '' XFSZ; ulimit -f %d; %s", kib, c.command))
				if code != 0 {
					if failures++; code != exitFailure || !strings.Contains(stderr, "Make room") {
						t.Errorf("exit code %d: %s", code, stderr)
					}
				}
				resume(sh, c, output, want)
				if left := sh.run("ls -d mcm.db*"); left != "mcm.db" {
					t.Errorf("left behind: %s", left)
				}
			}
			if failures == 0 {
				t.Error("the disk was never full")
			}
		})
	}
}

func TestSeveralIngestsAtOnce(t *testing.T) {
	t.Parallel()
	sh := newShell(t).demo()
	sh.run("mcmdb ingest --db serial.db campaigns -- ./parser @@")
	sh.run("parallel --will-cite -j5 mcmdb ingest {} -- ./parser @@ ::: campaigns/run*")
	if got, want := sh.content("mcm.db"), sh.content("serial.db"); got != want {
		t.Errorf("at once:\n%s\none by one:\n%s", got, want)
	}
}

func TestShardsUnderGNUParallel(t *testing.T) {
	t.Parallel()
	sh := newShell(t).demo()
	sh.program("parser-O0")
	sh.run(ingestLive + " && cp mcm.db whole.db && cp mcm.db before.db")
	whole := runJSON[work](sh, "mcmdb measure --db whole.db --json -- ./parser-O0 @@")

	shares := json.NewDecoder(strings.NewReader(sh.run("parallel --will-cite mcmdb measure --json --shard {}/3 -o shard{}.db -- ./parser-O0 @@ ::: 1 2 3")))
	measured := 0
	for shares.More() {
		var share work
		if err := shares.Decode(&share); err != nil || share.Measured == 0 {
			t.Fatalf("a share measured %d: %v", share.Measured, err)
		}
		measured += share.Measured
	}
	sh.run("cmp mcm.db before.db && mcmdb merge shard*.db")
	if got, want := sh.content("mcm.db"), sh.content("whole.db"); got != want || measured != whole.Measured {
		t.Errorf("in shards, %d measured:\n%s\nwhole, %d measured:\n%s", measured, got, whole.Measured, want)
	}
}

func TestSelectDuringIngestAndInterrupt(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.program("harness")
	sh.run("mkdir quick slow; echo branch 1 >quick/a; echo branch 2 >quick/b; echo hang >slow/a; mcmdb ingest quick -- ./harness")

	cmd := sh.command("TARGET_RUNS=$PWD/runs exec mcmdb ingest slow -t none -- ./harness")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	sh.run("timeout 120 sh -c 'until [ -e runs ]; do sleep 0.05; done'")
	sh.run("mcmdb select --wait 0 -o seeds && mcmdb compact --wait 0")

	if err := cmd.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if code := exitCode(cmd.Wait()); code != exitInterrupted {
		t.Errorf("exit code %d, want %d", code, exitInterrupted)
	}
	sh.run("mcmdb check")
}

func TestWaitingIsSaidAndBounded(t *testing.T) {
	t.Parallel()
	sh := newShell(t).demo()
	sh.run(ingestTraces + "campaigns/run1")
	sh.fails(exitBusy, `(?s)waiting up to 1s.*in use.*--wait`, "flock mcm.db mcmdb stats --wait 1s")
	sh.fails(exitBusy, "in use", "flock --shared mcm.db "+ingestTraces+"campaigns/run2 --wait 0")
}
