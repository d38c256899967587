package main

import (
	"errors"
	"io"
	"os"
)

func emptyFolder(path string) error {
	return errors.Join(os.RemoveAll(path), os.MkdirAll(path, 0o777))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// keep has create make path under another name, unless an earlier run has made
// it, so that an interrupted run leaves nothing to be taken for complete.
func keep(path string, create func(partial string) error) error {
	if exists(path) {
		return nil
	}
	partial := path + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := create(partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// copyFile syncs the copy, or else the next commit to it would pay for that.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Sync(), copied.Close())
}

func fileSize(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
