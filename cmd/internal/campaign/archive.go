package campaign

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is what zstd itself accepts without --long or --memory.
const maxZstdWindow = 128 << 20

var archiveSuffixes = []string{
	".zip", ".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.zstd", ".tzst", ".tar.bz2", ".tbz2", ".tar.xz", ".txz",
}

func cutArchiveSuffix(name string) (string, bool) {
	for _, suffix := range archiveSuffixes {
		if at := len(name) - len(suffix); at > 0 && strings.EqualFold(name[at:], suffix) {
			return name[:at], true
		}
	}
	return name, false
}

// unpack returns the folder in the archive at path, which is member m of outer
// or, if those are nil, a file on disk.
func (o *opener) unpack(ctx context.Context, path string, m *member, outer *archive) (*folder, error) {
	c, err := openFile(path, m)
	if err != nil {
		return nil, err
	}
	defer c.close()
	name, _ := cutArchiveSuffix(filepath.Base(path))
	a := newArchive(name, path, c.Size(), outer, o.spool)
	switch err := a.read(ctx, c); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, errNotArchive):
		return nil, fmt.Errorf("%q is %w; name a fuzzer's output folder, or use --collection for single inputs", path, err)
	case errors.Is(err, errXZ):
		return nil, fmt.Errorf("%q is compressed with xz; unpack it with 'tar -xJf' and name the folder", path)
	case isLimit(err):
		return nil, fmt.Errorf("%q: %w; if you trust it, unpack it and name the folder", path, err)
	case errors.Is(err, errSpool):
		return nil, fmt.Errorf("%q: %w; set TMPDIR to a folder with more room", path, err)
	case err != nil:
		return nil, fmt.Errorf("%q: damaged or unreadable archive: %w; fetch it again, or unpack it and name the folder", path, err)
	}

	switch root := a.root; {
	case len(root.files) == 0 && len(root.folders) == 1:
		only := root.folders[0]
		only.skipped = append(only.skipped, root.skipped...)
		return only, nil
	case len(root.files) == 1 && len(root.folders) == 0:
		// CI services zip whatever they are given, even an archive.
		if _, ok := cutArchiveSuffix(root.files[0].name); ok {
			return o.unpack(ctx, root.join(root.files[0].name), root.files[0].member, a)
		}
	}
	return a.root, nil
}

var (
	errNotArchive = errors.New("not a folder or a tar or zip archive")
	errXZ         = errors.New("compressed with xz")
)

// read fills the archive from c, whose first bytes tell its format.
func (a *archive) read(ctx context.Context, c contents) error {
	if a.nesting > maxNesting {
		return limitError(fmt.Sprintf("archives are nested more than %d deep", maxNesting))
	}
	head := c.head(6)
	is := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	var stream io.Reader = bufio.NewReaderSize(c, 1<<16)
	var err error
	switch {
	case is("PK\x03\x04"), is("PK\x05\x06"):
		return a.finish(a.readZip(ctx, c))
	case is("\xfd7zXZ\x00"):
		return errXZ
	case is("\x1f\x8b"):
		if stream, err = gzip.NewReader(stream); err != nil {
			return err
		}
	case is("BZh"):
		stream = bzip2.NewReader(stream)
	case is("\x28\xb5\x2f\xfd"), is("\x50\x2a\x4d\x18"): // pzstd starts with a skippable frame
		z, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		defer z.Close()
		stream = z
	}
	return a.finish(a.readTar(ctx, stream))
}

func (a *archive) readTar(ctx context.Context, stream io.Reader) error {
	metered := &meter{ctx: ctx, r: stream, budget: a.budget}
	r := tar.NewReader(metered)
	for first := true; ; first = false {
		before := metered.n
		h, err := r.Next()
		switch {
		case first && err != nil && metered.n <= tarBlock && metered.err == nil:
			return errNotArchive
		case errors.Is(err, io.EOF) && metered.n-before < 2*tarBlock:
			return io.ErrUnexpectedEOF // cut off between two members
		case errors.Is(err, io.EOF):
			_, err := io.Copy(io.Discard, metered) // the checksum comes last
			return err
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		}
		switch h.Typeflag {
		case tar.TypeXGlobalHeader:
		case tar.TypeLink: // afl-fuzz links its seeds into each queue
			err = a.addLink(h.Name, h.Linkname)
		default:
			// The holes in a sparse file are in no stream, so count them here.
			before, info := metered.n, h.FileInfo()
			if err = a.add(h.Name, info, r); err == nil && info.Mode().IsRegular() {
				err = a.budget.spend(max(0, h.Size-(metered.n-before)))
			}
		}
		if err != nil {
			return err
		}
	}
}

const tarBlock = 512

func (a *archive) readZip(ctx context.Context, c contents) error {
	r, err := zip.NewReader(c, c.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	r.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(maxZstdWindow)))
	for _, f := range r.File {
		if err := a.addZipped(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) addZipped(ctx context.Context, f *zip.File) error {
	const encrypted, madeOnUnix = 1, 3
	if f.Flags&encrypted != 0 {
		return errors.New("it is encrypted")
	}
	header := f.FileHeader
	if f.CreatorVersion>>8 != madeOnUnix {
		header.Name = strings.ReplaceAll(f.Name, `\`, "/") // as older PowerShell writes it
	}
	info := header.FileInfo()
	if !info.Mode().IsRegular() {
		return a.add(header.Name, info, nil)
	}
	body, err := f.Open()
	if err != nil {
		return err
	}
	defer body.Close() //nolint:errcheck // only read
	return a.add(header.Name, info, &meter{ctx: ctx, r: body, budget: a.budget})
}

// A meter charges what is read through it to a budget, and stops when that is
// spent or its context ends.
type meter struct {
	ctx    context.Context
	r      io.Reader
	budget *budget

	n   int64
	err error // the first failure, other than the end of the stream
}

func (m *meter) Read(p []byte) (int, error) {
	if m.err == nil {
		m.err = m.ctx.Err()
	}
	if m.err != nil {
		return 0, m.err
	}
	n, err := m.r.Read(p)
	m.n += int64(n)
	if over := m.budget.spend(int64(n)); over != nil {
		err = over
	}
	if !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}
