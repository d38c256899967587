package showmap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// tick is how often a waiting worker looks at its context, the program's
	// memory and its output. Most runs end sooner and never pay for that.
	tick = 10 * time.Millisecond

	// Standard error is cut back to logTail bytes when it exceeds logLimit.
	logLimit = 1 << 20
	logTail  = 64 << 10
)

// Reasons to give up waiting for a process.
var (
	errTimeout = errors.New("timed out")
	errMemory  = errors.New("over the memory limit")
)

// A process is a started program, with all that it starts in turn.
type process struct {
	cmd       *exec.Cmd
	workspace *workspace
	groups    []int

	// log is its standard error: a file in memory, which unlike a pipe needs
	// no reader to be woken at each write.
	log *os.File
}

// command prepares the program to run with a temporary folder inside folder.
func (t *target) command(folder string, args, env []string) *exec.Cmd {
	return &exec.Cmd{
		Path:        t.launcher.path,
		Args:        append([]string{t.name}, args...),
		Env:         environ(append(env, "TMPDIR="+tempDirIn(folder))...),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

func tempDirIn(folder string) string { return filepath.Join(folder, "tmp") }

// spawn starts cmd, which came from command, with an empty temporary folder.
func (t *target) spawn(folder string, cmd *exec.Cmd) (*process, error) {
	if err := t.checkUnchanged(); err != nil {
		return nil, err
	}
	if err := errors.Join(removeAll(tempDirIn(folder)), os.MkdirAll(tempDirIn(folder), 0o700)); err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("stderr", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	p := &process{cmd: cmd, workspace: t.workspace, log: os.NewFile(uintptr(fd), "stderr")}
	cmd.Stderr = p.log
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_APPEND); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		release(p.log)
		if errors.Is(err, syscall.ENOEXEC) {
			return nil, fmt.Errorf("%w: %q is not an executable for this system", ErrUnsupported, t.name)
		}
		return nil, err
	}
	p.adopt(p.pid())
	return p, nil
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// adopt takes charge of pid, which is p or was started by it. A wrapper may
// have put it in a group of its own.
func (p *process) adopt(pid int) {
	_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) // fails only if it has gone
	if group, err := unix.Getpgid(pid); err == nil && (len(p.groups) == 0 || group != p.groups[0]) {
		p.groups = append(p.groups, group)
		p.workspace.watch(group)
	}
}

// exited reports whether p has ended. It leaves p unreaped, so that its id
// cannot pass to another process before stop signals it.
func (p *process) exited() bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, p.pid(), &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && info.Signo != 0
}

// stop kills whatever is left of p, and returns how it ended and its last output.
func (p *process) stop() (*os.ProcessState, []byte) {
	for _, group := range p.groups {
		_ = unix.Kill(-group, unix.SIGKILL)
		p.workspace.forget(group)
	}
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait() // the state says it all
	defer release(p.log)
	return p.cmd.ProcessState, p.output()
}

func (p *process) logSize() int64 {
	size, _ := p.log.Seek(0, io.SeekEnd)
	return size
}

// output returns the end of what p has written to standard error.
func (p *process) output() []byte {
	size := p.logSize()
	tail := make([]byte, min(size, logTail))
	n, _ := p.log.ReadAt(tail, size-int64(len(tail)))
	return tail[:n]
}

// trimLog keeps a talkative program from filling memory.
func (p *process) trimLog() {
	if p.logSize() > logLimit {
		tail := p.output()
		_ = p.log.Truncate(0)
		_, _ = p.log.Write(tail)
	}
}

// A watch bounds a wait for a process.
type watch struct {
	deadline time.Time
	pid      int   // whose memory to watch, if not 0
	memory   int64 // its limit, if not 0
}

// read reads from the pipe fd, which p writes. It returns [io.EOF] if p has
// closed it or ended, and errTimeout or errMemory if w says so first.
func (p *process) read(ctx context.Context, fd int, buf []byte, w watch) (int, error) {
	for {
		wait := unix.NsecToTimespec(int64(max(0, min(tick, time.Until(w.deadline)))))
		fds := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		ready, err := unix.Ppoll(fds[:], &wait, nil)
		if ready > 0 {
			var n int
			if n, err = unix.Read(fd, buf); n > 0 {
				return n, nil
			} else if err == nil {
				return 0, io.EOF
			}
		}
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		} else if err != nil {
			return 0, os.NewSyscallError("read", err)
		}
		if err := p.check(ctx, w); err != nil {
			// What arrived in the meantime still counts.
			if ready, _ := unix.Poll(fds[:], 0); ready <= 0 {
				return 0, err
			}
		}
	}
}

// check returns the reason, if there is one, to stop waiting for p.
func (p *process) check(ctx context.Context, w watch) error {
	p.trimLog()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case p.exited():
		return io.EOF
	case w.pid != 0 && w.memory != 0 && residentBytes(w.pid) > w.memory:
		return errMemory
	case !time.Now().Before(w.deadline):
		return errTimeout
	}
	return nil
}

// residentBytes returns 0 for a process that has gone.
func residentBytes(pid int) int64 {
	var size, resident int64
	if statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err == nil {
		_, _ = fmt.Sscan(string(statm), &size, &resident)
	}
	return resident * int64(os.Getpagesize())
}

// failedStart stops p and says what happened instead of its getting ready.
// cause is [io.EOF] or errTimeout.
func (p *process) failedStart(cause error, limit time.Duration) string {
	state, output := p.stop()
	story := fmt.Sprintf("ended before it was ready for input (%v)", state)
	if errors.Is(cause, errTimeout) {
		story = fmt.Sprintf("was not ready for input after %v (AFL_FORKSRV_INIT_TMOUT sets that limit, in ms)", limit)
	}
	return story + lastWords(output)
}

// lastWords quotes the end of a program's output for an error message.
func lastWords(output []byte) string {
	const most = 300
	output = bytes.TrimSpace(output)
	if len(output) == 0 {
		return ""
	}
	text := string(output[max(0, len(output)-most):])
	if _, lines, ok := strings.Cut(text, "\n"); ok && len(output) > most {
		text = lines
	}
	return "; its last output was " + strconv.Quote(text)
}

// release closes files whose closing cannot lose anything.
func release(files ...*os.File) {
	for _, f := range files {
		if f != nil {
			_ = f.Close()
		}
	}
}
