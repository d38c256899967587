package store

import (
	"fmt"
	"slices"
)

// RemoveCampaign forgets a campaign or collection. The bytes and traces of its
// inputs stay in the file until [Archive.Compact].
func (tx *Tx) RemoveCampaign(c Campaign) error {
	stored, err := tx.catalog.campaign(c)
	if err != nil {
		return err
	}
	defer tx.catalog.prune()
	return tx.dropCampaign(stored)
}

// RemoveBuild forgets a build and its traces. The inputs stay.
func (tx *Tx) RemoveBuild(b Build) error {
	stored, err := tx.catalog.build(b)
	if err != nil {
		return err
	}
	t := tx.catalog.target(b.Target)
	t.builds = slices.DeleteFunc(t.builds, func(other *build) bool { return other == stored })
	tx.catalog.prune()
	return tx.deleteAll(stored.number, kindBuild, kindIndex, kindCoverage, kindTags, kindIDs, kindHeads, kindEdges, kindClasses)
}

// RemoveTarget forgets a target with all its campaigns and builds.
func (tx *Tx) RemoveTarget(name string) error {
	t, err := tx.Target(name)
	if err != nil {
		return err
	}
	for _, c := range t.Campaigns {
		if err := tx.RemoveCampaign(c); err != nil {
			return fmt.Errorf("campaign %s: %w", c.ID.Short(), err)
		}
	}
	for _, b := range t.Builds {
		if err := tx.RemoveBuild(b); err != nil {
			return fmt.Errorf("build %s: %w", b.ID.Short(), err)
		}
	}
	return nil
}

// prune unlists targets that have nothing left.
func (c *catalog) prune() {
	c.targets = slices.DeleteFunc(c.targets, func(t *target) bool { return len(t.campaigns)+len(t.builds) == 0 })
}
