package showmap

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// Values of [Build.Engine] and [Build.Delivery]. They are hashed into build IDs.
const (
	engineAFL       = "AFL"
	engineLibFuzzer = "libFuzzer"

	byFile         = "file"
	byStdin        = "stdin"
	bySharedMemory = "shared memory"
)

// errLatePlugin is returned when instrumented code arrives after the map is laid out.
var errLatePlugin = errors.New("the program loads an instrumented library after it has started, " +
	"so that library's edges cannot be measured; name the library in AFL_PRELOAD")

// A target is what the workers of one Program share.
type target struct {
	*limits
	name      string // as the user gave it
	args      []string
	inputFile string // absolute, or empty
	launcher  *image // the file that name stands for
	workspace *workspace

	// images are the files that make up the build, once it is identified.
	images []*image

	// warmUp indexes the first of the probes not known to be useless as a
	// process's first input.
	warmUp atomic.Int32
}

func startEngine(ctx context.Context, opts Options, l *limits) (engine, error) {
	t := &target{limits: l, name: opts.Command[0], args: opts.Command[1:]}
	path, err := exec.LookPath(t.name)
	if err != nil {
		return engine{}, explainLookup(t.name, err)
	}
	if path, err = filepath.Abs(path); err != nil {
		return engine{}, err
	}
	if err := checkSupported(path, t.args); err != nil {
		return engine{}, err
	}
	if t.launcher, err = readImage(path); err != nil {
		return engine{}, err
	}

	start := startForkservers
	if t.launcher.has(markLibFuzzer) {
		start = startLibFuzzer
	} else if opts.InputFile != "" {
		opts.Workers = 1
		if t.inputFile, err = filepath.Abs(opts.InputFile); err != nil {
			return engine{}, err
		}
		// However the command spells that path, it is the input.
		t.args = replacePath(t.args, opts.InputFile, t.inputFile)
	}
	if t.workspace, err = newWorkspace(t.inputFile); err != nil {
		return engine{}, err
	}
	e, err := start(ctx, t, opts.Workers)
	if err != nil {
		return engine{}, errors.Join(err, t.workspace.remove())
	}
	e.cleanup = t.workspace.remove
	return e, nil
}

func explainLookup(name string, err error) error {
	if info, statErr := os.Stat(name); statErr == nil && !info.IsDir() && !strings.Contains(name, "/") {
		return fmt.Errorf("%q is not in PATH; write %q to run the one in this folder", name, "./"+name)
	}
	var lookup *exec.Error
	if errors.As(err, &lookup) {
		err = lookup.Err
	}
	var path *os.PathError
	if errors.As(err, &path) {
		err = path.Err
	}
	return fmt.Errorf("cannot run %q: %w", name, err)
}

// checkSupported refuses programs whose edge ids are not fixed by their files,
// or that speak neither engine's protocol.
func checkSupported(path string, args []string) error {
	words := strings.Join(append([]string{filepath.Base(path), preload()}, args...), " ")
	switch {
	case strings.Contains(words, "afl-qemu-trace"):
		return fmt.Errorf("%w: it runs in QEMU mode", ErrUnsupported)
	case strings.Contains(words, "afl-frida-trace"):
		return fmt.Errorf("%w: it runs in FRIDA mode", ErrUnsupported)
	}
	if info, err := buildinfo.ReadFile(path); err == nil && strings.HasSuffix(info.Path, ".test") {
		return fmt.Errorf("%w: it is a Go test binary", ErrUnsupported)
	}
	return nil
}

// replacePath turns into @@ each argument, or value after "=", that names the
// input file.
func replacePath(args []string, given, absolute string) []string {
	isInput := func(path string) bool {
		abs, err := filepath.Abs(path)
		return path == given || err == nil && abs == absolute
	}
	replaced := make([]string, len(args))
	for i, arg := range args {
		if flag, value, ok := strings.Cut(arg, "="); isInput(arg) {
			arg = "@@"
		} else if ok && isInput(value) {
			arg = flag + "=@@"
		}
		replaced[i] = arg
	}
	return replaced
}

// warmUpInput returns the input with which a new process gets its start-up
// behind it, or nil. Call reject if it does not leave the process running.
func (t *target) warmUpInput() (input []byte, reject func()) {
	i := t.warmUp.Load()
	if int(i) == len(probes) {
		return nil, nil
	}
	return probes[i], func() { t.warmUp.CompareAndSwap(i, i+1) }
}
