package showmap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A forkserver reads requests from controlFD and answers on the next.
	controlFD = 198

	// usualMapRoom is what AFL++ offers before it knows a map's size. Pages
	// that no edge touches cost nothing.
	usualMapRoom = 8 << 20

	// sharedInputLimit is the most that AFL puts into shared memory, and so
	// the most that a harness can be trusted to take from there.
	sharedInputLimit = 1 << 20
)

// An aflTarget is a target with what has been learnt about its forkserver.
// It does not change once the Program has started.
type aflTarget struct {
	*target
	executable           *image
	persistent, deferred bool
	mapRoom              int // size of the segment that holds the map
	hello                hello
	crashExits           []int // exit statuses that stand for a crash
}

func startForkservers(ctx context.Context, base *target, workers int) (engine, error) {
	t := &aflTarget{target: base, mapRoom: usualMapRoom}
	if size, ok := envInt("AFL_MAP_SIZE"); ok {
		t.mapRoom = max(t.mapRoom, min(size, edgeLimit))
	}
	t.learn(t.launcher)

	e := engine{workers: make([]worker, workers)}
	for i := range e.workers {
		e.workers[i] = &forkserver{aflTarget: t, folder: t.workspace.folder(i)}
	}
	first := e.workers[0].(*forkserver)
	err := first.explore(ctx)
	if err == nil {
		e.build, err = t.identify(first.server, t.executable, engineAFL, t.delivery(), t.modes()...)
	}
	if err != nil {
		first.close()
		return engine{}, err
	}
	e.stateful = t.persistent && !t.isolate
	return e, nil
}

// learn takes the modes of the forkserver from its executable.
func (t *aflTarget) learn(executable *image) {
	t.executable = executable
	t.persistent = executable.has(markPersistent) || os.Getenv("AFL_PERSISTENT") != ""
	t.deferred = executable.has(markDeferred) || os.Getenv("AFL_DEFER_FORKSRV") != ""
	t.crashExits = nil
	if executable.has(sanitizerMarks...) {
		t.crashExits = []int{exitLSan, exitMSan}
	}
	if status, ok := envInt("AFL_CRASH_EXITCODE"); ok {
		t.crashExits = append(t.crashExits, status&0xff)
	}
}

func (t *aflTarget) modes() (modes []string) {
	if t.persistent {
		modes = append(modes, "persistent")
	}
	if t.deferred {
		modes = append(modes, "deferred")
	}
	return modes
}

// readsFile reports whether the program is to find its input under a path.
// AFL++'s driver for libFuzzer harnesses never is: given a path, it either
// ignores it or runs it without a forkserver.
func (t *aflTarget) readsFile() bool {
	named := t.inputFile != "" || slices.ContainsFunc(t.args, func(arg string) bool { return strings.Contains(arg, "@@") })
	return named && !t.executable.has(markDriver)
}

func (t *aflTarget) delivery() string {
	switch {
	case t.readsFile():
		return byFile
	case t.hello.sharedInput:
		return bySharedMemory
	}
	return byStdin
}

// explore starts the first forkserver, again if it turns out to need a larger
// map or to be another executable than the launcher.
func (f *forkserver) explore(ctx context.Context) error {
	h, err := f.launch(ctx)
	if h.mapSize == 0 && ctx.Err() == nil && !errors.Is(err, errTimeout) {
		// A map beyond 8 MiB does not fit into the option hello, which then
		// looks like the classic one.
		size := f.askMapSize(ctx)
		if size == 0 && errors.Is(err, errMapTooSmall) {
			size = edgeLimit
		}
		if size > edgeLimit {
			return fmt.Errorf("%q has a coverage map of %d entries, and the limit is %d", f.name, size, edgeLimit)
		}
		if size > f.mapRoom {
			f.mapRoom = size
			h, err = f.launch(ctx)
		}
		if h.mapSize == 0 {
			h.mapSize = max(size, classicMapSize)
		}
	}
	if err != nil {
		return err
	}

	executable, err := f.executableOf(f.server)
	if err != nil {
		return err
	}
	if executable != f.executable || h.mapSize > f.mapRoom {
		f.learn(executable)
		f.mapRoom = max(f.mapRoom, h.mapSize)
		again, err := f.launch(ctx)
		if err != nil {
			return err
		}
		if again.mapSize == 0 {
			again.mapSize = h.mapSize
		}
		h = again
	}
	f.hello = h
	return nil
}

// askMapSize returns the size that a runtime from AFL++ 4.03c on prints when
// asked, or 0. Others are not asked, since they would simply run.
func (f *forkserver) askMapSize(ctx context.Context) int {
	executable := f.executable
	if f.process != nil {
		executable, _ = f.executableOf(f.server)
	}
	if executable == nil || !executable.has(markDumpsSize) {
		return 0
	}
	answer, stdout, err := os.Pipe()
	if err != nil {
		return 0
	}
	defer release(answer, stdout)
	folder := filepath.Join(f.folder, "ask")
	cmd := f.command(folder, f.arguments(), append(sanitizerEnv(aflSanitizers), "AFL_DUMP_MAP_SIZE=1"))
	cmd.Stdout = stdout
	p, err := f.spawn(folder, cmd)
	if err != nil {
		return 0
	}
	defer p.stop()
	buf := make([]byte, 32)
	n, _ := p.read(ctx, int(answer.Fd()), buf, watch{deadline: time.Now().Add(f.startLimit())})
	size, _ := strconv.Atoi(strings.TrimSpace(string(buf[:n])))
	return size
}

