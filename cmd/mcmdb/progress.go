package main

import (
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
)

const (
	// barInterval is also the delay before a bar appears: quick work shows none.
	barInterval = 150 * time.Millisecond
	// logInterval shows a CI log that a long job is alive, without filling it.
	logInterval = 30 * time.Second
)

// A bar is the progress bar now on the terminal.
type bar struct{ *progressbar.ProgressBar }

func (b *bar) clear() {
	if b != nil {
		_ = b.Clear()
	}
}

// progress shows how many of total inputs are done, until stop is called.
// Workers only add to the counter; a ticker draws.
func (c *console) progress(label string, total int, done *atomic.Int64) (stop func()) {
	interval, draw := logInterval, func() { c.notef("%s: %s of %s", label, text.Number(int(done.Load())), text.Count(total, "input")) }
	if isTerminal(c.err) {
		interval, draw = barInterval, func() { c.drawBar(label, total, done.Load()) }
	}
	quit, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		ticks := time.Tick(interval)
		for {
			select {
			case <-ticks:
				draw()
			case <-quit:
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-ended
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bar.clear()
		c.bar = nil
	}
}

func (c *console) drawBar(label string, total int, done int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar == nil {
		// Even at its widest the line must fit 80 columns, or redrawing scrolls.
		const labelWidth = 22
		short := []rune(text.Printable(label))
		c.bar = &bar{progressbar.NewOptions(max(total, 1),
			progressbar.OptionSetWriter(c.err), progressbar.OptionSetDescription(string(short[:min(len(short), labelWidth)])),
			progressbar.OptionSetWidth(16), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())}
	}
	_ = c.bar.Set64(min(done, int64(total)))
}

// pipelineConsole gives a console the methods that package ingest asks for.
type pipelineConsole struct{ c *console }

func (p pipelineConsole) Warnf(format string, args ...any) { p.c.warnf(format, args...) }

func (p pipelineConsole) Progress(label string, total int, done *atomic.Int64) (stop func()) {
	return p.c.progress(label, total, done)
}
