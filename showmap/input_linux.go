package showmap

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// An inputFile holds one input after another. Rewriting it is several times
// cheaper than making a new file for each.
type inputFile struct {
	path string
	file *os.File
	stat unix.Stat_t // of file, when made
}

// create makes a new, empty file at the path.
func (f *inputFile) create() error {
	f.close()
	err := os.Remove(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if f.file, err = os.OpenFile(f.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	return unix.Fstat(int(f.file.Fd()), &f.stat)
}

// createInMemory makes a file without a path, which spares each run the file
// system's journal. It reports whether the kernel allows that.
func (f *inputFile) createInMemory() bool {
	f.close()
	fd, err := unix.MemfdCreate("input", unix.MFD_CLOEXEC)
	if err == nil {
		f.file = os.NewFile(uintptr(fd), "input")
	}
	return err == nil
}

// writeNamed delivers input to a program that opens the path. The last run may
// have deleted, replaced or protected the file.
func (f *inputFile) writeNamed(input []byte) error {
	var now unix.Stat_t
	if unix.Lstat(f.path, &now) != nil || now.Ino != f.stat.Ino || now.Mode != f.stat.Mode {
		if err := f.create(); err != nil {
			return err
		}
	}
	return overwrite(f.file, input)
}

// writeShared delivers input to a program that shares the open file, and so
// its offset.
func (f *inputFile) writeShared(input []byte) error {
	if err := overwrite(f.file, input); err != nil {
		return err
	}
	_, err := f.file.Seek(0, io.SeekStart)
	return err
}

func (f *inputFile) close() {
	release(f.file)
	f.file = nil
}

// overwrite truncates last: ext4 flushes a file that was emptied and refilled.
func overwrite(f *os.File, content []byte) error {
	if _, err := f.WriteAt(content, 0); err != nil {
		return err
	}
	return f.Truncate(int64(len(content)))
}