func (f *forkserver) arguments() (args []string) {
	for _, arg := range f.args {
		if arg != "@@" || f.readsFile() {
			args = append(args, strings.Replace(arg, "@@", f.input.path, 1))
		}
	}
	return args
}

func (f *forkserver) environment() []string {
	env := append(sanitizerEnv(aflSanitizers),
		"__AFL_SHM_ID="+strconv.Itoa(f.coverage.id),
		"__AFL_SHM_FUZZ_ID="+strconv.Itoa(f.shared.id),
		"AFL_MAP_SIZE="+strconv.Itoa(f.mapRoom),
		"AFL_NO_SNAPSHOT=1", "AFL_NO_IJON=1", "AFL_NO_C11=1")
	if f.persistent {
		env = append(env, "__AFL_PERSISTENT=1")
	}
	if f.deferred {
		env = append(env, "__AFL_DEFER_FORKSRV=1")
	}
	return env
}

// launch replaces the forkserver, if there is one, with a new one.
func (f *forkserver) launch(ctx context.Context) (h hello, err error) {
	f.close()
	defer func() {
		if err != nil {
			f.close()
		}
	}()
	if err := f.startProcess(); err != nil {
		return hello{}, err
	}
	limit := f.startLimit()
	h, err = handshake(greeting{ctx, f, time.Now().Add(limit)})
	if err != nil {
		return hello{}, f.explainHandshake(ctx, err, limit)
	}

	// Behind a wrapper, the forkserver is whoever attached the map.
	f.server = f.process.pid()
	if user := f.coverage.lastUser(); !f.launcher.has(markForkserver) && user != os.Getpid() && unix.Kill(user, 0) == nil {
		f.server = user
		f.process.adopt(user)
	}
	return h, f.limitAddressSpace(true)
}

func (f *forkserver) startProcess() (err error) {
	f.input.path = f.inputFile
	if !f.readsFile() || f.inputFile == "" {
		f.input.path = filepath.Join(f.folder, "input")
	}
	if err := os.MkdirAll(f.folder, 0o700); err != nil {
		return err
	}
	if f.readsFile() || !f.input.createInMemory() {
		if err := f.input.create(); err != nil {
			return err
		}
	}
	if f.coverage, err = newSegment(f.mapRoom + scanBlock); err != nil {
		return err
	}
	if f.shared, err = newSegment(4 + sharedInputLimit); err != nil {
		return err
	}

	// The program's ends of the two pipes.
	var requests, answers *os.File
	defer func() { release(requests, answers) }()
	if requests, f.control, err = os.Pipe(); err != nil {
		return err
	}
	if f.status, answers, err = os.Pipe(); err != nil {
		return err
	}
	f.statusFD = int(f.status.Fd())

	cmd := f.command(f.folder, f.arguments(), f.environment())
	cmd.ExtraFiles = append(make([]*os.File, controlFD-3), requests, answers)
	if !f.readsFile() {
		cmd.Stdin = f.input.file
	}
	f.process, err = f.spawn(f.folder, cmd)
	return err
}

// A greeting is the connection to a forkserver during the handshake.
type greeting struct {
	ctx      context.Context
	server   *forkserver
	deadline time.Time
}

var errWrappedLibFuzzer = fmt.Errorf("%w: it runs libFuzzer through a wrapper or an interpreter; "+
	"name the libFuzzer binary itself if there is one", ErrUnsupported)

func (g greeting) Read(buf []byte) (int, error) {
	p := g.server.process
	for {
		n, err := p.read(g.ctx, g.server.statusFD, buf, watch{deadline: time.Now().Add(tick)})
		// Left alone, libFuzzer would fuzz until the deadline.
		if err != nil && libFuzzerBanner.Match(p.output()) {
			return 0, errWrappedLibFuzzer
		}
		if !errors.Is(err, errTimeout) || time.Now().After(g.deadline) {
			return n, err
		}
	}
}

func (g greeting) Write(buf []byte) (int, error) { return g.server.control.Write(buf) }

// A startError is a program's failure to get ready. It matches its causes
// without repeating them.
type startError struct {
	message string
	causes  []error
}

func (e *startError) Error() string   { return e.message }
func (e *startError) Unwrap() []error { return e.causes }

func (f *forkserver) explainHandshake(ctx context.Context, err error, limit time.Duration) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	silent := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.EPIPE)
	if !silent && !errors.Is(err, errTimeout) {
		return fmt.Errorf("starting %q: %w", f.name, err)
	}
	attached := f.coverage.lastUser() != os.Getpid()
	story := f.process.failedStart(err, limit)
	f.process = nil
	if attached || f.executable.has(markForkserver) {
		return &startError{fmt.Sprintf("%q %s", f.name, story), []error{err}}
	}
	return &startError{
		fmt.Sprintf("%v: %q holds neither AFL's forkserver nor libFuzzer, and %s", ErrNotInstrumented, f.name, story),
		[]error{ErrNotInstrumented, err},
	}
}
