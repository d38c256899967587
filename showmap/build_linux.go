package showmap

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A mark is a string whose presence in a file tells how it was built.
type mark string

const (
	markPersistent mark = "##SIG_AFL_PERSISTENT##\x00"
	markDeferred   mark = "##SIG_AFL_DEFER_FORKSRV##\x00"
	markAFL        mark = "__afl_area_ptr"
	markForkserver mark = "__AFL_SHM_ID"
	markDumpsSize  mark = "AFL_DUMP_MAP_SIZE"
	markDriver     mark = "AFL_DRIVER_CLOSE_FD_MASK" // AFL++'s main for libFuzzer harnesses
	markLibFuzzer  mark = "merge_control_file"
	markSetCover   mark = "set_cover_merge"
	markGuards     mark = "__sancov_guards"
	markCounters   mark = "__sancov_cntrs"
	markASan       mark = "__asan_init"
	markMSan       mark = "__msan_init"
	markLSan       mark = "__lsan_init"
	markTSan       mark = "__tsan_init"
)

var (
	coverageMarks  = []mark{markAFL, markForkserver, markGuards, markCounters}
	sanitizerMarks = []mark{markASan, markMSan, markLSan, markTSan}
	allMarks       = slices.Concat(coverageMarks, sanitizerMarks,
		[]mark{markPersistent, markDeferred, markDumpsSize, markDriver, markLibFuzzer, markSetCover})
)

// An image is an executable or a library, as it was when read.
type image struct {
	path  string
	info  fs.FileInfo
	hash  [32]byte
	marks map[mark]bool
}

func (m *image) has(anyOf ...mark) bool {
	return slices.ContainsFunc(anyOf, func(k mark) bool { return m.marks[k] })
}

func readImage(path string) (*image, error) {
	hash := sha256.New()
	m, err := scanImage(path, allMarks, hash)
	if err != nil {
		return nil, err
	}
	hash.Sum(m.hash[:0])
	return m, nil
}

// scanImage looks for marks in a file, and copies it to w on the way.
func scanImage(path string, marks []mark, w io.Writer) (*image, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer release(f)
	m := &image{path: path, marks: make(map[mark]bool)}
	if m.info, err = f.Stat(); err != nil {
		return nil, err
	}
	const overlap = 64 // longer than any mark
	buf := make([]byte, overlap+128<<10)
	for r := io.TeeReader(f, w); ; {
		n, err := r.Read(buf[overlap:])
		for _, k := range marks {
			m.marks[k] = m.marks[k] || bytes.Contains(buf[:overlap+n], []byte(k))
		}
		if errors.Is(err, io.EOF) {
			return m, nil
		} else if err != nil {
			return nil, err
		}
		copy(buf, buf[n:n+overlap])
	}
}

// executableOf returns the image that process pid runs. It differs from the
// launcher's when that is a wrapper.
func (t *target) executableOf(pid int) (*image, error) {
	link := fmt.Sprintf("/proc/%d/exe", pid)
	if info, err := os.Stat(link); err == nil && os.SameFile(info, t.launcher.info) {
		return t.launcher, nil
	}
	path, err := os.Readlink(link)
	if err != nil {
		return nil, err
	}
	return readImage(path)
}

// identify describes the build that process pid runs, and remembers its files.
// modes names whatever else changes the meaning of an edge.
func (t *target) identify(pid int, executable *image, engine, delivery string, modes ...string) (Build, error) {
	libraries, err := instrumentedLibraries(pid, executable)
	if err != nil {
		return Build{}, fmt.Errorf("identifying the libraries of %q: %w", t.name, err)
	}
	build := Build{Engine: engine, Delivery: delivery}
	t.images = []*image{executable}
	if t.launcher != executable {
		t.images = append(t.images, t.launcher)
	}
	for _, library := range libraries {
		t.images = append(t.images, library)
		build.Libraries = append(build.Libraries, filepath.Base(library.path))
	}
	slices.Sort(build.Libraries)

	// Archives store the ID, so what goes into it must not change.
	hash := sha256.New()
	field := func(kind, value string) { fmt.Fprintf(hash, "%s %d %s\n", kind, len(value), value) }
	field("engine", engine)
	field("delivery", delivery)
	field("extension", filepath.Ext(t.inputFile))
	for _, mode := range modes {
		field("mode", mode)
	}
	for _, m := range t.images {
		field("image", string(m.hash[:]))
	}
	for _, arg := range t.args {
		if i := indexOfFile(t.images, arg); i >= 0 {
			field("image argument", string(t.images[i].hash[:]))
		} else {
			field("argument", arg)
		}
	}
	hash.Sum(build.ID[:0])
	return build, nil
}

// indexOfFile returns the index of the image that path names, or -1.
func indexOfFile(images []*image, path string) int {
	info, err := os.Stat(path)
	if err != nil {
		return -1
	}
	return slices.IndexFunc(images, func(m *image) bool { return os.SameFile(info, m.info) })
}

// instrumentedLibraries returns those that process pid has mapped: first the
// preloaded ones in their order, which decides their edge ids, then the rest
// by hash.
func instrumentedLibraries(pid int, executable *image) ([]*image, error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil, err
	}
	var libraries []*image
	for _, path := range mappedCode(string(maps)) {
		if indexOfFile([]*image{executable}, path) == 0 {
			continue
		}
		m, err := scanImage(path, coverageMarks, io.Discard)
		if err != nil {
			return nil, err
		}
		if m.has(coverageMarks...) {
			if m, err = readImage(path); err != nil {
				return nil, err
			}
			libraries = append(libraries, m)
		}
	}

	preloaded := strings.FieldsFunc(preload(), func(r rune) bool { return r == ':' || r == ' ' })
	rank := func(m *image) uint { // -1, for not preloaded, wraps to the end
		return uint(slices.IndexFunc(preloaded, func(entry string) bool {
			// The loader searches for a bare name, which may be a link to a
			// file with a longer version.
			return indexOfFile([]*image{m}, entry) == 0 || strings.HasPrefix(filepath.Base(m.path), entry)
		}))
	}
	slices.SortFunc(libraries, func(a, b *image) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), bytes.Compare(a.hash[:], b.hash[:]))
	})
	return libraries, nil
}

// mappedCode lists the files with executable pages in the text of /proc/PID/maps.
func mappedCode(maps string) (paths []string) {
	for line := range strings.Lines(maps) {
		head, path, isFile := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		fields := strings.Fields(head)
		if !isFile || len(fields) != 5 || !strings.Contains(fields[1], "x") {
			continue
		}
		// Code generated at run time lies in files that have no name on disk.
		if strings.HasPrefix(path, "memfd:") || strings.HasPrefix(path, "dev/zero") || strings.HasPrefix(path, "SYSV") {
			continue
		}
		paths = append(paths, "/"+strings.ReplaceAll(path, `\012`, "\n"))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// checkUnchanged fails if a process started now would run another build.
func (t *target) checkUnchanged() error {
	for _, m := range t.images {
		now, err := os.Stat(m.path)
		if err != nil || !os.SameFile(now, m.info) || now.Size() != m.info.Size() || !now.ModTime().Equal(m.info.ModTime()) {
			return fmt.Errorf("%q changed while it was being measured; start again once it is built", m.path)
		}
	}
	return nil
}
