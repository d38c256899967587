package corpus

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
)

// staging is the subfolder that holds new seeds until all are written and the
// old ones can go.
const staging = ".mcmdb-partial"

// A Seed is an input to write.
type Seed struct {
	ID index.ID
	// Source is the name it had, which may be a path and may be hostile.
	Source string
}

// A Supply calls put once with the position and the bytes of each seed, in any
// order, and stops at put's first error.
type Supply func(put func(i int, data []byte) error) error

// Write makes the folder hold the seeds, which are distinct and best first, and
// returns their files' names. If a seed cannot be read or written, the files in
// the folder stay as they were.
func (f *Folder) Write(ctx context.Context, seeds []Seed, naming Naming, supply Supply) (names []string, err error) {
	if err := makeFolder(f.path); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(f.path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err = errors.Join(err, root.RemoveAll(staging), root.Close()); err != nil {
			err = fmt.Errorf("write seeds to %s: %w", text.Shell(f.path), err)
		}
	}()
	dir := ""
	if len(f.obsolete) > 0 {
		dir = staging
		if err := errors.Join(root.RemoveAll(dir), root.Mkdir(dir, 0o777)); err != nil {
			return nil, err
		}
	}

	names, namer := make([]string, len(seeds)), newNamer(naming, len(seeds))
	for _, name := range f.reserved {
		namer.take(name)
	}
	for i, seed := range seeds {
		// Of two seeds that want one name, the better gets it.
		if names[i] = f.staying[seed.ID]; names[i] == "" && naming != SHA1 {
			names[i] = namer.name(i, seed, nil)
		}
	}
	var written []string
	err = supply(func(i int, data []byte) error {
		if f.staying[seeds[i].ID] != "" {
			return nil
		}
		if index.Sum(data) != seeds[i].ID {
			return fmt.Errorf("%s has changed since it was read; try again", text.Shell(seeds[i].Source))
		}
		if naming == SHA1 {
			names[i] = namer.name(i, seeds[i], data)
		}
		if err := create(root, filepath.Join(dir, names[i]), data); err != nil {
			return err
		}
		written = append(written, names[i])
		return ctx.Err()
	})
	if err != nil {
		for _, name := range written {
			_ = root.Remove(filepath.Join(dir, name)) // the first error says more
		}
		return nil, err
	}
	if dir == staging {
		err = f.swap(root, written)
	}
	return names, err
}

// swap puts the staged files in the place of the obsolete ones.
func (f *Folder) swap(root *os.Root, staged []string) error {
	for _, name := range f.obsolete {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range staged {
		if err := root.Rename(filepath.Join(staging, name), name); err != nil {
			return err
		}
	}
	return nil
}

// makeFolder is like os.MkdirAll, but also makes what a dangling link points to.
func makeFolder(path string) error {
	for len(path) > 1 && os.IsPathSeparator(path[len(path)-1]) {
		path = path[:len(path)-1]
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(path); err == nil {
			if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
				target = dir + target
			}
			return makeFolder(target)
		}
	}
	return os.MkdirAll(path, 0o777)
}

// create writes a new file, and leaves none behind if it fails.
func create(root *os.Root, name string, data []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}
