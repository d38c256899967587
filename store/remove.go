package store

import (
	"context"
	"slices"
)

// Remove forgets the campaigns and builds that part lists, and their target too
// if it has no others. A build's traces go with it. The bytes of inputs stay in
// the file until [Archive.Compact].
func (tx *Tx) Remove(ctx context.Context, part Target) error {
	for _, c := range part.Campaigns {
		stored, err := tx.catalog.campaign(c)
		if err == nil {
			err = tx.dropCampaign(stored)
		}
		if err != nil {
			return err
		}
	}
	for _, b := range part.Builds {
		stored, err := tx.catalog.build(b)
		if err == nil {
			err = tx.dropBuild(stored)
		}
		if err != nil {
			return err
		}
	}
	tx.catalog.targets = slices.DeleteFunc(tx.catalog.targets, func(t *target) bool { return len(t.campaigns)+len(t.builds) == 0 })
	return tx.reindexNewest(ctx, part.Name)
}

func (tx *Tx) dropBuild(b *build) error {
	t := tx.catalog.target(b.Target)
	t.builds = slices.DeleteFunc(t.builds, func(other *build) bool { return other == b })
	return tx.deleteAll(b.number, kindBuild, kindIndex, kindCoverage, kindTags, kindIDs, kindHeads, kindEdges, kindClasses)
}
