package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode/utf16"

	"golang.org/x/term"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
)

// A console is what a command has of the process: its streams, and the parts
// of the command line that urfave/cli does not see.
type console struct {
	in  *os.File
	out *bufio.Writer // results; flushed at exit
	err *os.File      // progress, warnings and errors

	typed   []string // the arguments as they were given
	command string
	program []string // what follows "--"

	mu  sync.Mutex // guards err and bar
	bar *bar
}

func newConsole(in, out, err *os.File) *console {
	return &console{in: in, out: bufio.NewWriter(out), err: err}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// printf writes a line of the result. Whatever the arguments hold, it stays one
// harmless line.
func (c *console) printf(format string, args ...any) {
	fmt.Fprintln(c.out, text.Printable(fmt.Sprintf(format, args...)))
}

// notef writes a line to stderr, as harmless as printf's. It is safe for
// concurrent use.
func (c *console) notef(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bar.clear()
	fmt.Fprintln(c.err, "mcmdb:", text.Printable(fmt.Sprintf(format, args...)))
}

func (c *console) warnf(format string, args ...any) { c.notef("warning: "+format, args...) }

// printJSON writes a command's result as one JSON value.
func printJSON[T any](c *console, result T) error {
	encoded, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	// JSON lets through some characters that a terminal would obey.
	var b strings.Builder
	for _, r := range string(encoded) {
		if r < 0x7f || text.Printable(string(r)) == string(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	_, err = fmt.Fprintln(c.out, b.String())
	return err
}
