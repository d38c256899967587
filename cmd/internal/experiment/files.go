package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// step calls do with an empty folder of the given name and keeps its result
// there. A step that finished before is not repeated; one cut short starts over.
func step[T any](e *experiment, name string, do func(dir string) (T, error)) (T, error) {
	dir := e.path(name)
	v, err := once(filepath.Join(dir, "result.json"), func() (v T, err error) {
		if err := os.RemoveAll(dir); err != nil {
			return v, err
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return v, err
		}
		e.log.Print(name)
		return do(dir)
	})
	if err != nil {
		return v, fmt.Errorf("%s: %w", name, err)
	}
	return v, nil
}

// once returns the value kept as JSON at path, first computing it if there is
// none. The file appears whole or not at all.
func once[T any](path string, compute func() (T, error)) (T, error) {
	var v T
	data, err := os.ReadFile(path)
	if err == nil {
		if err := json.Unmarshal(data, &v); err != nil {
			return v, fmt.Errorf("%s is damaged (%w); delete it to repeat that work", path, err)
		}
		return v, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return v, err
	}

	if v, err = compute(); err != nil {
		return v, err
	}
	if data, err = json.Marshal(v); err != nil {
		return v, err
	}
	if err := os.WriteFile(path+".new", append(data, '\n'), 0o666); err != nil {
		return v, err
	}
	return v, os.Rename(path+".new", path)
}

func copyFile(dst, src string) error {
	in, err := os.Open(src)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	out, err := os.Create(dst)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// countInputs counts the seeds in dir as mcmdb does: equal files are one input,
// and empty or hidden files none.
func countInputs(dir string) (int, error) {
	inputs := make(map[[sha256.Size]byte]bool)
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.HasPrefix(d.Name(), ".") {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		if len(data) > 0 {
			inputs[sha256.Sum256(data)] = true
		}
		return err
	})
	return len(inputs), err
}
