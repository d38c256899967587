package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"
)

func manCommand(c *console) *cli.Command {
	return &cli.Command{
		Name:      "man",
		Usage:     "print the manual page",
		UsageText: "mcmdb man",
		Description: `Example:
   mcmdb man | man -l -
   mcmdb man >/usr/local/share/man/man1/mcmdb.1`,
		Action: func(ctx *cli.Context) error {
			writeMan(c.out, ctx.App)
			return nil
		},
	}
}

// writeMan writes the help of every command as roff. urfave/cli's own page
// leaves out their descriptions and examples.
func writeMan(w io.Writer, app *cli.App) {
	fmt.Fprintf(w, ".TH MCMDB 1 \"\" \"mcmdb %s\"\n.nh\n.ad l\n", roff(releaseVersion()))
	fmt.Fprintf(w, ".SH NAME\nmcmdb \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION\n", roff(app.Usage), roff(app.UsageText))
	writeParagraphs(w, app.Description)
	fmt.Fprintln(w, ".SH COMMANDS")
	for _, command := range app.VisibleCommands() {
		if command.Name == "help" {
			continue
		}
		fmt.Fprintf(w, ".SS %s \\- %s\n%s\n", command.Name, roff(command.Usage), strings.ReplaceAll(roff(command.UsageText), "\n", "\n.br\n"))
		writeParagraphs(w, command.Description)
		for _, flag := range command.VisibleFlags() {
			if names, usage, _ := strings.Cut(flag.String(), "\t"); flag != cli.HelpFlag {
				fmt.Fprintf(w, ".TP\n.B %s\n%s\n", roff(names), roff(usage))
			}
		}
	}
	fmt.Fprint(w, ".SH ENVIRONMENT\n.TP\n.B MCMDB\nThe archive, unless \\-\\-db names one.\n.SH SEE ALSO\nafl\\-fuzz(8), afl\\-cmin(8), afl\\-showmap(8)\n")
}

// writeParagraphs fills text, but keeps indented lines apart.
func writeParagraphs(w io.Writer, text string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		fmt.Fprintf(w, ".PP\n%s\n", roff(paragraph))
	}
}

func roff(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`).Replace(text)
	return strings.ReplaceAll(escaped, "\n.", "\n\\&.")
}
