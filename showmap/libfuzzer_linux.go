package showmap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// libFuzzerBanner matches the line in which libFuzzer counts its edges.
var libFuzzerBanner = regexp.MustCompile(`INFO: Loaded \d+ modules +\((\d+) inline 8-bit counters\)`)

// A libFuzzerTarget is a target with what has been learnt about its libFuzzer.
type libFuzzerTarget struct {
	*target
	counters int

	// listsAll says that it can list all the features of each input. Before
	// LLVM 14 it lists only those new to the process, so each input needs a
	// process to itself, without a warm-up.
	listsAll bool
}

// A libFuzzer is a worker that runs the inner half of libFuzzer's merge: a
// process that takes a list of files from a control file, and appends to it
// what each did. The control file is a FIFO, so records are timed as they come.
type libFuzzer struct {
	*libFuzzerTarget
	folder string
	buf    []byte
	hits   hits
}

func startLibFuzzer(ctx context.Context, base *target, workers int) (engine, error) {
	if base.failedEdges {
		return engine{}, fmt.Errorf("%q: libFuzzer reports no coverage of an input that crashes or hangs; use an AFL++ build", base.name)
	}
	t := &libFuzzerTarget{target: base, listsAll: base.launcher.has(markSetCover)}
	t.args = withoutCorpora(t.args)
	e := engine{workers: make([]worker, workers), batched: true, stateful: t.listsAll && !t.isolate}
	for i := range e.workers {
		e.workers[i] = &libFuzzer{libFuzzerTarget: t, folder: t.workspace.folder(i)}
	}

	// The process is initialised and waits for a list, which it never gets.
	p, list, err := e.workers[0].(*libFuzzer).launch(ctx, 1)
	if err != nil {
		return engine{}, err
	}
	defer release(list)
	defer p.stop()
	banner := libFuzzerBanner.FindSubmatch(p.output())
	if banner == nil {
		return engine{}, fmt.Errorf("%w: %q holds libFuzzer but no edge counters; "+
			"compile its code with -fsanitize=fuzzer-no-link", ErrNotInstrumented, t.name)
	}
	if t.counters, err = strconv.Atoi(string(banner[1])); err != nil || t.counters > edgeLimit {
		return engine{}, fmt.Errorf("%q has %s edge counters, and the limit is %d", t.name, banner[1], edgeLimit)
	}
	e.build, err = t.identify(p.pid(), t.launcher, engineLibFuzzer, byFile)
	return e, err
}

// splitFlags divides arguments into libFuzzer's and those that it leaves to
// the harness.
func splitFlags(args []string) (own, rest []string) {
	if i := slices.Index(args, "-ignore_remaining_args=1"); i >= 0 {
		return args[:i], args[i:]
	}
	return args, nil
}

// withoutCorpora drops @@ and the other arguments that libFuzzer would take
// for inputs.
func withoutCorpora(args []string) []string {
	own, rest := splitFlags(args)
	return append(slices.DeleteFunc(slices.Clone(own), func(arg string) bool { return !strings.HasPrefix(arg, "-") }), rest...)
}

// arguments puts ours around the user's, since the last of a flag wins. The
// user's -max_len stands: the harness may rely on it.
func (l *libFuzzer) arguments(maxLen int) []string {
	mode := "-merge_inner=1"
	if l.listsAll {
		mode = "-merge_inner=2"
	}
	own, rest := splitFlags(l.args)
	return slices.Concat([]string{"-max_len=" + strconv.Itoa(maxLen)}, own, []string{
		mode, "-merge_control_file=" + l.controlPath(), "-exact_artifact_path=" + os.DevNull,
		"-jobs=0", "-fork=0", "-merge=0", "-verbosity=1", "-use_counters=1", "-use_value_profile=0", "-detect_leaks=0",
		// Its own checks come once a second, and blame whichever input then runs.
		"-timeout=0", "-rss_limit_mb=0", "-malloc_limit_mb=" + strconv.FormatInt((l.memory+1<<20-1)>>20, 10),
	}, rest)
}

