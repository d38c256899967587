// Package corpus writes seeds to a folder that a fuzzer can start from.
//
// [Open] checks the folder before any work is spent on choosing seeds, and
// [Folder.Write] fills it. It gets the seeds and nothing else, since a fuzzer
// would eat anything more.
package corpus

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
)

// Errors from this package wrap these where they apply.
var (
	ErrNotEmpty      = errors.New("is not empty")
	ErrIrreplaceable = errors.New("cannot be replaced")
)

// A Folder is where a corpus will go. It need not exist yet.
type Folder struct {
	path     string
	obsolete []string            // the files that Write deletes
	staying  map[index.ID]string // the seeds that are there already
	reserved []string            // all of their files, since a seed may have two
}

// Open returns the folder at path, which must be empty or absent. It changes
// nothing.
func Open(path string) (*Folder, error) {
	files, err := list(path)
	if len(files) > 0 {
		return nil, fmt.Errorf("%s %w", text.Shell(path), ErrNotEmpty)
	}
	return &Folder{path: path}, err
}

// A Kept is a file that the corpus is certain to include.
type Kept struct {
	ID   index.ID
	Path string
}

// Replace is like [Open] for a folder that may hold an earlier corpus, which
// Write will delete. It refuses a folder with anything in it that would be lost.
// Nothing is if each file is a copy of a kept one, or held reports that its bytes
// are safe elsewhere. A kept file that is itself in the folder stays as it is.
func Replace(ctx context.Context, path string, kept []Kept, held func([]index.ID) ([]bool, error)) (*Folder, error) {
	files, err := list(path)
	if err != nil {
		return nil, err
	}
	keptPaths := make(map[index.ID][]string)
	for _, k := range kept {
		keptPaths[k.ID] = append(keptPaths[k.ID], k.Path)
	}
	var (
		f       = &Folder{path: path, staying: make(map[index.ID]string)}
		ids     []index.ID // of f.obsolete
		foreign []string
	)
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		name := file.Name()
		info, err := os.Stat(f.join(name))
		if err != nil || !info.Mode().IsRegular() {
			foreign = append(foreign, name)
			continue
		}
		id, err := hashFile(f.join(name))
		switch {
		case err != nil:
			return nil, err
		case slices.ContainsFunc(keptPaths[id], func(path string) bool { return isFile(path, info) }):
			f.staying[id], f.reserved = name, append(f.reserved, name)
		case file.Type().IsRegular():
			f.obsolete, ids = append(f.obsolete, name), append(ids, id)
		default:
			foreign = append(foreign, name)
		}
	}
	safe, err := held(ids)
	if err != nil {
		return nil, err
	}
	for i, name := range f.obsolete {
		if !safe[i] && keptPaths[ids[i]] == nil {
			foreign = append(foreign, name)
		}
	}
	if len(foreign) > 0 {
		what := text.Shell(slices.Min(foreign))
		if len(foreign) > 1 {
			what += " and " + text.Number(len(foreign)-1) + " more"
		}
		return nil, fmt.Errorf("%s %w: %s would be lost", text.Shell(path), ErrIrreplaceable, what)
	}
	return f, nil
}

// list returns what is in a folder, except what a killed Write left there.
func list(path string) ([]fs.DirEntry, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a folder", text.Shell(path))
	}
	files, err := os.ReadDir(path)
	return slices.DeleteFunc(files, func(file fs.DirEntry) bool { return file.Name() == staging && file.IsDir() }), err
}

// join does not clean the path, because "link/.." is not ".".
func (f *Folder) join(name string) string { return f.path + string(filepath.Separator) + name }

func isFile(path string, info fs.FileInfo) bool {
	other, err := os.Stat(path)
	return err == nil && os.SameFile(info, other)
}

func hashFile(path string) (id index.ID, err error) {
	file, err := os.Open(path)
	if err != nil {
		return id, err
	}
	h := sha256.New()
	_, err = io.Copy(h, file)
	return index.ID(h.Sum(nil)), errors.Join(err, file.Close())
}
