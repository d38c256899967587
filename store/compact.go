package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
)

// CompactOptions says what [Archive.Compact] drops besides free space and the
// inputs that no campaign has.
type CompactOptions struct {
	// KeepBuilds, unless zero, drops all but that many of each target's newest
	// builds. Their traces go; inputs never do.
	KeepBuilds int
}

// Compact rewrites the archive into a new file beside it and swaps that in
// atomically. It holds the write lock throughout.
func (a *Archive) Compact(ctx context.Context, o CompactOptions) error {
	return a.transact(ctx, true, func(f *file, s *Snapshot) error { return compact(ctx, f, s, followLinks(a.path), o) })
}

func compact(ctx context.Context, f *file, s *Snapshot, path string, o CompactOptions) error {
	info, err := f.os.Stat()
	if err != nil {
		return err
	}

	// The lock makes this name ours, so a killed run's leftover can go.
	temp := path + ".compacting"
	if err := os.Remove(temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = errors.Join(initFile(temp, info.Mode().Perm()), os.Chmod(temp, info.Mode().Perm()))
	if err == nil {
		err = s.compactInto(ctx, &Archive{path: temp}, o)
	}
	if err == nil {
		if err = os.Rename(temp, path); err != nil {
			f.close() // Windows cannot replace a file that is open
			err = os.Rename(temp, path)
		}
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	syncDir(path)
	return nil
}

func (s *Snapshot) compactInto(ctx context.Context, to *Archive, o CompactOptions) error {
	for _, t := range s.catalog.targets {
		if o.KeepBuilds > 0 {
			t.builds = t.builds[max(len(t.builds)-o.KeepBuilds, 0):]
		}
	}
	return newTransfer(s, to).run(ctx)
}
