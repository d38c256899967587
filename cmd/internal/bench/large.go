package main

import (
	"context"
	"fmt"
	"time"
)

const (
	maxMemory = 2e9
	// aboutTenfold is the most that ten times the history may multiply a cost by.
	aboutTenfold = 12
)

func (b *bench) longHistory() history { return b.newHistory("long", ordinary, 1000, 1_000_000) }

// openSection returns an archive of h's first n campaigns, and adds a row that
// heads those measured on it.
func (b *bench) openSection(ctx context.Context, title string, h history, n int) (string, error) {
	db, err := b.archive(ctx, h, n)
	if err != nil {
		return "", err
	}
	description, err := describeArchive(ctx, db)
	if err == nil {
		b.add(row{work: "**" + title + "** (generated)", measured: description})
	}
	return db, err
}

// tenthAndThousandth adds the same folder to a short history and to a long one.
func (b *bench) tenthAndThousandth(ctx context.Context) error {
	h := b.longHistory()
	ingest, err := b.ingestingNext(h)
	if err != nil {
		return err
	}
	early, late := max(h.campaigns/100, 2), h.campaigns
	var jobs []job
	for _, n := range []int{early, late} {
		db, err := b.archive(ctx, h, n-1)
		if err != nil {
			return err
		}
		jobs = append(jobs, ingest.job(b, db).finished())
	}
	s, err := b.race(ctx, jobs...)
	if err != nil {
		return err
	}
	growth := ratio(s[1].time, s[0].time)
	b.add(row{
		fmt.Sprintf("**Adding campaign %s, and campaign %s** (generated, %s finds)", count(early), count(late), count(h.findsIn(1))),
		fmt.Sprintf("%v → %v", s[0], s[1]), figure(growth) + " ×", s[1].peak, "≤ 2 ×", judge(growth <= 2),
	})
	return nil
}

// paper times selection on as many inputs as the MCM paper's largest history has.
func (b *bench) paper(ctx context.Context) error {
	h := b.newHistory("paper", ordinary, 89, 89_132-initialEntries)
	db, err := b.openSection(ctx, "The paper's size", h, h.campaigns)
	if err != nil {
		return err
	}
	for _, goal := range []struct {
		task  task
		limit time.Duration
	}{
		{b.selecting("mcm-cmin"), 100 * time.Millisecond},
		{stats, 100 * time.Millisecond},
		{b.selecting("mcm-max"), time.Second},
		{b.selecting("mcm-opt"), searchLimit},
		{b.selecting("optimin"), searchLimit},
	} {
		samples, err := b.race(ctx, goal.task.job(b, db))
		if err != nil {
			return err
		}
		s := samples[0]
		r := row{goal.task.name, s.String(), "", s.peak, "≤ " + seconds(goal.limit), judge(s.within(goal.limit))}
		if goal.limit == searchLimit {
			r.goal += ", proven"
			if !proven.Match(s.stdout) {
				r.verdict = missed
			}
		}
		b.add(r)
	}
	return nil
}

// million times every command on the long history and on its first tenth.
func (b *bench) million(ctx context.Context) error {
	h := b.longHistory()
	tenth, err := b.openSection(ctx, "From a tenth", h, h.campaigns/10)
	if err != nil {
		return err
	}
	whole, err := b.openSection(ctx, "to the long history", h, h.campaigns)
	if err != nil {
		return err
	}
	tasks, err := b.everyCommand(h)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		s, err := b.race(ctx, t.job(b, tenth), t.job(b, whole))
		if err != nil {
			return err
		}
		b.add(withGrowth(b.largeRow(t, s[1]), s[0], s[1]))
	}
	return nil
}

// wide times every command on a history of long traces.
func (b *bench) wide(ctx context.Context) error {
	h := b.newHistory("wide", broad, 100, 100_000)
	db, err := b.openSection(ctx, "The wide history", h, h.campaigns)
	if err != nil {
		return err
	}
	tasks, err := b.everyCommand(h)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		s, err := b.race(ctx, t.job(b, db))
		if err != nil {
			return err
		}
		b.add(b.largeRow(t, s[0]))
	}
	return nil
}

// largeRow judges a command on the long or the wide history.
func (b *bench) largeRow(t task, s sample) row {
	limits := map[string]time.Duration{
		b.selecting("mcm-cmin").name: time.Second,
		stats.name:                   time.Second,
		b.selecting("mcm-max").name:  10 * time.Second,
	}
	goal, ok := "≤ 2 GB", s.peak <= maxMemory && !s.killed
	if limit, has := limits[t.name]; has {
		goal, ok = "≤ "+seconds(limit)+", "+goal, ok && s.within(limit)
	}
	return row{t.name, s.String(), "", s.peak, goal, judge(ok)}
}

// withGrowth adds to the row for large how it compares with a tenth of the work.
func withGrowth(r row, small, large sample) row {
	inTime, inMemory := ratio(large.time, small.time), ratio(large.peak, small.peak)
	r.measured = fmt.Sprintf("%v → %v", small, large)
	r.ratio = fmt.Sprintf("%s × time, %s × memory", figure(inTime), figure(inMemory))
	r.goal += fmt.Sprintf(", ≤ %d ×", aboutTenfold)
	switch {
	case r.verdict == missed || max(inTime, inMemory) > aboutTenfold:
		r.verdict = missed
	case small.cut() || large.cut():
		r.verdict = capped
	}
	return r
}
