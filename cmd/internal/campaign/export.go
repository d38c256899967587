package campaign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// exportFolders are where each kind of entry goes. Given a folder with a queue
// in it, afl-fuzz reads only that.
var exportFolders = [...]string{Initial: "queue", Find: "queue", Crash: "crashes", Hang: "hangs"}

// Export writes c's entries under dir, which it creates if need be. read
// returns the bytes of c.Entries[i], and is called for each in turn.
//
// Crashes go in crashes/ and hangs in hangs/. Names are made safe and distinct,
// even where case is ignored, and no existing file is replaced.
//
// With manifest, dir must be empty. The other entries go in queue/, and a file
// beside it lets [Open] restore c exactly. Without, they go in dir itself.
func Export(ctx context.Context, dir string, c *Campaign, manifest bool, read func(i int) ([]byte, error)) (err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return pathError(dir, err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return pathError(dir, err)
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	w := &exporter{root: root, taken: map[string]int{}}
	if manifest {
		if err := w.startManifest(c); err != nil {
			return err
		}
	}
	for i, e := range c.Entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		data, err := read(i)
		if err != nil {
			return err
		}
		if err := w.write(e, data); err != nil {
			return err
		}
	}
	if manifest {
		return w.finishManifest()
	}
	return nil
}

type exporter struct {
	root     *os.Root
	manifest *manifest      // nil if none is wanted
	taken    map[string]int // how often each exportKey has been asked for
}

// exportKey is equal for names that some file system takes for the same.
func exportKey(name string) string {
	if isPlainASCII(name) {
		return strings.ToLower(name)
	}
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
}

// startManifest writes an empty manifest, so that an export that is cut short
// cannot pass for a smaller campaign.
func (w *exporter) startManifest(c *Campaign) error {
	d := diskFolder(filepath.Clean(w.root.Name()))
	if err := d.list(); err != nil {
		return err
	}
	if len(d.files)+len(d.folders) > 0 {
		return fmt.Errorf("%q is not empty; export to a new folder", d.path)
	}
	w.manifest = newManifest(c)
	if err := w.create(manifestName, nil); err != nil {
		return err
	}
	return w.mkdir(exportFolders[Find])
}

func (w *exporter) finishManifest() error {
	data, err := json.MarshalIndent(w.manifest, "", "\t")
	if err != nil {
		return err
	}
	return w.fail(manifestName, w.root.WriteFile(manifestName, append(data, '\n'), 0o666))
}

// write saves an entry under the first free name like its own.
func (w *exporter) write(e Entry, data []byte) error {
	if int(e.Kind) >= len(exportFolders) {
		return fmt.Errorf("entry %q is of unknown kind %d", e.Name, e.Kind)
	}
	dir := exportFolders[e.Kind]
	if w.manifest == nil && e.Kind <= Find {
		dir = "."
	}
	if err := w.mkdir(dir); err != nil {
		return err
	}
	name := SafeName(e.Name[strings.LastIndexByte(e.Name, '/')+1:])
	if key := exportKey(name); key == manifestName || key == exportFolders[Crash] || key == exportFolders[Hang] {
		name = "_" + name
	}
	ext := rawExtension(name)
	wanted := path.Join(dir, name)
	for key := exportKey(wanted); ; {
		file := wanted
		if w.taken[key]++; w.taken[key] > 1 {
			// SafeName never writes a tilde, so no other entry wants this name.
			file = fmt.Sprintf("%s~%d%s", strings.TrimSuffix(wanted, ext), w.taken[key], ext)
		}
		err := w.create(file, data)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err == nil && w.manifest != nil {
			w.manifest.add(e, file, data)
		}
		return err
	}
}

func (w *exporter) mkdir(dir string) error {
	if w.taken[dir+"/"]++; w.taken[dir+"/"] > 1 {
		return nil
	}
	return w.fail(dir, w.root.MkdirAll(dir, 0o777))
}

// create writes a new file, and leaves none behind if it fails.
func (w *exporter) create(name string, data []byte) error {
	f, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return w.fail(name, err)
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, w.root.Remove(name))
	}
	return nil
}

func (w *exporter) fail(name string, err error) error {
	if err == nil {
		return nil
	}
	return pathError(filepath.Join(w.root.Name(), name), err)
}
