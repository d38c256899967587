package campaign

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxInput  = 256 << 20 // bytes in one input
	maxRecord = 1 << 20   // bytes in one of a fuzzer's own files, such as fuzzer_stats
	maxDepth  = 64        // folders within folders
)

// A folder is a directory on disk or in an archive.
type folder struct {
	name, path string
	parent     *folder // nil at the top of what has been seen
	depth      int
	archive    *archive // nil on disk

	// Set by list, and sorted by name. Links, hidden files and what
	// operating systems leave behind are only in skipped.
	listed  bool
	files   []file
	folders []*folder
	skipped []Skipped
	hidden  []file
}

// A file is a regular file in a folder.
type file struct {
	name   string
	size   int64
	mtime  int64   // Unix nanoseconds
	member *member // nil on disk
}

// list reads the folder's contents, once.
func (d *folder) list() error {
	if d.listed {
		return nil
	}
	if d.depth > maxDepth {
		return fmt.Errorf("%q: folders are nested more than %d deep; name a folder further down", d.path, maxDepth)
	}
	dir, err := os.Open(d.path)
	if err != nil {
		return pathError(d.path, err)
	}
	defer dir.Close() //nolint:errcheck // only read
	infos, err := dir.Readdir(-1)
	if err != nil {
		return pathError(d.path, err)
	}
	d.files = make([]file, 0, len(infos))
	for _, info := range infos {
		switch name := info.Name(); {
		case info.IsDir():
			d.folders = append(d.folders, d.child(name))
		case info.Mode().IsRegular():
			d.files = append(d.files, file{name: name, size: info.Size(), mtime: info.ModTime().UnixNano()})
		default:
			d.skipped = append(d.skipped, Skipped{d.join(name), irregular(info.Mode())})
		}
	}
	d.tidy()
	return nil
}

