package showmap

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// litterLimit is how many files a program may leave in its temporary folder
// before it is restarted with an empty one. While it runs it may need them.
const litterLimit = 1000

// latePluginNotice is from what AFL++'s runtime prints before it aborts.
var latePluginNotice = []byte("instrumented dlopen() library loaded afterwards")

// A forkserver is a worker that has AFL's runtime fork a child for each input
// or, in persistent mode, for many.
type forkserver struct {
	*aflTarget
	folder string

	process          *process // nil until needed
	server           int      // id of the process that forks
	control, status  *os.File
	statusFD         int
	coverage, shared segment
	input            inputFile

	paused int  // id of a persistent child that waits for its next input, or 0
	killed bool // we killed the last child, which the server must be told
	hits   hits
}

func (f *forkserver) run(ctx context.Context, inputs [][]byte, emit func(Trace)) error {
	for i, input := range inputs {
		// A repeat must meet a process that has run the input before, even if
		// the persistent loop has just ended.
		if i > 0 && f.persistent && !f.isolate && f.paused == 0 && bytes.Equal(input, inputs[i-1]) {
			if _, _, err := f.execute(ctx, input); err != nil {
				return err
			}
		}
		t, err := f.judge(ctx, input)
		if err != nil {
			return err
		}
		t.Cut = f.hello.sharedInput && len(input) > sharedInputLimit
		emit(t)
	}
	return nil
}

// judge runs input, and once more if a failure may not be the input's fault.
func (f *forkserver) judge(ctx context.Context, input []byte) (Trace, error) {
	t, err := f.attempt(ctx, input)
	if err == nil && (t.Outcome == Hang || t.Outcome != Normal && f.persistent) {
		t, err = f.attempt(ctx, input)
	}
	if err != nil || t.Outcome != Crash || !f.limitsAddressSpace() || f.process == nil {
		return t, err
	}

	// A refused allocation looks like any other crash, until the limit is
	// lifted. The watch on resident memory still bounds this run.
	if err := f.limitAddressSpace(false); err != nil {
		return Trace{}, err
	}
	unlimited, err := f.attempt(ctx, input)
	if unlimited.Outcome != Crash {
		t.Outcome = OutOfMemory
	}
	f.retire()
	return t, errors.Join(err, f.limitAddressSpace(true))
}

// attempt runs input in a process that has its start-up behind it.
func (f *forkserver) attempt(ctx context.Context, input []byte) (Trace, error) {
	if f.isolate {
		f.retire()
	}
	for f.persistent && f.paused == 0 {
		warmUp, reject := f.warmUpInput()
		if warmUp == nil {
			break
		}
		if _, _, err := f.execute(ctx, warmUp); err != nil {
			return Trace{}, err
		}
		if f.paused == 0 {
			reject()
		}
	}
	outcome, elapsed, err := f.execute(ctx, input)
	if err != nil || outcome != Normal && (!f.failedEdges || f.process == nil) {
		return failed(outcome, elapsed), err
	}
	counters := f.counters()
	clear(counters[:f.hello.head])
	clear(counters[max(0, f.hello.mapSize-f.hello.tail):])
	f.hits.scan(counters)
	t := f.hits.trace()
	t.Outcome, t.Time = outcome, elapsed
	return t, nil
}

// counters returns the map, padded to whole blocks.
func (f *forkserver) counters() []byte {
	return f.coverage.data[:(f.hello.mapSize+scanBlock-1)/scanBlock*scanBlock]
}

// execute runs input once and leaves its hit counts in the map.
func (f *forkserver) execute(ctx context.Context, input []byte) (Outcome, time.Duration, error) {
	if err := ctx.Err(); err != nil {
		return 0, 0, err
	}
	if f.process == nil {
		if _, err := f.launch(ctx); err != nil {
			return 0, 0, err
		}
	}
	if err := f.deliver(input); err != nil {
		return 0, 0, fmt.Errorf("writing the program's input: %w", err)
	}
	clear(f.counters())
	f.process.trimLog()

	start := time.Now()
	outcome, err := f.request(ctx)
	elapsed := time.Since(start)
	if err != nil {
		// The conversation is out of step, so the next run starts afresh.
		f.close()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, unix.EPIPE) {
		return Crash, elapsed, nil // the child took its server with it
	}
	return outcome, elapsed, err
}

