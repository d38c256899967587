package showmap

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

// stateful are setups that run many inputs in one process.
var stateful = []string{"persistent", "shared", "driver", "versioned-shared", "libfuzzer"}

func TestHandshakesOfRealRuntimes(t *testing.T) {
	for _, c := range []struct {
		setup    string
		protocol protocol
		delivery string
	}{
		{"classic", classicProtocol, "stdin"},
		{"plain @@", optionProtocol, "file"},
		{"dictionary", optionProtocol, "stdin"},
		{"driver @@", optionProtocol, "shared memory"},
		{"versioned", versionedProtocol, "stdin"},
		{"versioned-shared", versionedProtocol, "shared memory"},
	} {
		p := start(t, c.setup, Options{})
		got := p.engine.workers[0].(*forkserver).hello.protocol
		if b := p.Build(); got != c.protocol || b.Delivery != c.delivery || b.Engine != "AFL" {
			t.Errorf("%s: protocol %d, %s by %s; want protocol %d, AFL by %s", c.setup, got, b.Engine, b.Delivery, c.protocol, c.delivery)
		}
	}
}

func TestEachInputGetsItsOwnBranch(t *testing.T) {
	each(t, setups, func(t *testing.T, setup string) {
		var calls atomic.Int32
		p := start(t, setup, Options{Workers: 3})
		traces, err := p.Trace(t.Context(), inputs(numbered("branch", 10)...), func() { calls.Add(1) })
		check(t, err)
		wantPrivateEdges(t, traces)
		if calls.Load() != 10 {
			t.Errorf("progress was called %d times for 10 inputs", calls.Load())
		}
		if alone := trace(t, p, "branch 7")[0]; !sameCoverage(alone, traces[7]) {
			t.Errorf("trace 7 is %v, but alone its input gives %v", traces[7].Edges, alone.Edges)
		}
		if none := trace(t, p); len(none) != 0 {
			t.Errorf("no inputs gave %d traces", len(none))
		}
	})
}

func TestHitCountClasses(t *testing.T) {
	each(t, []string{"plain", "versioned-shared", "libfuzzer"}, func(t *testing.T, setup string) {
		p := start(t, setup, Options{})
		base := trace(t, p, "branch 0", "branch 1")
		edge := roaring.AndNot(base[0].Edges, base[1].Edges).Minimum()
		for count, class := range map[string]uint8{"1": 1, "2": 2, "3": 3, "7": 4, "8": 5, "31": 6, "127": 7, "128": 8} {
			tr := trace(t, p, "loop "+count)[0]
			if got := tr.Classes[tr.Edges.Rank(edge)-1]; got != class {
				t.Errorf("%s hits are class %d, want %d", count, got, class)
			}
		}
	})
}

func TestEmptyCrashingAndHangingInputsComeFirst(t *testing.T) {
	each(t, setups, func(t *testing.T, setup string) {
		p := start(t, setup, Options{Workers: 1})
		p.SetTimeout(time.Second)
		t.Parallel()
		sample := []string{"", "crash", "hang", "branch 1"}
		c, err := p.Calibrate(t.Context(), inputs(sample[:3]...))
		check(t, err)
		if c.IgnoresInput || c.Stability != 1 || c.Reference <= 0 {
			t.Errorf("calibration is %+v", c)
		}
		traces := trace(t, p, sample...)
		wantOutcomes(t, traces, Normal, Crash, Hang, Normal)
		if !sameCoverage(traces[3], trace(t, p, "branch 1")[0]) {
			t.Error("the failures changed the trace of the input after them")
		}
	})
}

func TestStartRunsNoInputAndTraceRunsEachOnce(t *testing.T) {
	each(t, setups, func(t *testing.T, setup string) {
		runs := tally(t, "TARGET_RUNS")
		p := start(t, setup, Options{})
		if runs() != 0 {
			t.Errorf("Start ran %d inputs", runs())
		}
		if !p.engine.stateful {
			// Each may be timed a second time.
			if trace(t, p, "branch 1", "branch 2"); runs() < 2 || runs() > 4 {
				t.Errorf("two inputs took %d runs", runs())
			}
		}
	})
}