// tidy sorts a new listing and sets aside what is never an input.
func (d *folder) tidy() {
	d.listed = true
	slices.SortFunc(d.files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	slices.SortFunc(d.folders, func(a, b *folder) int { return strings.Compare(a.name, b.name) })
	d.files = slices.DeleteFunc(d.files, func(f file) bool {
		reason := clutter(f.name)
		if reason != "" {
			d.skipped = append(d.skipped, Skipped{d.join(f.name), reason})
			d.hidden = append(d.hidden, f)
		}
		return reason != ""
	})
	d.folders = slices.DeleteFunc(d.folders, func(sub *folder) bool {
		reason := clutter(sub.name)
		if reason != "" {
			d.skipped = append(d.skipped, Skipped{sub.path, reason})
		}
		return reason != ""
	})
}

// release frees a listing that can be read again.
func (d *folder) release() {
	if d.archive == nil {
		d.listed, d.files, d.folders, d.skipped, d.hidden = false, nil, nil, nil, nil
	}
}

func (d *folder) child(name string) *folder {
	return &folder{name: name, path: d.join(name), parent: d, depth: d.depth + 1, archive: d.archive}
}

// join is filepath.Join for a clean path and a single element, only faster.
func (d *folder) join(name string) string {
	switch {
	case d.path == ".":
		return name
	case os.IsPathSeparator(d.path[len(d.path)-1]):
		return d.path + name
	}
	return d.path + string(filepath.Separator) + name
}

// up returns the enclosing folder, or nil at the top of an archive.
func (d *folder) up() *folder {
	if d.parent == nil && d.archive == nil {
		d.parent = diskFolder(filepath.Join(d.path, ".."))
	}
	return d.parent
}

// key is equal for two folders that are the same.
func (d *folder) key() string {
	if d.archive != nil {
		return d.path
	}
	path, err := filepath.Abs(d.path)
	if err != nil {
		return d.path
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func diskFolder(path string) *folder {
	d := &folder{name: filepath.Base(path), path: path}
	if abs, err := filepath.Abs(path); err == nil {
		d.name = filepath.Base(abs)
	}
	return d
}

// sub returns the listed folder's subfolder of that name, or nil.
func (d *folder) sub(name string) *folder {
	i, ok := slices.BinarySearchFunc(d.folders, name, func(sub *folder, name string) int { return strings.Compare(sub.name, name) })
	if !ok {
		return nil
	}
	return d.folders[i]
}

func findFile(files []file, name string) (file, bool) {
	i, ok := slices.BinarySearchFunc(files, name, func(f file, name string) int { return strings.Compare(f.name, name) })
	if !ok {
		return file{}, false
	}
	return files[i], true
}

func (d *folder) has(name string) bool {
	_, ok := findFile(d.files, name)
	return ok
}

// walk calls visit for d and the folders below it, each one listed. prefix is
// the folder's slash-separated path from d, with a final slash unless empty.
// If visit returns false, the folder's subfolders are left out.
func (d *folder) walk(prefix string, visit func(d *folder, prefix string) (bool, error)) error {
	if err := d.list(); err != nil {
		return err
	}
	if descend, err := visit(d, prefix); err != nil || !descend {
		return err
	}
	for _, sub := range d.folders {
		if err := sub.walk(prefix+sub.name+"/", visit); err != nil {
			return err
		}
	}
	return nil
}

// entry returns f as a find.
func (d *folder) entry(f file, prefix string) Entry {
	path := d.join(f.name)
	name := path[len(path)-len(f.name):] // shares path's memory
	return Entry{Name: NormalName(prefix + name), File: path, Kind: Find, Size: f.size, member: f.member}
}

// text returns a text file as UTF-8, whatever byte order mark it has.
func (d *folder) text(f file, limit int64) ([]byte, error) {
	data, err := readFile(d.join(f.name), f.member, limit)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// contents is a file that is open for reading.
type contents struct {
	*io.SectionReader
	close func()
}

// openFile opens m, or the file at path if m is nil.
func openFile(path string, m *member) (contents, error) {
	if m != nil {
		return contents{io.NewSectionReader(m.spool, m.offset, m.size), func() {}}, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return contents{}, pathError(path, err)
	}
	closeFile := func() { _ = f.Close() }
	info, err := f.Stat()
	if err != nil {
		closeFile()
		return contents{}, pathError(path, err)
	}
	return contents{io.NewSectionReader(f, 0, info.Size()), closeFile}, nil
}

func readFile(path string, m *member, limit int64) ([]byte, error) {
	c, err := openFile(path, m)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if c.Size() > limit {
		return nil, fmt.Errorf("%q is larger than the limit of %s; move it out of the folder", path, humanize.IBytes(uint64(limit)))
	}
	data := make([]byte, c.Size())
	n, err := c.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) { // a running fuzzer may have trimmed it
		return nil, pathError(path, err)
	}
	return data[:n], nil
}

// head returns up to n bytes from the start of c.
func (c contents) head(n int) []byte {
	buf := make([]byte, n)
	n, _ = c.ReadAt(buf, 0) // a failure shows again when the file is read in full
	return buf[:n]
}

// pathError quotes the path, which other people may have chosen.
func pathError(path string, err error) error {
	if e, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the outermost repeats the path
		err = e.Err
	}
	return fmt.Errorf("%q: %w", path, err)
}

// irregular says why a file of that mode is skipped. Following a link in
// someone else's campaign could put a private file into the archive.
func irregular(mode fs.FileMode) string {
	if mode&fs.ModeSymlink != 0 {
		return "a symbolic link, followed only when named on the command line"
	}
	return "not a regular file"
}

const hiddenFile = "hidden"

// clutter says why nothing of that name is an input, or returns "".
func clutter(name string) string {
	const system = "left by an operating system"
	switch name {
	case ".DS_Store", "__MACOSX", "Icon\r", "Thumbs.db", "thumbs.db", "ehthumbs.db", "desktop.ini", "Desktop.ini",
		"$RECYCLE.BIN", "System Volume Information", "@eaDir", "lost+found":
		return system
	case ".state", ".synced", ".cur_input", "fastresume.bin", "HONGGFUZZ.REPORT.TXT":
		return bookkeeping
	}
	switch {
	case strings.HasPrefix(name, "._"), strings.HasSuffix(name, "Zone.Identifier"):
		return system
	case !strings.HasPrefix(name, "."):
		return ""
	case strings.HasSuffix(name, ".lafl_lock"), strings.HasSuffix(name, ".metadata"):
		return bookkeeping
	}
	return hiddenFile
}

const bookkeeping = "the fuzzer's own records"
