package campaign

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// An archive's members go into one temporary file, and their names stay in
// memory, so that no name ever reaches the file system.

// Limits on an archive, together with the archives inside it.
const (
	maxNesting   = 3
	maxMembers   = 2_000_000
	maxNameBytes = 512 << 20 // all members' paths together

	// It may unpack to maxRatio times its size, within these bounds.
	maxRatio    = 1000
	minUnpacked = 1 << 30
	maxUnpacked = 64 << 30
)

// A limitError says which limit an archive exceeds.
type limitError string

func (e limitError) Error() string { return string(e) }

func isLimit(err error) bool {
	_, ok := errors.AsType[limitError](err)
	return ok
}

// A budget tracks an archive against its limits.
type budget struct {
	maxBytes           int64
	bytes              int64
	members, nameBytes int
}

// afford fails if n more bytes would be too many.
func (b *budget) afford(n int64) error {
	if n < 0 || n > b.maxBytes-b.bytes {
		return limitError("it unpacks to more than " + humanize.IBytes(uint64(b.maxBytes)))
	}
	return nil
}

func (b *budget) spend(n int64) error {
	err := b.afford(n)
	if err == nil {
		b.bytes += n
	}
	return err
}

// admit counts a file or folder.
func (b *budget) admit(path string) error {
	b.members++
	b.nameBytes += len(path)
	switch {
	case b.members > maxMembers:
		return limitError("it holds more than " + humanize.Comma(maxMembers) + " files and folders")
	case b.nameBytes > maxNameBytes:
		return limitError("its file names take more than " + humanize.IBytes(maxNameBytes))
	}
	return nil
}

// A member is where a file from an archive lies in the spool.
type member struct {
	spool        *os.File
	offset, size int64
}

// A spool is the temporary file. The zero value creates it on first use.
type spool struct {
	file     *os.File
	buffer   *bufio.Writer
	size     int64
	unlinked bool
}

var errSpool = errors.New("cannot unpack it to a temporary file")

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errSpool, err)
}

// add appends all of r. It can be read after the next flush.
func (s *spool) add(r io.Reader) (*member, error) {
	if s.file == nil {
		f, err := os.CreateTemp("", "mcmdb-unpacked-")
		if err != nil {
			return nil, spoolError(err)
		}
		// Where an open file can be removed, not even a kill leaves it behind.
		s.file, s.unlinked = f, os.Remove(f.Name()) == nil
		s.buffer = bufio.NewWriterSize(spoolWriter{f}, 1<<18)
	}
	n, err := s.buffer.ReadFrom(r)
	m := &member{s.file, s.size, n}
	s.size += n
	return m, err
}

func (s *spool) flush() error {
	if s.file == nil {
		return nil
	}
	return s.buffer.Flush()
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if !s.unlinked {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	*s = spool{}
	return err
}

// A spoolWriter tells a full disk from a damaged archive.
type spoolWriter struct{ file *os.File }

func (w spoolWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, spoolError(err)
}

// An archive is the tree of folders in a tar or zip file.
type archive struct {
	root    *folder
	nesting int // 1 for a file on disk
	budget  *budget
	spool   *spool

	// Until finish.
	folders map[place]*folder
	files   map[place]int // index in the folder's files
}

// A place is a name within a folder.
type place struct {
	parent *folder
	name   string
}

// newArchive starts the tree of an archive of that size, inside outer if not nil.
func newArchive(name, path string, size int64, outer *archive, s *spool) *archive {
	a := &archive{nesting: 1, spool: s, folders: map[place]*folder{}, files: map[place]int{}}
	if outer != nil {
		a.nesting, a.budget = outer.nesting+1, outer.budget
	} else {
		a.budget = &budget{maxBytes: max(minUnpacked, min(size, maxUnpacked/maxRatio)*maxRatio)}
	}
	a.root = &folder{name: name, path: path, archive: a}
	return a
}

// locate returns the place of a member, making its folders. The parent is nil
// for the root itself, and for a name that leads outside it.
func (a *archive) locate(name string) (place, error) {
	if err := a.budget.admit(name); err != nil {
		return place{}, err
	}
	if strings.Count(name, "/") > maxDepth {
		return place{}, limitError(fmt.Sprintf("its folders are nested more than %d deep", maxDepth))
	}
	if slices.Contains(strings.Split(name, "/"), "..") {
		a.root.skipped = append(a.root.skipped, Skipped{a.root.join(name), "its name leads out of the archive"})
		return place{}, nil
	}
	clean := path.Clean("/" + name)[1:]
	if clean == "" {
		return place{}, nil
	}
	parts := strings.Split(clean, "/")
	d := a.root
	for _, part := range parts[:len(parts)-1] {
		var err error
		if d, err = a.folder(place{d, part}); err != nil {
			return place{}, err
		}
	}
	return place{d, strings.Clone(parts[len(parts)-1])}, nil
}

func (a *archive) folder(at place) (*folder, error) {
	if d := a.folders[at]; d != nil {
		return d, nil
	}
	d := at.parent.child(at.name)
	a.folders[at] = d
	at.parent.folders = append(at.parent.folders, d)
	return d, a.budget.admit(d.path)
}

// add enters a member. body is read only if it is a regular file.
func (a *archive) add(name string, info fs.FileInfo, body io.Reader) error {
	at, err := a.locate(name)
	switch {
	case err != nil || at.parent == nil:
		return err
	case info.IsDir():
		_, err := a.folder(at)
		return err
	case !info.Mode().IsRegular():
		at.parent.skipped = append(at.parent.skipped, Skipped{at.parent.join(at.name), irregular(info.Mode())})
		return nil
	}
	if err := a.budget.afford(info.Size()); err != nil {
		return err
	}
	m, err := a.spool.add(body)
	if err != nil {
		return err
	}
	a.put(at, file{size: m.size, mtime: info.ModTime().UnixNano(), member: m})
	return nil
}

// addLink enters a second name for an earlier member.
func (a *archive) addLink(name, target string) error {
	at, err := a.locate(name)
	if err != nil || at.parent == nil {
		return err
	}
	from, err := a.locate(target)
	if err != nil {
		return err
	}
	i, ok := a.files[from]
	if !ok {
		at.parent.skipped = append(at.parent.skipped, Skipped{at.parent.join(at.name), "a link to a file that is not in the archive"})
		return nil
	}
	f := from.parent.files[i]
	a.put(at, f)
	return a.budget.spend(f.size)
}

// put enters a file. As in tar, a later one replaces an earlier of its name.
func (a *archive) put(at place, f file) {
	f.name = at.name
	if i, ok := a.files[at]; ok {
		at.parent.files[i] = f
		return
	}
	a.files[at] = len(at.parent.files)
	at.parent.files = append(at.parent.files, f)
}

// finish makes the tree ready for use, unless reading it failed with err.
func (a *archive) finish(err error) error {
	if err != nil {
		return err
	}
	a.root.tidy()
	for _, d := range a.folders {
		d.tidy()
	}
	a.folders, a.files = nil, nil
	return a.spool.flush()
}