func TestNobodyIsCreditedWithStartUp(t *testing.T) {
	each(t, stateful, func(t *testing.T, setup string) {
		// "lazy" inputs share initialisation that no warm-up triggers.
		texts := append(numbered("branch", 10), numbered("lazy", 10)...)
		want := trace(t, start(t, setup, Options{Workers: 1}), texts...)
		for i, tr := range want {
			if peer := want[i/10*10+9]; tr.Edges.GetCardinality() != peer.Edges.GetCardinality() {
				t.Errorf("%q has edges %v, but the last of its kind has %v", texts[i], tr.Edges, peer.Edges)
			}
		}
		slices.Reverse(texts)
		slices.Reverse(want)
		for _, workers := range []int{1, 4} {
			for i, tr := range trace(t, start(t, setup, Options{Workers: workers}), texts...) {
				if !sameCoverage(tr, want[i]) {
					t.Errorf("%q on %d workers has edges %v, want %v", texts[i], workers, tr.Edges, want[i].Edges)
				}
			}
		}
	})
}

func TestWarmUpSurvivesAHarnessThatCrashesOnIt(t *testing.T) {
	t.Setenv("TARGET_PICKY", "1")
	each(t, []string{"shared", "libfuzzer"}, func(t *testing.T, setup string) {
		p := start(t, setup, Options{Workers: 1, Runs: 1})
		traces := trace(t, p, "branch 1", "branch 1")
		if traces[0].Outcome != Normal || !sameCoverage(traces[0], traces[1]) {
			t.Errorf("first run gave %+v, second %+v", traces[0], traces[1])
		}
		if c, err := p.Calibrate(t.Context(), nil); err != nil || c.Reference <= 0 {
			t.Errorf("Calibrate: %+v, %v", c, err)
		}
	})
}

func TestCrashIsNotBlamedOnALaterInput(t *testing.T) {
	each(t, stateful, func(t *testing.T, setup string) {
		wantOutcomes(t, trace(t, start(t, setup, Options{Workers: 1}), "poison", "victim"), Normal, Normal)
	})
}

func TestIsolate(t *testing.T) {
	each(t, stateful, func(t *testing.T, setup string) {
		shared := trace(t, start(t, setup, Options{Workers: 1, Runs: 1}), "lazy 1", "lazy 1")
		isolated := trace(t, start(t, setup, Options{Workers: 1, Runs: 1, Isolate: true}), "lazy 1", "lazy 1")
		if sameCoverage(shared[0], shared[1]) {
			t.Fatal("the harness keeps no state, so this test shows nothing")
		}
		if !sameCoverage(isolated[0], shared[0]) || !sameCoverage(isolated[1], shared[0]) {
			t.Error("an isolated input did not get a fresh process")
		}
	})
}

func TestFlickeringEdgesAreDropped(t *testing.T) {
	each(t, []string{"plain", "shared", "libfuzzer"}, func(t *testing.T, setup string) {
		tally(t, "TARGET_STATE")
		p := start(t, setup, Options{Workers: 1})
		c, err := p.Calibrate(t.Context(), inputs("branch 1", "flicker"))
		check(t, err)
		unstable := p.Unstable()
		if c.Stability >= 1 || c.Stability < 0.5 || unstable.IsEmpty() || c.IgnoresInput {
			t.Fatalf("calibration is %+v with unstable edges %v", c, unstable)
		}
		traces := trace(t, p, "flicker 1", "flicker 2", "flicker 3", "flicker 4")
		confirmed, err := start(t, setup, Options{}).Confirm(t.Context(), inputs("flicker"), 2)
		check(t, err)
		for i, tr := range append(traces, confirmed...) {
			if tr.Edges.Intersects(unstable) || tr.Edges.IsEmpty() {
				t.Errorf("trace %d has edges %v; unstable are %v", i, tr.Edges, unstable)
			}
		}
	})
}

