package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

type exportOptions struct {
	archiveOptions
	output            string
	campaigns, inputs []string
	kinds             []store.Kind

	result exportResult
}

type exportResult struct {
	Files   int      `json:"files"`
	Bytes   int64    `json:"bytes"`
	Folders []string `json:"folders"`
}

func exportCommand(c *console) *cli.Command {
	var o exportOptions
	return &cli.Command{
		Name:      "export",
		Usage:     "write inputs back out, byte for byte",
		UsageText: "mcmdb export -o DIR [OPTIONS]",
		Description: `export writes each campaign to a folder of its own in DIR, or to DIR itself if
--campaign names just one. With several targets, each has a folder too. A
campaign that is exported whole ingests as the same campaign.

Example:
   mcmdb export -o everything/
   mcmdb export --target tcpdump --kind crash -o crashes/
   mcmdb export --input 5f1c09ab -o bug/`,
		Flags: o.flags(
			&cli.StringFlag{Name: "o", Usage: "write to `DIR`, which must be new or empty", TakesFile: true, Destination: &o.output},
			o.targetFlag("only the target `NAME`"),
			listFlag("campaign", "only the campaign or collection of this name or `ID`", &o.campaigns),
			parsedFlag("kind", "only entries of this `KIND`: initial, find, crash or hang; may be repeated", "", &o.kinds, o.parseKinds),
			listFlag("input", "only the input whose SHA-256 starts with `HASH`, named by it", &o.inputs),
		),
		Action: func(ctx *cli.Context) error { return o.run(ctx.Context, c) },
	}
}

// parseKinds adds a list of kinds to those already given.
func (o *exportOptions) parseKinds(list string) ([]store.Kind, error) {
	all, kinds := []store.Kind{store.Initial, store.Find, store.Crash, store.Hang}, o.kinds
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(all, func(k store.Kind) bool { return slices.Contains([]string{k.String(), text.Plural(k.String())}, name) })
		if i < 0 {
			return nil, errors.New("want initial, find, crash or hang")
		}
		kinds = append(kinds, all[i])
	}
	return kinds, nil
}

func (o *exportOptions) run(ctx context.Context, c *console) error {
	if o.output == "" {
		return usagef("name the folder to write, with -o DIR")
	}
	if names, err := os.ReadDir(o.output); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if len(names) > 0 {
		return advise(fmt.Errorf("%s is not empty", o.output), "Name a new or empty folder.")
	}
	o.result.Folders = []string{}
	err := o.view(ctx, c, func(s *store.Snapshot) error {
		targets, err := o.scope(s)
		if err != nil {
			return err
		}
		if len(o.inputs) > 0 {
			return o.exportInputs(ctx, s, targets)
		}
		return o.exportCampaigns(ctx, s, targets)
	})
	if err == nil {
		err = os.MkdirAll(o.output, 0o777) // even if nothing matched
	}
	if err != nil {
		return err
	}
	if o.json {
		return printJSON(c, o.result)
	}
	c.printf("Wrote %s (%s) to %s.", text.Count(o.result.Files, "input"), text.Bytes(o.result.Bytes), o.output)
	return nil
}

// scope returns the targets to export, with only the campaigns to export.
func (o *exportOptions) scope(s *store.Snapshot) ([]store.Target, error) {
	names := o.campaigns
	if o.target == "" && len(names) == 0 {
		return s.Targets(), nil
	}
	t, err := o.findTarget(s)
	if err == nil && len(names) > 0 {
		t.Campaigns, err = findCampaigns(t, names)
	}
	return []store.Target{t}, err
}

func (o *exportOptions) entries(s *store.Snapshot, c store.Campaign) ([]store.Entry, error) {
	entries, err := s.Entries(c)
	return slices.DeleteFunc(entries, func(e store.Entry) bool { return o.kinds != nil && !slices.Contains(o.kinds, e.Kind) }), err
}

func (o *exportOptions) exportCampaigns(ctx context.Context, s *store.Snapshot, targets []store.Target) error {
	var targetNames []string
	for _, t := range targets {
		targetNames = append(targetNames, t.Name)
	}
	for i, t := range targets {
		dir := o.output
		if len(targets) > 1 {
			dir = filepath.Join(dir, folderName(targetNames, i, index.Sum([]byte(t.Name))))
		}
		var names []string
		for _, c := range t.Campaigns {
			names = append(names, c.Name)
		}
		for i, c := range t.Campaigns {
			entries, err := o.entries(s, c)
			if err != nil {
				return err
			}
			folder := dir
			if len(o.campaigns) != 1 {
				folder = filepath.Join(dir, folderName(names, i, c.ID))
			}
			if err := o.write(ctx, s, folder, c, entries, o.kinds == nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// folderName returns names[i] if it is safe and like no other, and otherwise a
// safe name with the id.
func folderName(names []string, i int, id index.ID) string {
	alike := func(other string) bool { return strings.EqualFold(other, names[i]) }
	// These would make the parent look like a fuzzer's own folder.
	reserved := []string{"queue", "crashes", "hangs", "corpus", "artifacts", "default"}
	safe := campaign.SafeName(names[i])
	if safe == names[i] && !slices.ContainsFunc(slices.Concat(names[:i], names[i+1:], reserved), alike) {
		return safe
	}
	return safe + "-" + id.Short()
}

func (o *exportOptions) exportInputs(ctx context.Context, s *store.Snapshot, targets []store.Target) error {
	prefixes := o.inputs
	found := make([]store.Entry, len(prefixes))
	for _, t := range targets {
		for _, c := range t.Campaigns {
			entries, err := o.entries(s, c)
			if err != nil {
				return err
			}
			for _, e := range entries {
				hash := e.Input.String()
				for i, prefix := range prefixes {
					if !strings.HasPrefix(hash, strings.ToLower(prefix)) {
						continue
					}
					if found[i].Name != "" && found[i].Input != e.Input {
						return usagef("several inputs start with %q; give more digits", prefix)
					}
					found[i] = store.Entry{Input: e.Input, Size: e.Size, Kind: store.Find, Name: hash + campaign.Extension(e.Name)}
				}
			}
		}
	}
	if i := slices.IndexFunc(found, func(e store.Entry) bool { return e.Name == "" }); i >= 0 {
		return advise(fmt.Errorf("no input starts with %q", prefixes[i]), "Give the first digits of its SHA-256, as select and measure print them.")
	}
	return o.write(ctx, s, o.output, store.Campaign{}, found, false)
}

func (o *exportOptions) write(ctx context.Context, s *store.Snapshot, dir string, c store.Campaign, entries []store.Entry, whole bool) error {
	if len(entries) == 0 {
		return nil
	}
	out := &campaign.Campaign{Name: c.Name, Layout: c.Layout, Described: c.Described, Collection: c.Collection, Start: c.Start, Timeout: c.Timeout}
	for _, e := range entries {
		out.Entries = append(out.Entries, campaign.Entry{
			Instance: e.Instance, Name: e.Name, Kind: campaign.Kind(e.Kind), QueueID: e.QueueID,
			Time: e.Time, Size: e.Size, Mark: e.Mark, Peer: e.Peer, PeerID: e.PeerID,
		})
		o.result.Files, o.result.Bytes = o.result.Files+1, o.result.Bytes+e.Size
	}
	o.result.Folders = append(o.result.Folders, dir)
	return campaign.Export(ctx, dir, out, whole, func(i int) ([]byte, error) { return s.Input(entries[i].Input) })
}
