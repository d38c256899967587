package showmap

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

// A dataSet is a real program with the queue entries of real campaigns.
type dataSet struct {
	command []string
	dir     string
	paths   []string
	inputs  [][]byte
}

var realArguments = map[string]string{"tcpdump": "-ee -vv -nnr @@", "readelf": "-a @@"}

// loadDataSet unpacks the campaigns that match a pattern such as "run[12]".
func loadDataSet(t testing.TB, program, campaigns string) dataSet {
	t.Helper()
	data, programs := os.Getenv("MCMDB_DATA"), os.Getenv("MCMDB_PROGRAMS")
	if data == "" || programs == "" {
		t.Skip("MCMDB_DATA or MCMDB_PROGRAMS is not set")
	}
	name := strings.TrimSuffix(program, "-libfuzzer")
	dir := t.TempDir()
	runTool(t, "tar", "-C", dir, "--wildcards", "-xJf", filepath.Join(data, name+".tar.xz"), name+"/*/"+campaigns+"/*")
	set := dataSet{
		command: append([]string{filepath.Join(programs, program)}, strings.Fields(realArguments[program])...),
		dir:     filepath.Join(dir, name),
	}
	set.paths, _ = filepath.Glob(filepath.Join(set.dir, "campaigns", "*", "default", "queue", "id*"))
	for _, path := range set.paths {
		input, err := os.ReadFile(path)
		check(t, err)
		set.inputs = append(set.inputs, input)
	}
	if len(set.inputs) < 100 {
		t.Fatalf("%s has only %d queue entries", name, len(set.inputs))
	}
	return set
}

// sample returns n inputs from all over the set.
func (s dataSet) sample(n int) (inputs [][]byte) {
	for i := range n {
		inputs = append(inputs, s.inputs[i*len(s.inputs)/n])
	}
	return inputs
}

func runTool(t testing.TB, command ...string) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = t.TempDir()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command[0], err, output[max(0, len(output)-2000):])
	}
}

func readTraceFile(t *testing.T, path string) Recorded {
	t.Helper()
	f, err := os.Open(path)
	check(t, err)
	defer release(f)
	recorded, err := ReadTrace(f)
	check(t, err)
	return recorded
}

// showMaps runs afl-showmap on a folder, and returns the folder of its traces.
func showMaps(t *testing.T, inputDir string, command []string, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "traces")
	flags = append([]string{"afl-showmap", "-q", "-t", "60000", "-i", inputDir, "-o", out}, flags...)
	runTool(t, append(append(flags, "--"), command...)...)
	return out
}

func TestRealTracesEqualAFLShowmap(t *testing.T) {
	// One campaign keeps the test short; MCMDB_CAMPAIGNS='run*' takes them all.
	campaigns := cmp.Or(os.Getenv("MCMDB_CAMPAIGNS"), "run1")
	each(t, []string{"tcpdump", "readelf", "cxxfilt"}, func(t *testing.T, name string) {
		set := loadDataSet(t, name, campaigns)
		p := start(t, "", Options{Command: set.command})
		if c, err := p.Calibrate(t.Context(), set.sample(32)); err != nil || c.Stability != 1 || c.IgnoresInput {
			t.Errorf("Calibrate: %+v, %v", c, err)
		}
		traces, err := p.Trace(t.Context(), set.inputs, nil)
		check(t, err)

		live := make(map[string]string)
		for i, path := range set.paths {
			queue, file := filepath.Split(path)
			if live[queue] == "" {
				live[queue] = showMaps(t, queue, set.command, "-r")
			}
			recorded := filepath.Join(set.dir, "traces", filepath.Base(filepath.Join(queue, "..", "..")))
			for _, dir := range []string{live[queue], recorded} {
				if want := readTraceFile(t, filepath.Join(dir, file)); !sameCoverage(traces[i], want.Trace) {
					t.Fatalf("%s: outcome %v; edges %v differ from those in %s", path, traces[i].Outcome, roaring.Xor(traces[i].Edges, want.Edges), dir)
				}
			}
		}
		t.Logf("%d traces are equal", len(traces))
	})
}

func TestRealUnstableProgram(t *testing.T) {
	each(t, []string{"xmlread", "xmlread-libfuzzer"}, func(t *testing.T, name string) {
		set := loadDataSet(t, name, "run1")
		p := start(t, "", Options{Command: set.command})
		c, err := p.Calibrate(t.Context(), set.sample(32))
		if err != nil || c.Stability == 1 || c.Stability < 0.9 || c.IgnoresInput {
			t.Errorf("Calibrate: %+v, %v", c, err)
		}
		traces, err := p.Trace(t.Context(), set.inputs, nil)
		check(t, err)
		all := roaring.New()
		for _, tr := range traces {
			all.Or(tr.Edges)
		}
		if edges, unstable := all.GetCardinality(), p.Unstable().GetCardinality(); edges < 2000 || unstable == 0 || unstable > edges/10 {
			t.Errorf("%d edges, %d unstable", edges, unstable)
		}
		t.Logf("%+v; %d edges, %d unstable", c, all.GetCardinality(), p.Unstable().GetCardinality())
	})
}

func TestClassedOutputOfAFLShowmapIsRecognised(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "input"), []byte("loop 32"), 0o644))
	for flag, want := range map[string]bool{"-r": false, "-e": false, "": true} {
		flags := strings.Fields(flag)
		recorded := readTraceFile(t, filepath.Join(showMaps(t, dir, commandFor(t, "plain @@"), flags...), "input"))
		if recorded.Edges.IsEmpty() || LooksClassed(recorded.MaxCount) != want {
			t.Errorf("afl-showmap %v: edges %v with counts up to %d", flags, recorded.Edges, recorded.MaxCount)
		}
	}
}
