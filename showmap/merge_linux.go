package showmap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// exitOutOfMemory is libFuzzer's exit status past -malloc_limit_mb.
const exitOutOfMemory = 71

// merge runs files in one process until one fails. It emits the traces of the
// first done files. If that is not all of them, failure is the next one's.
func (l *libFuzzer) merge(ctx context.Context, files []staged, emit func(Trace)) (done int, failure Trace, err error) {
	maxLen := 1
	text := fmt.Appendf(nil, "%d\n0\n", len(files))
	for _, file := range files {
		maxLen = max(maxLen, file.size)
		text = append(append(text, file.path...), '\n')
	}
	p, list, err := l.launch(ctx, maxLen)
	if err != nil {
		return 0, Trace{}, err
	}
	m := &mergeLog{libFuzzer: l, files: files, emit: emit}
	err = m.follow(ctx, p, list, text)
	elapsed := time.Since(m.started)
	state, output := p.stop()

	outcome := Crash
	switch status, _ := state.Sys().(syscall.WaitStatus); {
	case err == nil:
		return m.done, Trace{}, nil
	case !errors.Is(err, io.EOF) && !errors.Is(err, errTimeout) && !errors.Is(err, errMemory):
		return 0, Trace{}, err
	case !m.running && m.done > 1:
		// It ended between inputs, so none is to blame. It got past any
		// warm-up, so the next process has less to do.
		return m.done, Trace{}, nil
	case !m.running:
		return 0, Trace{}, fmt.Errorf("%q ended before it ran its next input (%v)%s", l.name, state, lastWords(output))
	case errors.Is(err, errTimeout):
		outcome = Hang
	case errors.Is(err, errMemory), status.ExitStatus() == exitOutOfMemory, status.Signal() == syscall.SIGKILL:
		outcome = OutOfMemory
	}
	return m.done, failed(outcome, elapsed), nil
}

// A mergeLog follows the records of one process.
type mergeLog struct {
	*libFuzzer
	files []staged
	emit  func(Trace)

	record  record
	done    int       // files that have been emitted
	running bool      // the next has started
	started time.Time // when it did
	trace   Trace     // its trace, from FT until COV
	cut     bool
}

// follow sends the list of files and reads records until all files are done.
func (m *mergeLog) follow(ctx context.Context, p *process, list *os.File, text []byte) error {
	defer release(list)
	// The process will open the path again to write. A second FIFO keeps us
	// from reading back our own list.
	if err := m.newControlFile(); err != nil {
		return err
	}
	fd, err := unix.Open(m.controlPath(), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer func() { _ = unix.Close(fd) }()
	_ = list.SetWriteDeadline(time.Now().Add(m.startLimit()))
	if _, err := list.Write(text); err != nil {
		return fmt.Errorf("%q did not take its list of inputs: %w%s", m.name, err, lastWords(p.output()))
	}
	release(list)

	m.buf = m.buf[:0]
	for last := time.Now(); m.done < len(m.files); {
		w := watch{deadline: last.Add(m.startLimit())}
		if m.running {
			w = watch{deadline: m.started.Add(m.timeout()), pid: p.pid(), memory: m.memory}
		}
		m.buf = slices.Grow(m.buf, 64<<10)
		n, err := p.read(ctx, fd, m.buf[len(m.buf):cap(m.buf)], w)
		if err != nil {
			return err
		}
		now := time.Now()
		m.buf = m.buf[:len(m.buf)+n]
		end := bytes.LastIndexByte(m.buf, '\n') + 1
		if err := m.take(m.buf[:end], last, now); err != nil {
			return err
		}
		m.buf, last = append(m.buf[:0], m.buf[end:]...), now
		if err := ctx.Err(); err != nil {
			return err
		}
		p.trimLog()
	}
	return nil
}

// take handles whole lines that were written between two times.
func (m *mergeLog) take(lines []byte, from, to time.Time) error {
	// If we were too slow to see an input start before it ended, all that is
	// known is its share of the interval.
	share := to.Sub(from) / time.Duration(max(1, bytes.Count(lines, []byte("FT "))))
	r := &m.record
	for line := range bytes.Lines(lines) {
		line = line[:len(line)-1]
		if err := r.parse(line); err != nil {
			return err
		}
		if r.index != m.done || m.done == len(m.files) || m.running == (r.kind == recordStarted) ||
			(m.trace.Edges != nil) != (r.kind == recordCoverage) {
			return malformedRecord(line)
		}
		switch r.kind {
		case recordStarted:
			m.running, m.started = true, to
			m.cut = r.values[0] < uint64(m.files[m.done].size)
		case recordFeatures:
			if err := m.hits.setFeatures(r.values, m.counters); err != nil {
				return err
			}
			m.trace = m.hits.trace()
			m.trace.Cut = m.cut
			m.trace.Time = max(1, share, from.Sub(m.started)+share)
		case recordCoverage:
			if len(r.values) > 0 && slices.Max(r.values) >= uint64(m.counters) {
				return errLatePlugin
			}
			m.emit(m.trace)
			m.done, m.running, m.trace = m.done+1, false, Trace{}
		}
	}
	return nil
}
