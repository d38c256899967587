package main

import "time"

// A task is an mcmdb command that can be timed on any archive, and leaves it as
// it was.
type task struct {
	name string
	job  func(b *bench, db string) job
}

// searchLimit is the goal for an exact search, so that a longer one is a miss.
const searchLimit = 10 * time.Second

func reading(name, command string, args ...string) task {
	return task{name, func(b *bench, db string) job { return b.command(db, command, args...) }}
}

// onCopy makes a job that changes its archive work on a fresh copy each time.
func onCopy(change func(*bench, string) job) func(*bench, string) job {
	return func(b *bench, db string) job {
		copied := b.scratch("copy.db")
		return change(b, copied).after(func() error { return copyFile(db, copied) })
	}
}

func changing(name, command string, args ...string) task {
	return task{name, onCopy(reading(name, command, args...).job)}
}

// creating is like reading, for a command that writes to the path after -o.
func creating(name, command string, args ...string) task {
	return task{name, func(b *bench, db string) job {
		out := b.scratch("output")
		return b.command(db, command, append([]string{"-o", out}, args...)...).without(out)
	}}
}

func (b *bench) timeLimit() string { return (searchLimit / time.Duration(b.scale)).String() }

func (b *bench) selecting(algorithm string) task {
	args := []string{"-n", "100", "--algo", algorithm}
	if algorithm == "mcm-opt" || algorithm == "optimin" {
		args = append(args, "--time-limit", b.timeLimit())
	}
	return creating("`select`, "+algorithm, "select", args...)
}

var stats = reading("`stats`", "stats")

// everyCommand returns the commands whose cost depends on the history.
func (b *bench) everyCommand(h history) ([]task, error) {
	ingest, err := b.ingestingNext(h)
	if err != nil {
		return nil, err
	}
	var tasks []task
	for _, algorithm := range []string{"mcm-cmin", "mcm-max", "mcm-opt", "optimin", "afl-cmin-e", "afl-cmin", "random"} {
		tasks = append(tasks, b.selecting(algorithm))
	}
	find := h.campaign(0)[initialEntries].entry.Input
	return append(tasks,
		stats,
		reading("`compare`", "compare", "--time-limit", b.timeLimit()),
		reading("`explain` of an input", "explain", find.String()),
		creating("`report`", "report"),
		reading("`check`", "check"),
		changing("`compact`", "compact"),
		task{"`merge` into a new archive", func(b *bench, db string) job {
			merged := b.scratch("merged.db")
			return b.command(merged, "merge", db).without(merged)
		}},
		creating("`export` of a campaign", "export", "--campaign", campaignName(1)),
		changing("`rm` of a campaign", "rm", "--yes", "--campaign", campaignName(1)),
		ingest,
	), nil
}
