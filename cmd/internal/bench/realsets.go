package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/mcmdb/mcmdb/index"
)

// A realSet is recorded AFL++ campaigns, with their traces and their program.
type realSet struct {
	name       string
	args       []string
	persistent bool
}

var (
	xmlread  = realSet{name: "xmlread", persistent: true}
	realSets = []realSet{
		{name: "tcpdump", args: []string{"-ee", "-vv", "-nnr", "@@"}},
		{name: "readelf", args: []string{"-a", "@@"}},
		{name: "cxxfilt"},
		xmlread,
	}
)

const libFuzzerProgram = "xmlread-libfuzzer"

// An unpackedSet is a real set on disk.
type unpackedSet struct {
	folder    string
	campaigns []string
	// entries counts the files in the queues, and inputs holds the distinct ones.
	entries int
	inputs  [][]byte
}

func (b *bench) unpack(ctx context.Context, s realSet) (*unpackedSet, error) {
	u := &unpackedSet{folder: filepath.Join(b.work, s.name)}
	err := keep(u.folder, func(partial string) error {
		if err := emptyFolder(partial); err != nil {
			return err
		}
		_, err := execute(ctx, "tar", "-xJf", filepath.Join(b.data, s.name+".tar.xz"), "-C", partial, "--strip-components=1")
		return err
	})
	if err != nil {
		return nil, err
	}
	campaigns, err := os.ReadDir(filepath.Join(u.folder, "campaigns"))
	if err != nil {
		return nil, err
	}
	seen := make(map[index.ID]bool)
	for _, c := range campaigns {
		folder := filepath.Join(u.folder, "campaigns", c.Name())
		u.campaigns = append(u.campaigns, folder)
		queue, err := readFiles(filepath.Join(folder, "default", "queue"))
		if err != nil {
			return nil, err
		}
		u.entries += len(queue)
		for _, data := range queue {
			if id := index.Sum(data); !seen[id] && len(data) > 0 {
				seen[id], u.inputs = true, append(u.inputs, data)
			}
		}
	}
	return u, nil
}

// readFiles returns the contents of a folder's regular files, in order of name.
func readFiles(folder string) ([][]byte, error) {
	files, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var contents [][]byte
	for _, f := range files {
		if f.Type().IsRegular() {
			data, err := os.ReadFile(filepath.Join(folder, f.Name()))
			if err != nil {
				return nil, err
			}
			contents = append(contents, data)
		}
	}
	return contents, nil
}

// flat returns one folder of the distinct inputs, so that peers run no more
// than mcmdb does.
func (u *unpackedSet) flat() (string, error) { return u.share(0, 1) }

// shares returns the same inputs dealt into a folder for each CPU.
func (u *unpackedSet) shares() (folders []string, err error) {
	folders = make([]string, runtime.NumCPU())
	for i := range folders {
		if folders[i], err = u.share(i, len(folders)); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

func (u *unpackedSet) share(first, step int) (string, error) {
	folder := filepath.Join(u.folder, fmt.Sprintf("share-%d-of-%d", first+1, step))
	return folder, keep(folder, func(partial string) error {
		err := emptyFolder(partial)
		for i := first; i < len(u.inputs) && err == nil; i += step {
			err = os.WriteFile(filepath.Join(partial, strconv.Itoa(i)), u.inputs[i], 0o666)
		}
		return err
	})
}
