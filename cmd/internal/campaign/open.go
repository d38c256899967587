package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Options tunes [Open].
type Options struct {
	// Plain makes each path one bag of inputs, possibly empty: all the regular
	// files below it in a stable order, or only the queues of a fuzzer's folder.
	// A path may also be a single input. Every entry is an unnumbered find.
	Plain bool
}

// A Set is the campaigns found by one call to [Open].
type Set struct {
	Campaigns []*Campaign // sorted by start, then name

	spool spool
}

// Close frees the unpacked archives. Entries cannot be read afterwards.
func (s *Set) Close() error { return s.spool.close() }

// Open finds the campaigns in the given folders and tar or zip archives.
// Instances that sync from each other are one campaign: naming one brings in
// those beside it. A folder of several campaigns gives several.
//
// Archives are unpacked into one temporary file. Of folders on disk, Open reads
// names and the fuzzers' records; it looks inside an input only to recognise Go
// corpus files and to match instances that were parted.
func Open(ctx context.Context, paths []string, o Options) (*Set, error) {
	set := &Set{}
	op := &opener{spool: &set.spool}
	read := op.readCampaigns
	if o.Plain {
		read = op.readBags
	}
	var err error
	if set.Campaigns, err = read(ctx, paths); err != nil {
		return nil, errors.Join(err, set.Close())
	}
	for _, c := range set.Campaigns {
		slices.SortFunc(c.Skipped, func(a, b Skipped) int { return strings.Compare(a.Path, b.Path) })
		c.Skipped = slices.Compact(c.Skipped)
	}
	slices.SortStableFunc(set.Campaigns, func(a, b *Campaign) int {
		return cmp.Or(a.Start.Compare(b.Start), strings.Compare(a.Name, b.Name), strings.Compare(a.Path, b.Path))
	})
	return set, nil
}

// An opener holds the state of one call to Open.
type opener struct {
	spool *spool
}

// stat checks a path that the user named. It follows links.
func stat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; check the path", pathError(path, err))
	case err != nil:
		return nil, pathError(path, err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%q is not a folder or a regular file; save it to a file first", path)
	}
	return info, nil
}

// root returns the folder at path, or the contents of the archive there.
func (o *opener) root(ctx context.Context, path string, info fs.FileInfo) (*folder, error) {
	if !info.IsDir() {
		return o.unpack(ctx, path, nil, nil)
	}
	// A link hides the folder's name and siblings, and cleaning "link/../out"
	// would lead somewhere else.
	if clean, err := os.Lstat(filepath.Clean(path)); err != nil || !os.SameFile(info, clean) {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
	}
	return diskFolder(filepath.Clean(path)), nil
}

func (o *opener) readBags(ctx context.Context, paths []string) ([]*Campaign, error) {
	var bags []*Campaign
	for _, path := range paths {
		info, err := stat(path)
		if err != nil {
			return nil, err
		}
		var d *folder
		if _, packed := cutArchiveSuffix(path); packed || info.IsDir() {
			if d, err = o.root(ctx, path, info); err != nil && !errors.Is(err, errNotArchive) {
				return nil, err
			}
		}
		if d == nil {
			d = &folder{name: info.Name(), path: filepath.Dir(path), listed: true, files: []file{{name: info.Name(), size: info.Size()}}}
		}
		bag, err := readBag(ctx, d)
		if err != nil {
			return nil, err
		}
		bag.Path = path
		bags = append(bags, bag)
	}
	return bags, nil
}

func (o *opener) readCampaigns(ctx context.Context, paths []string) ([]*Campaign, error) {
	var all survey
	var named []*instance // whose siblings have not been searched
	for _, path := range paths {
		info, err := stat(path)
		if err != nil {
			return nil, err
		}
		root, err := o.root(ctx, path, info)
		if err != nil {
			return nil, err
		}
		s, err := o.searchRoot(ctx, root)
		if err != nil {
			return nil, err
		}
		if len(s.instances) == 1 && (s.instances[0].dir == root || s.instances[0].dir == root.parent) {
			named = append(named, s.instances[0])
		}
		all.add(s)
	}

	campaigns, err := readAFL(ctx, all.instances, named)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, k := range all.corpora {
		if firstSight(seen, k.inputs) {
			c, err := k.read()
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			campaigns = append(campaigns, c)
		}
	}
	for _, d := range all.exports {
		if firstSight(seen, d) {
			c, err := readExport(d)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			campaigns = append(campaigns, c)
		}
	}
	for _, c := range campaigns {
		if len(c.Entries) == 0 {
			return nil, noInputs(c)
		}
	}
	if len(campaigns) > 0 {
		campaigns[0].Skipped = append(campaigns[0].Skipped, all.skipped...)
	}
	return campaigns, nil
}

func noInputs(c *Campaign) error {
	advice := "name a fuzzer's output folder, once it has started"
	if slices.ContainsFunc(c.Skipped, Skipped.MayBeInput) {
		advice = "if those are the inputs, copy them to plain files, as 'cp -rL' does for links"
	}
	if len(c.Skipped) == 0 {
		return fmt.Errorf("%q holds no inputs; %s", c.Path, advice)
	}
	return fmt.Errorf("%q holds no inputs (%q is %s); %s", c.Path, c.Skipped[0].Path, c.Skipped[0].Reason, advice)
}

// firstSight reports whether d is new to seen, and adds it.
func firstSight(seen map[string]bool, d *folder) bool {
	key := d.key()
	first := !seen[key]
	seen[key] = true
	return first
}

// readAFL reads the instances found, and those beside the named ones that
// sync with them.
func readAFL(ctx context.Context, found, named []*instance) ([]*Campaign, error) {
	seen := map[string]bool{}
	found = slices.DeleteFunc(found, func(in *instance) bool { return !firstSight(seen, in.dir) })
	if err := readInstances(ctx, found); err != nil {
		return nil, err
	}

	var siblings []*instance
	searched := map[string]bool{}
	for _, in := range named {
		// A sibling that cannot be listed is not known to be an instance.
		up := in.dir.up()
		if up == nil || !in.inSyncFolder() && len(in.peers) == 0 || !firstSight(searched, up) || up.list() != nil {
			continue
		}
		for _, sub := range up.folders {
			if sub.list() == nil && isInstance(sub) && firstSight(seen, sub) {
				siblings = append(siblings, &instance{dir: sub, uninvited: true})
			}
		}
	}
	if err := readInstances(ctx, siblings); err != nil {
		return nil, err
	}

	var campaigns []*Campaign
	for _, t := range formTeams(append(found, siblings...)) {
		if slices.ContainsFunc(t.members, func(m teammate) bool { return !m.uninvited }) {
			campaigns = append(campaigns, t.campaign())
		}
	}
	return campaigns, nil
}

func readInstances(ctx context.Context, instances []*instance) error {
	errs := make([]error, len(instances))
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i, in := range instances {
		g.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			errs[i] = in.read()
			return nil
		})
	}
	return cmp.Or(g.Wait(), cmp.Or(errs...)) // the same error whatever the timing
}
