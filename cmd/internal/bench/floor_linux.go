package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	controlFD = 198 // a forkserver answers on the next one
	maxMap    = 8 << 20
	maxInput  = 1 << 20
)

// runBare is the floor: it runs each input once on a forkserver and keeps
// nothing. It shares no code with package showmap, which it is there to judge,
// and it has no timeout but ctx.
func runBare(ctx context.Context, argv []string, inputs [][]byte, workers int) error {
	program, err := os.ReadFile(argv[0])
	if err != nil {
		return err
	}
	env := append(os.Environ(), "LD_BIND_NOW=1", fmt.Sprint("AFL_MAP_SIZE=", maxMap))
	for _, mode := range []string{"PERSISTENT", "DEFER_FORKSRV"} {
		if bytes.Contains(program, []byte("##SIG_AFL_"+mode+"##")) {
			env = append(env, "__AFL_"+mode+"=1")
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range workers {
		group.Go(func() error {
			var s forkserver
			defer s.close()
			err := s.start(ctx, argv, env)
			for err == nil {
				i := int(next.Add(1)) - 1
				if i >= len(inputs) {
					return nil
				}
				err = s.run(inputs[i])
			}
			return fmt.Errorf("bare forkserver loop on %s: %w", argv[0], err)
		})
	}
	return group.Wait()
}

// A forkserver is a running target. After an error in talking to it, send and
// receive do nothing.
type forkserver struct {
	control, status, file *os.File
	coverage, input       []byte
	sharedInput           bool
	err                   error
	cleanups              []func() error
}

func (s *forkserver) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		_ = cleanup() // the measurement is over
	}
}

func (s *forkserver) start(ctx context.Context, argv, env []string) (err error) {
	var coverageID, inputID int
	if coverageID, s.coverage, err = s.share(maxMap); err != nil {
		return err
	}
	if inputID, s.input, err = s.share(4 + maxInput); err != nil {
		return err
	}
	if s.file, err = os.CreateTemp(inMemory, "mcmdb-bench"); err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, s.file.Close, func() error { return os.Remove(s.file.Name()) })

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	if i := slices.Index(cmd.Args, "@@"); i >= 0 {
		cmd.Args[i] = s.file.Name()
	} else {
		cmd.Stdin = s.file
	}
	cmd.Env = slices.Concat(env, []string{fmt.Sprint("__AFL_SHM_ID=", coverageID), fmt.Sprint("__AFL_SHM_FUZZ_ID=", inputID)})
	var commands, answers *os.File
	if commands, s.control, err = s.pipe(); err != nil {
		return err
	}
	if s.status, answers, err = s.pipe(); err != nil {
		return err
	}
	cmd.ExtraFiles = append(make([]*os.File, controlFD-3), commands, answers)
	ownGroup(cmd, unix.SIGKILL)
	if err := cmd.Start(); err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, cmd.Wait, cmd.Cancel)
	return errors.Join(answers.Close(), s.greet())
}

// share makes a segment that vanishes with its last user.
func (s *forkserver) share(size int) (id int, segment []byte, err error) {
	if id, err = unix.SysvShmGet(unix.IPC_PRIVATE, size, unix.IPC_CREAT|0o600); err != nil {
		return 0, nil, err
	}
	if segment, err = unix.SysvShmAttach(id, 0, 0); err == nil {
		s.cleanups = append(s.cleanups, func() error { return unix.SysvShmDetach(segment) })
	}
	_, removeErr := unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	return id, segment, errors.Join(err, removeErr)
}

// pipe is like os.Pipe, but its ends block, as those of a loop in C would.
func (s *forkserver) pipe() (r, w *os.File, err error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	r, w = os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe")
	s.cleanups = append(s.cleanups, r.Close, w.Close)
	return r, w, nil
}

// greet answers the hello of AFL++ 2.66c or later.
func (s *forkserver) greet() error {
	const (
		versioned                                   = 0x41464c01
		hasSize, hasInput, hasDictionary            = 0x1, 0x2, 0x800
		options                                     = 0x80000001
		optionSize, optionInput, optionalDictionary = 0x40000000, 0x01000000, 0x10000000
	)
	size := uint32(1 << 16)
	switch hello := s.receive(); {
	case s.err != nil:
		return fmt.Errorf("no forkserver: %w", s.err)
	case hello == versioned:
		s.send(^hello)
		has := s.receive()
		if has&hasSize != 0 {
			size = s.receive()
		}
		if has&hasDictionary != 0 {
			s.skipDictionary()
		}
		s.sharedInput = has&hasInput != 0
		s.receive()
	case hello&options == options:
		if hello&optionSize != 0 {
			size = hello&0xfffffe>>1 + 1
		}
		if offered := hello & (optionInput | optionalDictionary); offered != 0 {
			s.send(options | offered)
		}
		if hello&optionalDictionary != 0 {
			s.skipDictionary()
		}
		s.sharedInput = hello&optionInput != 0
	default:
		return fmt.Errorf("unknown hello %#x", hello)
	}
	s.coverage = s.coverage[:min(size, maxMap)]
	return s.err
}

func (s *forkserver) skipDictionary() {
	if size := s.receive(); s.err == nil {
		_, s.err = io.CopyN(io.Discard, s.status, int64(size))
	}
}

func (s *forkserver) run(input []byte) error {
	if s.sharedInput {
		binary.NativeEndian.PutUint32(s.input, uint32(copy(s.input[4:], input)))
	} else {
		_, writeErr := s.file.WriteAt(input, 0)
		_, seekErr := s.file.Seek(0, io.SeekStart)
		s.err = errors.Join(writeErr, seekErr, s.file.Truncate(int64(len(input))))
	}
	clear(s.coverage)
	s.send(0)
	s.receive() // the child's pid
	s.receive() // how it ended
	return s.err
}

func (s *forkserver) send(word uint32) {
	if s.err == nil {
		_, s.err = s.control.Write(binary.NativeEndian.AppendUint32(nil, word))
	}
}

func (s *forkserver) receive() uint32 {
	var word [4]byte
	if s.err == nil {
		_, s.err = io.ReadFull(s.status, word[:])
	}
	return binary.NativeEndian.Uint32(word[:])
}
