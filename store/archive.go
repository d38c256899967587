// Package store keeps fuzzing campaigns in one file, the archive: input bytes,
// entries, traces and the edge index of every build.
//
// The common path is [Open], [Archive.View], [Snapshot.History], and then
// package minimize. Writers use [Create] and [Archive.Update].
//
// An archive written by one release opens in every later one. The layout is
// described in docs/format.md.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"
)

// Format is the version of the file format that this package writes.
const Format = 1

// Errors from this package wrap these where they apply.
var (
	ErrNoArchive     = errors.New("no such archive")
	ErrNotArchive    = errors.New("not an mcmdb archive")
	ErrNewerFormat   = errors.New("written by a newer mcmdb")
	ErrCorrupt       = errors.New("archive is damaged")
	ErrLocked        = errors.New("archive is in use")
	ErrNotFound      = errors.New("not in the archive")
	ErrContradiction = errors.New("contradicting traces")
)

func corrupt(reason string) error { return fmt.Errorf("%w: %s", ErrCorrupt, reason) }

// Options says how to share an archive with other processes. With the zero
// value, a transaction fails at once if the archive is locked.
type Options struct {
	// Wait is how long a transaction waits for the lock before it fails with
	// [ErrLocked].
	Wait time.Duration
	// Waiting, if set, is called once by a transaction that has waited long
	// enough for a person to wonder.
	Waiting func()
}

// An Archive is a handle on an archive file. It keeps the file open and locked
// only during a transaction, so it needs no closing and other processes can
// work in between. It is safe for concurrent use, and runs its transactions one
// at a time: they must not nest.
type Archive struct {
	path    string
	options Options

	mu       sync.Mutex
	verified fs.FileInfo // the file whose pages were last found sound
	tables   tables
}

// Open returns a handle on an existing archive. It never creates or changes
// the file. Whether that really is an archive shows in the first transaction.
func Open(path string, o Options) (*Archive, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", path, ErrNoArchive)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: %w: it is not a file", path, ErrNotArchive)
	}
	return &Archive{path: path, options: o}, nil
}

// Create is like [Open], but first makes an empty archive if path names no
// file. Several processes may call it at once.
func Create(path string, o Options) (*Archive, error) {
	a, err := Open(path, o)
	if !errors.Is(err, ErrNoArchive) {
		return a, err
	}
	if err := createFile(path); err != nil {
		return nil, fmt.Errorf("create %s: %w", path, err)
	}
	return Open(path, o)
}

// View calls read with the archive's present content. Writers wait until it
// returns.
func (a *Archive) View(ctx context.Context, read func(*Snapshot) error) error {
	return a.transact(ctx, false, func(_ *file, s *Snapshot) error { return read(s) })
}

// Update calls write and commits all its changes, or none if it fails. If it
// changes nothing, the file is not touched. All other transactions wait until
// it returns, so slow work belongs outside.
func (a *Archive) Update(ctx context.Context, write func(*Tx) error) error {
	return a.transact(ctx, true, func(f *file, s *Snapshot) error {
		tx := &Tx{Snapshot: s, file: f}
		err := write(tx)
		if err == nil {
			err = tx.commit()
		}
		if err != nil {
			a.tables = tables{} // they may list blocks that were never committed
		}
		return err
	})
}

// transact calls use with the archive open and locked.
func (a *Archive) transact(ctx context.Context, write bool, use func(*file, *Snapshot) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	f, err := a.open(ctx, write)
	if err != nil {
		return a.named(err)
	}
	defer f.close()
	s, err := newSnapshot(f, &a.tables)
	if err == nil {
		err = use(f, s)
	}
	return a.named(err)
}

// named puts the archive's path before an error about its content, once.
func (a *Archive) named(err error) error {
	if _, done := errors.AsType[*fs.PathError](err); done {
		return err
	}
	for _, kind := range []error{ErrCorrupt, ErrNotArchive, ErrNewerFormat, ErrLocked} {
		if errors.Is(err, kind) {
			return &fs.PathError{Op: "read", Path: a.path, Err: err}
		}
	}
	return err
}