func (f *forkserver) deliver(input []byte) error {
	if f.hello.sharedInput {
		n := copy(f.shared.data[4:4+sharedInputLimit], input)
		binary.NativeEndian.PutUint32(f.shared.data, uint32(n))
	}
	// A program that is able to use shared memory may still prefer its argument.
	if f.readsFile() {
		return f.input.writeNamed(input)
	} else if !f.hello.sharedInput {
		return f.input.writeShared(input)
	}
	return nil
}

// request has the server run one child, and waits for the outcome.
func (f *forkserver) request(ctx context.Context) (Outcome, error) {
	var word [4]byte
	if f.killed {
		binary.NativeEndian.PutUint32(word[:], 1)
	}
	f.paused, f.killed = 0, false
	if _, err := f.control.Write(word[:]); err != nil {
		return 0, err
	}
	child, err := f.answer(ctx)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && child <= 0 {
		return 0, fmt.Errorf("the forkserver of %q cannot fork%s", f.name, lastWords(f.process.output()))
	} else if err != nil {
		return 0, err
	}

	status, err := f.receive(ctx, watch{deadline: time.Now().Add(f.timeout()), pid: child, memory: f.memory})
	if err == nil {
		return f.outcomeOf(child, unix.WaitStatus(status))
	}
	outcome := Hang
	if errors.Is(err, errMemory) {
		outcome = OutOfMemory
	} else if !errors.Is(err, errTimeout) {
		return 0, err
	}
	_ = unix.Kill(child, unix.SIGKILL)
	f.killed = true
	_, err = f.answer(ctx)
	return outcome, err
}

func (f *forkserver) outcomeOf(child int, status unix.WaitStatus) (Outcome, error) {
	switch {
	case status.Stopped():
		f.paused = child
		return Normal, nil
	case status.Exited() && !slices.Contains(f.crashExits, status.ExitStatus()):
		return Normal, nil
	case status.Signal() == unix.SIGKILL: // not ours, so the kernel's
		return OutOfMemory, nil
	case status.Signal() == unix.SIGABRT && bytes.Contains(f.process.output(), latePluginNotice):
		return 0, errLatePlugin
	}
	return Crash, nil
}

// answer reads a word that the server owes at once.
func (f *forkserver) answer(ctx context.Context) (int, error) {
	const patience = time.Minute // forking or reaping a huge process takes seconds
	word, err := f.receive(ctx, watch{deadline: time.Now().Add(patience)})
	if errors.Is(err, errTimeout) {
		return 0, fmt.Errorf("the forkserver of %q has stopped answering", f.name)
	}
	return word, err
}

func (f *forkserver) receive(ctx context.Context, w watch) (int, error) {
	var word [4]byte
	n, err := f.process.read(ctx, f.statusFD, word[:], w)
	if err == nil && n < len(word) {
		err = io.ErrUnexpectedEOF // a pipe never splits so short a write
	}
	return int(int32(binary.NativeEndian.Uint32(word[:]))), err
}

// limitsAddressSpace is false for sanitizers, which reserve terabytes.
func (t *aflTarget) limitsAddressSpace() bool {
	return t.memory > 0 && !t.executable.has(sanitizerMarks...)
}

// limitAddressSpace sets or lifts the memory limit for children to come.
func (f *forkserver) limitAddressSpace(on bool) error {
	if !f.limitsAddressSpace() || f.process == nil {
		return nil
	}
	var limit unix.Rlimit
	err := unix.Prlimit(f.server, unix.RLIMIT_AS, nil, &limit)
	if err == nil {
		limit.Cur = limit.Max
		if on { // our own segments are not the program's to pay for
			limit.Cur = min(limit.Max, uint64(f.memory)+uint64(len(f.coverage.data)+len(f.shared.data)))
		}
		err = unix.Prlimit(f.server, unix.RLIMIT_AS, &limit, nil)
	}
	return os.NewSyscallError("prlimit", err)
}

// retire ends the persistent child, if there is one.
func (f *forkserver) retire() {
	if f.paused != 0 {
		_ = unix.Kill(f.paused, unix.SIGKILL)
		f.paused, f.killed = 0, true
	}
}

func (f *forkserver) refresh() {
	if f.process == nil {
		return
	}
	f.retire()
	if litter, _ := os.ReadDir(tempDirIn(f.folder)); len(litter) > litterLimit || f.process.exited() {
		f.close()
	}
}

func (f *forkserver) close() {
	if f.process != nil {
		f.process.stop()
	}
	release(f.control, f.status)
	f.coverage.detach()
	f.shared.detach()
	f.input.close()
	f.process, f.control, f.status = nil, nil, nil
	f.paused, f.killed = 0, false
}