func TestTimes(t *testing.T) {
	each(t, []string{"plain", "shared", "libfuzzer"}, func(t *testing.T, setup string) {
		slowRuns := tally(t, "TARGET_STATE")
		traces := trace(t, start(t, setup, Options{Workers: 1}), append(numbered("branch", 10), "sleep 200", "slow-once 1000")...)
		if got := traces[10].Time; got < 100*time.Millisecond {
			t.Errorf("an input that sleeps 200 ms took %v", got)
		}
		if got := traces[11].Time; slowRuns() < 2 || got >= time.Second {
			t.Errorf("an input that was slow once took %v after %d runs", got, slowRuns())
		}
	})
}

func TestIgnoredInputIsNoticed(t *testing.T) {
	t.Setenv("TARGET_DEAF", "1") // as if @@ were missing
	each(t, []string{"plain", "persistent", "classic"}, func(t *testing.T, setup string) {
		c, err := start(t, setup, Options{}).Calibrate(t.Context(), inputs("", "branch 1", "branch 2", "crash"))
		if err != nil || !c.IgnoresInput {
			t.Errorf("Calibrate: %+v, %v", c, err)
		}
	})
}

func TestExitStatus(t *testing.T) {
	t.Setenv("AFL_CRASH_EXITCODE", "7")
	wantOutcomes(t, trace(t, start(t, "plain", Options{}), "exit 1", "exit 23", "exit 7"), Normal, Normal, Crash)
	wantOutcomes(t, trace(t, start(t, "shared", Options{}), "exit 1", "branch 1"), Normal, Normal)
	wantOutcomes(t, trace(t, start(t, "libfuzzer", Options{}), "exit 0", "branch 1"), Crash, Normal)
}

func TestInputThatKillsItsForkserver(t *testing.T) {
	each(t, []string{"plain", "shared"}, func(t *testing.T, setup string) {
		traces := trace(t, start(t, setup, Options{Workers: 1}), "branch 1", "kill-group", "branch 1")
		wantOutcomes(t, traces, Normal, Crash, Normal)
	})
}

func TestUsersSanitizerOptions(t *testing.T) {
	each(t, []string{"asan", "libfuzzer-asan"}, func(t *testing.T, setup string) {
		wantOutcomes(t, trace(t, start(t, setup, Options{}), "options", "overflow", "branch 1"), Crash, Crash, Normal)
		t.Setenv("ASAN_OPTIONS", "redzone=64:abort_on_error=0:exitcode=0")
		wantOutcomes(t, trace(t, start(t, setup, Options{}), "options", "overflow", "branch 1"), Normal, Crash, Normal)
	})
}

func TestSanitizerDefaultsGiveWay(t *testing.T) {
	t.Setenv("ASAN_OPTIONS", "allocator_may_return_null=0")
	if env := strings.Join(sanitizerEnv(aflSanitizers), " "); strings.Contains(env, "allocator_may_return_null=1") {
		t.Errorf("a default overrides the user's option: %s", env)
	}
}

func TestInputFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "input.png")
	t.Setenv("TARGET_INPUT", path)
	t.Setenv("TARGET_EXTENSION", ".png")
	each(t, []string{"plain", "plain @@", "plain " + path}, func(t *testing.T, setup string) {
		check(t, os.WriteFile(path, []byte("precious"), 0o644))
		p := start(t, setup, Options{InputFile: path, Workers: 4})
		wantPrivateEdges(t, trace(t, p, numbered("branch", 10)...))
		check(t, p.Close())
		left, _ := os.ReadDir(filepath.Dir(path))
		if content, _ := os.ReadFile(path); string(content) != "precious" || len(left) != 1 {
			t.Errorf("afterwards the file holds %q, and its folder %v", content, left)
		}
	})
}

func TestProgramThatDeletesItsInput(t *testing.T) {
	t.Setenv("TARGET_CONSUME", "1")
	wantPrivateEdges(t, trace(t, start(t, "plain @@", Options{}), numbered("branch", 10)...))
}

