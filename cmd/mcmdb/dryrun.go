package main

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
)

// A recognised campaign is one that "ingest --dry-run" found.
type recognised struct {
	Name      string    `json:"name"`
	Path      string    `json:"path"`
	Layout    string    `json:"layout"`
	Start     time.Time `json:"start,omitzero"`
	Instances []string  `json:"instances"`
	Command   []string  `json:"command"`
	Entries   int       `json:"entries"`
	Initial   int       `json:"initial"`
	Crashes   int       `json:"crashes"`
	Hangs     int       `json:"hangs"`
	Skipped   []skipped `json:"skipped"`
}

type skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func recognise(c *campaign.Campaign) recognised {
	r := recognised{
		Name: c.Name, Path: c.Path, Layout: c.Layout, Start: c.Start.UTC(),
		Instances: []string{}, Command: append([]string{}, c.Command...), Skipped: []skipped{},
	}
	counts := make(map[campaign.Kind]int)
	for _, e := range c.Entries {
		if counts[e.Kind]++; e.Instance != "" && !slices.Contains(r.Instances, e.Instance) {
			r.Instances = append(r.Instances, e.Instance)
		}
	}
	r.Initial, r.Crashes, r.Hangs = counts[campaign.Initial], counts[campaign.Crash], counts[campaign.Hang]
	r.Entries = r.Initial + counts[campaign.Find]
	for _, s := range c.Skipped {
		r.Skipped = append(r.Skipped, skipped(s))
	}
	return r
}

func (o *ingestOptions) printDryRun(c *console, campaigns []*campaign.Campaign) error {
	var result struct {
		Campaigns []recognised `json:"campaigns"`
	}
	for _, found := range campaigns {
		result.Campaigns = append(result.Campaigns, recognise(found))
	}
	if o.json {
		return printJSON(c, result)
	}
	for _, r := range result.Campaigns {
		c.printf("%s: %s", r.Path, r.Layout)
		c.printf("  %s; %s initial", describeEntries(r.Entries, r.Crashes, r.Hangs), text.Number(r.Initial))
		if len(r.Instances) > 1 {
			c.printf("  instances: %s", strings.Join(r.Instances, ", "))
		}
		if len(r.Command) > 0 {
			c.printf("  recorded command: %s", text.Shell(r.Command...))
		}
		printSkipped(c, r.Skipped)
	}
	c.printf("Recognised %s. Nothing was run or written.", text.Count(len(campaigns), campaignNoun(o.collection)))
	return nil
}

// printSkipped names the first few paths of each reason; --json has them all.
func printSkipped(c *console, all []skipped) {
	const shown = 8
	counts := make(map[string]int)
	var long []string
	for _, s := range all {
		if counts[s.Reason]++; counts[s.Reason] <= shown {
			c.printf("  skips %s: %s", s.Path, s.Reason)
		} else if counts[s.Reason] == shown+1 {
			long = append(long, s.Reason)
		}
	}
	for _, reason := range long {
		c.printf("  skips %s more: %s", text.Number(counts[reason]-shown), reason)
	}
}

// noteSkipped says if a folder has files that look like inputs and are not taken.
func noteSkipped(c *console, found *campaign.Campaign) {
	if doubtful := slices.DeleteFunc(slices.Clone(found.Skipped), func(s campaign.Skipped) bool { return !s.MayBeInput() }); len(doubtful) > 0 {
		c.warnf("skipping %s in %s, such as %s (%s)", text.Count(len(doubtful), "path"), found.Path, doubtful[0].Path, doubtful[0].Reason)
	}
}

// skipArchive keeps an archive that lies in a folder from being taken for one
// of its inputs.
func skipArchive(found *campaign.Campaign, archive string) {
	found.Entries = slices.DeleteFunc(found.Entries, func(e campaign.Entry) bool {
		skip := filepath.Base(e.File) == filepath.Base(archive) && isSameFile(e.File, archive)
		if skip {
			found.Skipped = append(found.Skipped, campaign.Skipped{Path: e.File, Reason: "the archive itself"})
		}
		return skip
	})
}
