package store

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// createFile makes an empty archive at path unless one has appeared there. The
// file is complete before it gets its name, so a kill leaves no half archive.
func createFile(path string) error {
	path = followLinks(path)
	temp := path + ".new-" + rand.Text()[:8]
	defer func() { _ = os.Remove(temp) }()
	if err := initFile(temp, 0o666); err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			return cause.Err // the temporary name would only confuse
		}
		return err
	}
	err := os.Link(temp, path)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		// Some file systems have no hard links.
		if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			err = os.Rename(temp, path)
		}
		if err != nil {
			return err
		}
	}
	syncDir(path)
	return nil
}

// initFile writes an empty archive to a new file.
func initFile(path string, mode fs.FileMode) error {
	db, err := bbolt.Open(path, mode, &bbolt.Options{PageSize: pageSize})
	if err != nil {
		return err
	}
	db.AllocSize = pageSize
	err = db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket(bucketName)
		if err != nil {
			return err
		}
		var version encoder
		version.uint(Format)
		format, catalog := key{kind: kindFormat}, key{kind: kindCatalog}
		return errors.Join(
			bucket.Put(format.bytes(), seal(format, 0, version)),
			bucket.Put(catalog.bytes(), seal(catalog, 0, newCatalog().encode())),
		)
	})
	return errors.Join(err, db.Close())
}

// followLinks returns the file that path leads to, which need not exist yet.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			dir, _ := filepath.Split(path)
			next = dir + next // not cleaned: dir may itself be a link
		}
		path = next
	}
	return path
}

// syncDir makes a new name durable, on systems that can sync a folder.
func syncDir(path string) {
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
