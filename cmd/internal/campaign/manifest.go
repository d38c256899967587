package campaign

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

const (
	// manifestName is not hidden, because CI uploads leave hidden files out.
	manifestName   = "mcmdb-export.json"
	manifestFormat = 1
	maxManifest    = 1 << 30
)

// A manifest holds all that the names of an exported campaign's files cannot.
type manifest struct {
	Format     int             `json:"format"`
	Name       text            `json:"name"`
	Layout     text            `json:"layout"`
	Described  bool            `json:"described,omitzero"`
	Collection bool            `json:"collection,omitzero"`
	Start      time.Time       `json:"start,omitzero"`
	Timeout    time.Duration   `json:"timeout_ns,omitzero"`
	Command    []text          `json:"command,omitempty"`
	InputFile  text            `json:"input_file,omitzero"`
	Mode       text            `json:"mode,omitzero"`
	Entries    []manifestEntry `json:"entries"`
}

type manifestEntry struct {
	File     string        `json:"file"` // slash-separated, from the manifest's folder
	Size     int64         `json:"size"`
	SHA256   string        `json:"sha256"`
	Kind     string        `json:"kind"`
	Name     text          `json:"name"`
	Instance text          `json:"instance,omitzero"`
	QueueID  uint32        `json:"queue_id,omitzero"`
	Time     time.Duration `json:"time_ns,omitzero"`
	Mark     uint64        `json:"mark,omitzero,string"` // too large for many readers of JSON numbers
	Peer     text          `json:"peer,omitzero"`
	PeerID   uint32        `json:"peer_id,omitzero"`
}

// UnmarshalJSON stops at the first entry that is too short to be one, so that
// a list of millions of "{}" cannot fill memory.
func (e *manifestEntry) UnmarshalJSON(data []byte) error {
	if len(data) < 2*sha256.Size {
		return fmt.Errorf("%q is not an entry", data)
	}
	type fields manifestEntry // without this method
	return decodeStrictly(data, (*fields)(e))
}

func decodeStrictly[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// text is a string written with Go's escapes, since JSON holds only Unicode
// and a file name may hold any byte.
type text string

func (t text) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(t))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (t *text) UnmarshalText(escaped []byte) error {
	s, err := strconv.Unquote(`"` + string(escaped) + `"`)
	if err != nil {
		return fmt.Errorf("%q is not escaped properly", escaped)
	}
	*t = text(s)
	return nil
}

func newManifest(c *Campaign) *manifest {
	m := &manifest{
		Format: manifestFormat, Name: text(c.Name), Layout: text(c.Layout), Described: c.Described, Collection: c.Collection,
		Start: c.Start.UTC(), Timeout: c.Timeout, InputFile: text(c.InputFile), Mode: text(c.Mode),
	}
	for _, arg := range c.Command {
		m.Command = append(m.Command, text(arg))
	}
	return m
}

// add records that e was written to file.
func (m *manifest) add(e Entry, file string, data []byte) {
	sum := sha256.Sum256(data)
	m.Entries = append(m.Entries, manifestEntry{
		File: file, Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:]), Kind: e.Kind.String(),
		Name: text(e.Name), Instance: text(e.Instance), QueueID: e.QueueID, Time: e.Time, Mark: e.Mark,
		Peer: text(e.Peer), PeerID: e.PeerID,
	})
}

// parseManifest returns the campaign in a manifest. Its entries' File fields
// are as the manifest has them: keys to look up, never paths to open.
func parseManifest(data []byte) (*Campaign, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the export did not finish")
	}
	var version struct{ Format int }
	if err := json.Unmarshal(data, &version); err != nil {
		return nil, err
	}
	if version.Format != manifestFormat {
		return nil, fmt.Errorf("its format is %d, and this mcmdb reads %d", version.Format, manifestFormat)
	}
	var m manifest
	if err := decodeStrictly(data, &m); err != nil {
		return nil, err
	}
	c := &Campaign{
		Name: string(m.Name), Layout: string(m.Layout), Described: m.Described, Collection: m.Collection,
		Start: m.Start.UTC(), Timeout: m.Timeout, InputFile: string(m.InputFile), Mode: string(m.Mode),
	}
	for _, arg := range m.Command {
		c.Command = append(c.Command, string(arg))
	}
	for _, e := range m.Entries {
		kind := slices.Index(kindNames[:], e.Kind)
		sum, err := hex.DecodeString(e.SHA256)
		if kind < 0 || err != nil || len(sum) != sha256.Size {
			return nil, fmt.Errorf("the entry for %q lacks a valid kind or sha256", e.File)
		}
		c.Entries = append(c.Entries, Entry{
			File: e.File, Size: e.Size, sum: (*[sha256.Size]byte)(sum), Kind: Kind(kind),
			Name: string(e.Name), Instance: string(e.Instance), QueueID: e.QueueID, Time: e.Time, Mark: e.Mark,
			Peer: string(e.Peer), PeerID: e.PeerID,
		})
	}
	return c, nil
}

const exportAdvice = "export again, or delete " + manifestName + " to read the folder as it now is"

// changedExport reports a file that does not match the manifest.
func changedExport(path, how string) error {
	return fmt.Errorf("%q %s the export; %s", path, how, exportAdvice)
}

// readExport restores the campaign in a listed folder with a manifest. The
// files must be exactly those that were exported.
func readExport(root *folder) (*Campaign, error) {
	f, _ := findFile(root.files, manifestName)
	data, err := root.text(f, maxManifest)
	if err != nil {
		return nil, err
	}
	c, err := parseManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%q cannot be read: %w; %s", root.join(manifestName), err, exportAdvice)
	}
	c.Path = root.path

	missing := make(map[string]*Entry, len(c.Entries))
	for i, e := range c.Entries {
		name := exportKey(e.File)
		if missing[name] != nil {
			return nil, fmt.Errorf("%q lists %q twice; %s", root.join(manifestName), e.File, exportAdvice)
		}
		missing[name] = &c.Entries[i]
	}
	err = root.walk("", func(d *folder, prefix string) (bool, error) {
		c.Skipped = append(c.Skipped, d.skipped...)
		for _, f := range d.files {
			name, path := exportKey(prefix+f.name), d.join(f.name)
			switch e := missing[name]; {
			case name == manifestName:
			case e == nil:
				return false, changedExport(path, "was added after")
			case e.Size != f.size:
				return false, changedExport(path, "was changed after")
			default:
				e.File, e.member = path, f.member
				delete(missing, name)
			}
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	for i, e := range c.Entries {
		if missing[exportKey(e.File)] == &c.Entries[i] {
			return nil, changedExport(root.join(e.File), "is missing from")
		}
	}
	return c, nil
}