func (l *libFuzzer) controlPath() string { return filepath.Join(l.folder, "control") }

func (l *libFuzzer) newControlFile() error {
	if err := os.Remove(l.controlPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.NewSyscallError("mkfifo", unix.Mkfifo(l.controlPath(), 0o600))
}

// launch starts a process and waits until it asks for the list of files.
func (l *libFuzzer) launch(ctx context.Context, maxLen int) (p *process, list *os.File, err error) {
	if err := errors.Join(os.MkdirAll(l.folder, 0o700), l.newControlFile()); err != nil {
		return nil, nil, err
	}
	if p, err = l.spawn(l.folder, l.command(l.folder, l.arguments(maxLen), sanitizerEnv(libFuzzerSanitizers))); err != nil {
		return nil, nil, err
	}
	limit := l.startLimit()
	w := watch{deadline: time.Now().Add(limit)}
	for {
		// This fails with ENXIO until the other end is open.
		if list, err = os.OpenFile(l.controlPath(), os.O_WRONLY|unix.O_NONBLOCK, 0); err == nil {
			return p, list, nil
		}
		if errors.Is(err, unix.ENXIO) {
			err = p.check(ctx, w)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, errTimeout) {
			return nil, nil, fmt.Errorf("%q %s", l.name, p.failedStart(err, limit))
		} else if err != nil {
			p.stop()
			return nil, nil, err
		}
		time.Sleep(time.Millisecond)
	}
}

// A staged input is one written where libFuzzer can read it.
type staged struct {
	path string
	size int
}

// stage writes input over the file called name.
func (l *libFuzzer) stage(name string, input []byte) (staged, error) {
	s := staged{filepath.Join(l.folder, name), len(input)}
	f, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return s, err
	}
	return s, errors.Join(overwrite(f, input), f.Close())
}

func (l *libFuzzer) stageAll(inputs [][]byte) (files []staged, err error) {
	if err := os.MkdirAll(l.folder, 0o700); err != nil {
		return nil, err
	}
	files = make([]staged, len(inputs))
	for i, input := range inputs {
		if i > 0 && slices.Equal(input, inputs[i-1]) {
			files[i] = files[i-1]
		} else if files[i], err = l.stage(strconv.Itoa(i), input); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (l *libFuzzer) run(ctx context.Context, inputs [][]byte, emit func(Trace)) error {
	files, err := l.stageAll(inputs)
	if err != nil {
		return fmt.Errorf("writing the program's input: %w", err)
	}
	for retrying := false; len(files) > 0; {
		list := files
		if l.isolate || !l.listsAll {
			list = files[:1]
		}
		done, failure, err := l.runWarm(ctx, list, emit)
		if err != nil {
			return err
		}
		files = files[done:]
		first := done == 0 // the failing input had the process to itself
		switch {
		case failure.Outcome == Normal:
			retrying = false
		case first && (retrying || failure.Outcome != Hang):
			emit(failure)
			files, retrying = files[1:], false
		default:
			retrying = true
		}
	}
	return nil
}

// runWarm is merge in a process that has its start-up behind it.
func (l *libFuzzer) runWarm(ctx context.Context, files []staged, emit func(Trace)) (done int, failure Trace, err error) {
	for {
		input, reject := l.warmUpInput()
		if input == nil || !l.listsAll {
			return l.merge(ctx, files, emit)
		}
		warmUp, err := l.stage("warm-up", input)
		if err != nil {
			return 0, Trace{}, err
		}
		warm := false
		done, failure, err = l.merge(ctx, append([]staged{warmUp}, files...), func(t Trace) {
			if warm {
				emit(t)
			}
			warm = true
		})
		if err != nil || warm {
			return done - 1, failure, err
		}
		reject()
	}
}

// Nothing of a libFuzzer worker outlives a call of run.
func (l *libFuzzer) refresh() {}
func (l *libFuzzer) close()   {}