func TestLargeMaps(t *testing.T) {
	for name, last := range map[string]uint32{"map-7m": 6927890, "map-10m": 9999999, "versioned-map-10m": 10000003} {
		traces := trace(t, start(t, name, Options{}), "z", "a")
		if got := traces[0].Edges.ToArray(); !slices.Equal(got, []uint32{last}) || !traces[1].Edges.IsEmpty() {
			t.Errorf("%s: edges are %v and %v, want [%d] and none", name, got, traces[1].Edges, last)
		}
	}
}

func TestPlugin(t *testing.T) {
	for setup, name := range map[string]string{"plain": "plugin.so", "libfuzzer": "libfuzzer-plugin.so"} {
		t.Run(setup, func(t *testing.T) {
			t.Setenv("TARGET_PLUGIN", compiled(t, name))
			_, err := start(t, setup, Options{}).Trace(t.Context(), inputs("plugin 1"), nil)
			wantError(t, err, "AFL_PRELOAD")

			t.Setenv("AFL_PRELOAD", compiled(t, name))
			p := start(t, setup, Options{})
			wantPrivateEdges(t, trace(t, p, "plugin 1", "plugin 2"))
			if got := p.Build().Libraries; !slices.Equal(got, []string{name}) {
				t.Errorf("libraries are %q", got)
			}
		})
	}
}

func TestMemoryLimit(t *testing.T) {
	each(t, []string{"plain", "shared", "asan", "libfuzzer", "libfuzzer-asan"}, func(t *testing.T, setup string) {
		runs := tally(t, "TARGET_RUNS")
		texts := numbered("branch", 50)
		want := make([]Outcome, len(texts))
		for i := 3; i < len(texts); i += 10 {
			texts[i], want[i] = "allocate 400", OutOfMemory
		}
		texts[0], want[0] = "crash", Crash
		texts[1] = "allocate 1"
		wantOutcomes(t, trace(t, start(t, setup, Options{Memory: 64 << 20}), texts...), want...)
		if runs() > 5*len(texts) {
			t.Errorf("%d inputs took %d runs", len(texts), runs())
		}
	})
}

func TestLargeInput(t *testing.T) {
	padded := "last" + strings.Repeat(" ", 2<<20)
	for setup, cut := range map[string]bool{
		"plain": false, "plain @@": false, "libfuzzer": false, "shared": true, "driver": true, "libfuzzer -max_len=100": true,
	} {
		traces := trace(t, start(t, setup, Options{}), padded+"1", padded+"2", "last 1")
		if traces[0].Cut != cut || traces[2].Cut || sameCoverage(traces[0], traces[1]) != cut {
			t.Errorf("%s: Cut is %v, and the last byte was ignored: %v; want %v", setup, traces[0].Cut, sameCoverage(traces[0], traces[1]), cut)
		}
	}
}

// Before LLVM 14 there was only the mode of merging that lists new features.
func TestLibFuzzerWithoutSetCover(t *testing.T) {
	p := start(t, "libfuzzer", Options{})
	p.engine.workers[0].(*libFuzzer).listsAll = false
	traces := trace(t, p, append(numbered("branch", 4), "crash", "branch 0")...)
	wantPrivateEdges(t, traces[:4])
	if traces[4].Outcome != Crash || !sameCoverage(traces[0], traces[5]) {
		t.Errorf("traces are %+v", traces)
	}
}

func TestLibFuzzerTakesAFuzzingCommandLine(t *testing.T) {
	want := trace(t, start(t, "libfuzzer", Options{}), "branch 1")[0]
	p := start(t, "libfuzzer corpus/ @@ -jobs=4 -fork=2 -verbosity=0 -close_fd_mask=3 -ignore_remaining_args=1 own", Options{})
	if got := trace(t, p, "branch 1")[0]; !sameCoverage(got, want) {
		t.Errorf("edges are %v, want %v", got.Edges, want.Edges)
	}
}
