package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// lockPoll is short beside a commit, so that a waiting reader gets in
	// between two of them.
	lockPoll = 10 * time.Millisecond
	// lockNotice is longer than an ordinary commit holds the lock.
	lockNotice = 500 * time.Millisecond
	// mapHeadroom saves bbolt from remapping, and copying all pending data,
	// while a commit grows the file.
	mapHeadroom = 128 << 20
)

var bucketName = []byte("mcmdb")

// A file is an open, locked archive with one transaction begun.
type file struct {
	os     *os.File
	db     *bbolt.DB
	tx     *bbolt.Tx
	bucket *bbolt.Bucket
}

// open locks the archive and begins a transaction. bbolt trusts its pages
// blindly, so they are verified first, under a reader's lock.
func (a *Archive) open(ctx context.Context, write bool) (*file, error) {
	for {
		info, err := os.Stat(a.path)
		if err != nil {
			return nil, err
		}
		sound := a.verified != nil && os.SameFile(info, a.verified)
		f, err := a.lock(ctx, write && sound)
		if err != nil {
			return nil, err
		}
		if !sound {
			err = verifyPages(f.os)
		}
		if err == nil {
			err = f.begin()
		}
		if err == nil {
			a.verified, err = f.os.Stat()
		}
		if err == nil && (sound || !write) {
			return f, nil
		}
		f.close()
		if err != nil {
			return nil, err
		}
	}
}

// lock opens the file once no other process is in the way.
func (a *Archive) lock(ctx context.Context, write bool) (*file, error) {
	start, noticed := time.Now(), false
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		f, err := openFile(a.path, write)
		switch waited := time.Since(start); {
		case err == nil && f.isAt(a.path):
			return f, nil
		case err == nil: // Compact has put another file in its place.
			f.close()
			continue
		case !errors.Is(err, bolterrors.ErrTimeout):
			return nil, err
		case waited >= a.options.Wait:
			return nil, fmt.Errorf("%w by another process (waited %s)", ErrLocked, a.options.Wait)
		case !noticed && waited >= min(lockNotice, a.options.Wait/2) && a.options.Waiting != nil:
			noticed = true
			a.options.Waiting()
		}
		time.Sleep(lockPoll)
	}
}

// openFile tries once to open and lock an existing bbolt file.
func openFile(path string, write bool) (*file, error) {
	f := new(file)
	options := &bbolt.Options{ReadOnly: !write, Timeout: time.Nanosecond, FreelistType: bbolt.FreelistMapType}
	options.OpenFile = func(name string, flag int, _ os.FileMode) (*os.File, error) {
		var err error
		if f.os, err = os.OpenFile(name, flag&^os.O_CREATE, 0); err != nil {
			return nil, err
		}
		if err := sniff(f.os); err != nil {
			return nil, errors.Join(err, f.os.Close())
		}
		return f.os, nil
	}
	// Windows would extend the file to the size of the mapping.
	if info, err := os.Stat(path); err == nil && write && runtime.GOOS != "windows" {
		options.InitialMmapSize = int(info.Size()) + mapHeadroom
	}
	err := guard(func() (err error) {
		f.db, err = bbolt.Open(path, 0, options)
		return err
	})
	for _, damage := range []error{bolterrors.ErrInvalid, bolterrors.ErrChecksum, bolterrors.ErrVersionMismatch} {
		if errors.Is(err, damage) {
			return nil, corrupt("both header pages are unreadable")
		}
	}
	if err != nil {
		return nil, err
	}
	f.db.AllocSize = pageSize // grow the file by what it needs, not by 16 MiB
	return f, nil
}

func (f *file) isAt(path string) bool {
	opened, err := f.os.Stat()
	if err != nil {
		return false
	}
	current, err := os.Stat(path)
	return err == nil && os.SameFile(opened, current)
}

func (f *file) begin() error {
	return guard(func() (err error) {
		if f.tx, err = f.db.Begin(!f.db.IsReadOnly()); err != nil {
			return err
		}
		if f.bucket = f.tx.Bucket(bucketName); f.bucket == nil {
			return fmt.Errorf("%w: it is another program's bbolt database", ErrNotArchive)
		}
		f.bucket.FillPercent = 1 // each kind of record is appended in ascending order
		return nil
	})
}

// close ends the transaction and unlocks the file. A commit is durable by
// then, so no error here could matter. It may be called twice.
func (f *file) close() {
	if f.tx != nil {
		_ = f.tx.Rollback()
	}
	_ = f.db.Close()
}

func (f *file) generation() uint64 { return uint64(f.tx.ID()) }

func (f *file) size() int64 { return f.tx.Size() }

func (f *file) get(k key) (record []byte, err error) {
	err = guard(func() error {
		record = f.bucket.Get(k.bytes())
		return verifySeal(k, record)
	})
	return record, err
}

func (f *file) put(k key, record []byte) error {
	return guard(func() error { return f.bucket.Put(k.bytes(), record) })
}

func (f *file) delete(k key) error {
	return guard(func() error { return f.bucket.Delete(k.bytes()) })
}

// keys lists an owner's records of one kind.
func (f *file) keys(kind kind, owner uint32) (keys []key, err error) {
	prefix := key{kind: kind, owner: owner}.bytes()[:keySize-4]
	err = guard(func() error {
		c := f.bucket.Cursor()
		for name, _ := c.Seek(prefix); bytes.HasPrefix(name, prefix); name, _ = c.Next() {
			if k, ok := parseKey(name); ok {
				keys = append(keys, k)
			}
		}
		return nil
	})
	return keys, err
}

func (f *file) commit() error {
	err := guard(f.tx.Commit)
	if _, named := errors.AsType[*fs.PathError](err); err == nil || named {
		return err
	}
	// bbolt keeps only the text of an error in growing the file.
	for _, full := range []error{syscall.ENOSPC, syscall.EFBIG} {
		if strings.HasSuffix(err.Error(), full.Error()) {
			err = full
		}
	}
	return &fs.PathError{Op: "write", Path: f.os.Name(), Err: err}
}

// guard turns the panics and memory faults with which bbolt and roaring meet
// damaged data into [ErrCorrupt].
func guard(call func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = corrupt(fmt.Sprint(cause))
		}
	}()
	return call()
}
