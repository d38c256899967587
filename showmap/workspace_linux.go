package showmap

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A workspace is a Program's temporary folder and its process groups. Nothing
// in this process can clean them up after a SIGKILL, so a janitor does: a shell
// that waits for the end of a pipe from us.
type workspace struct {
	dir       string
	inputFile string // the user's choice of path, or empty
	displaced string // where the file that was at that path waits

	mu      sync.Mutex
	groups  []int
	janitor *exec.Cmd // nil on a system without a shell
	orders  io.WriteCloser
}

// janitorScript reads the current process groups, a line at each change. The
// second rm catches what a dying process wrote during the first.
const janitorScript = `
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
if [ -n "$2" ]; then rm -f -- "$2"; mv -- "$3" "$2"; fi
rm -rf -- "$1" || { sleep 1; chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }
`

func newWorkspace(inputFile string) (*workspace, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	// The name has a fixed length because a path's length can show in hit counts.
	name := "mcmdb-" + rand.Text()[:12]
	w := &workspace{dir: filepath.Join(parent, name)}
	if err := os.Mkdir(w.dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	if inputFile != "" {
		if err := w.claim(inputFile, filepath.Join(filepath.Dir(inputFile), "."+name)); err != nil {
			return nil, errors.Join(err, w.remove())
		}
	}

	janitor := exec.Command("/bin/sh", "-c", janitorScript, "mcmdb-janitor", w.dir, w.inputFile, w.displaced)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of signals to our group
	if w.orders, err = janitor.StdinPipe(); err == nil {
		err = janitor.Start()
	}
	if err == nil {
		w.janitor = janitor
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, w.remove())
	}
	return w, nil
}

// claim frees the path of the input file by moving what is there to displaced.
func (w *workspace) claim(path, displaced string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("the input file %q is not a regular file", path)
	}
	if err := os.Rename(path, displaced); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	w.inputFile, w.displaced = path, displaced
	return nil
}

// folder returns the path of worker i's own folder. All have the same length.
func (w *workspace) folder(i int) string {
	return filepath.Join(w.dir, fmt.Sprintf("%04d", i))
}

func (w *workspace) watch(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups = append(w.groups, group)
	w.tellJanitor()
}

func (w *workspace) forget(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups = slices.DeleteFunc(w.groups, func(g int) bool { return g == group })
	w.tellJanitor()
}

func (w *workspace) tellJanitor() {
	if w.janitor != nil {
		// Measuring can go on if someone has killed the janitor.
		fmt.Fprintln(w.orders, strings.Trim(fmt.Sprint(w.groups), "[]"))
	}
}

// remove deletes the folder and restores the input file's path. The processes
// must have been stopped.
func (w *workspace) remove() error {
	err := removeAll(w.dir)
	if w.janitor != nil {
		// It goes before the input file returns, or it might delete that.
		_ = w.janitor.Process.Kill()
		_ = w.janitor.Wait()
	}
	if w.inputFile != "" {
		for _, step := range []error{os.Remove(w.inputFile), os.Rename(w.displaced, w.inputFile)} {
			if !errors.Is(step, fs.ErrNotExist) {
				err = errors.Join(err, step)
			}
		}
	}
	return err
}

// removeAll is [os.RemoveAll] for a tree in which a program may have left
// read-only folders.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
