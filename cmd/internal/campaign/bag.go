package campaign

import (
	"context"
	"slices"
)

// readBag reads a folder for [Options.Plain]: every input below root is a
// find, and of a fuzzer's folder only the queue or corpus counts.
func readBag(ctx context.Context, root *folder) (*Campaign, error) {
	c := &Campaign{Name: root.name, Path: root.path, Layout: layouts[plain]}
	const notInputs = "not in the fuzzer's queue"
	skip := func(path, reason string) { c.Skipped = append(c.Skipped, Skipped{path, reason}) }
	left := map[*folder]bool{} // folders to leave out when the walk gets there

	err := root.walk("", func(d *folder, prefix string) (bool, error) {
		if left[d] {
			skip(d.path, notInputs)
			return false, nil
		}
		c.Skipped = append(c.Skipped, d.skipped...)
		inputs, err := inputFolder(d)
		if err != nil {
			return false, err
		}
		if inputs != nil {
			for _, sub := range d.folders {
				left[sub] = sub != inputs
			}
		}
		if inputs != nil || slices.ContainsFunc(d.folders, func(sub *folder) bool { return sub.list() == nil && isInstance(sub) }) {
			for _, f := range d.files {
				skip(d.join(f.name), notInputs)
			}
			return true, ctx.Err()
		}

		instance := ""
		if prefix != "" && (d.name == "queue" || d.name == "_resume") && isInstance(d.parent) {
			prefix = ""
			if d.parent != root {
				instance = d.parent.name
			}
		}
		entries, err := entriesOf(d, prefix)
		if err != nil {
			return false, err
		}
		_, failures := failureKind(d.name)
		hasNotes := (failures || d.has(aflReadme)) && isQueue(d) || failures && len(d.files) == 1
		for i, e := range entries {
			if name := d.files[i].name; hasNotes && (name == aflReadme || isCompanion(d, name)) {
				skip(e.File, bookkeeping)
				continue
			}
			e.Instance = instance
			c.Entries = append(c.Entries, e)
		}
		return true, ctx.Err()
	})
	return c, err
}

// inputFolder returns the one subfolder that holds the inputs, if the listed
// folder is a fuzzer's or an export; otherwise nil.
func inputFolder(d *folder) (*folder, error) {
	switch {
	case isInstance(d):
		return queueOf(d)
	case d.has(manifestName):
		return d.sub(exportFolders[Find]), nil
	case len(cargoTargets(d)) > 0:
		return d.sub("corpus"), nil
	}
	return nil, nil
}
