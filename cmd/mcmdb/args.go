package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
)

// runsProgram lists the commands that take "-- PROGRAM [ARG...]". For the
// others, "--" only ends the flags.
var runsProgram = []string{"ingest", "measure", "cmin"}

// arrange rewrites a command line as "COMMAND FLAGS -- OPERANDS", the only order
// that urfave/cli reads rightly, and puts the program and its arguments in c.
func arrange(app *cli.App, c *console, args []string) ([]string, error) {
	at := commandPosition(args)
	if at < 0 {
		if len(args) > 0 && !slices.ContainsFunc(args, isHelpOrVersion) {
			return nil, usagef("name a command")
		}
		return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isHelpOrVersion(arg) }), nil
	}
	name, rest := args[at], slices.Concat(args[:at], args[at+1:])
	if name == "help" {
		if len(rest) == 0 {
			return nil, nil
		}
		name, rest = rest[0], []string{"--help"}
	}
	command := app.Command(name)
	if command == nil {
		return nil, usagef("there is no command %q%s", name, didYouMean(name, commandNames(app)))
	}
	c.typed, c.command = args, command.Name

	var flags, operands []string
	for len(rest) > 0 {
		switch arg := rest[0]; {
		case arg == "--" && slices.Contains(runsProgram, name):
			c.program, rest = rest[1:], nil
		case arg == "--":
			operands, rest = append(operands, rest[1:]...), nil
		case len(arg) > 1 && arg[0] == '-':
			flag, remaining, err := takeFlag(command, rest)
			if err != nil {
				return nil, err
			}
			if flag == "--help" {
				return []string{name, flag}, nil
			}
			flags, rest = append(flags, flag), remaining
		case name == "cmin": // as in afl-cmin, the program needs no "--" before it
			c.program, rest = rest, nil
		default:
			operands, rest = append(operands, arg), rest[1:]
		}
	}
	if len(operands) > 0 && !command.Args {
		return nil, usagef("unexpected argument %q%s", operands[0], operandHint(name, operands))
	}
	return slices.Concat([]string{name}, flags, []string{"--"}, operands), nil
}

func isHelpOrVersion(arg string) bool {
	return slices.Contains([]string{"-h", "-help", "--help", "-v", "-version", "--version"}, arg)
}

// commandPosition skips the flags that many commands share.
func commandPosition(args []string) int {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			return i
		}
		if slices.Contains([]string{"db", "target", "build", "wait"}, strings.TrimLeft(args[i], "-")) {
			i++
		}
	}
	return -1
}

func operandHint(command string, operands []string) string {
	switch {
	case slices.Contains(runsProgram, command):
		return "; put -- before the program: mcmdb " + command + " -- " + text.Shell(operands...)
	case strings.HasSuffix(operands[0], "db"):
		return "; name an archive with --db " + text.Shell(operands[0])
	}
	return ""
}

// takeFlag takes the first flag and its value off args, and returns it as one
// word. Like getopt it accepts -t500 for -t 500, and -eA for -e -A.
func takeFlag(command *cli.Command, args []string) (flag string, rest []string, err error) {
	arg, rest := args[0], args[1:]
	name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	if name == "h" || name == "help" {
		return "--help", rest, nil
	}
	found := findFlag(command, name)
	if short := findFlag(command, arg[1:2]); found == nil && short != nil {
		found, name, value, hasValue = short, arg[1:2], arg[2:], true
		if !short.TakesValue() {
			hasValue, rest = false, slices.Concat([]string{"-" + value}, rest)
		}
	}
	switch {
	case found == nil:
		return "", nil, unknownFlag(command, arg)
	case hasValue && value == "", !hasValue && found.TakesValue() && len(rest) > 0 && rest[0] == "":
		// An unset variable in a script must not pass for leaving the flag out.
		return "", nil, usagef("%s has an empty value", strings.TrimSuffix(arg, "="))
	case hasValue:
		return "--" + name + "=" + value, rest, nil
	case !found.TakesValue():
		return "--" + name, rest, nil
	case len(rest) == 0 || rest[0] == "--":
		return "", nil, usagef("%s needs a value", arg)
	}
	return "--" + name + "=" + rest[0], rest[1:], nil
}

func findFlag(command *cli.Command, name string) cli.DocGenerationFlag {
	for _, flag := range command.Flags {
		if documented, ok := flag.(cli.DocGenerationFlag); ok && slices.Contains(flag.Names(), name) {
			return documented
		}
	}
	return nil
}

func unknownFlag(command *cli.Command, arg string) error {
	var flags []string
	for _, c := range completions(command) {
		flags = append(flags, c.flag)
	}
	hint := didYouMean(arg, flags)
	if hint == "" && slices.Contains(runsProgram, command.Name) {
		hint = "; if it is the program's, put -- before the program"
	}
	return usagef("%s has no flag %s%s", command.Name, arg, hint)
}

func commandNames(app *cli.App) (names []string) {
	for _, command := range app.Commands {
		names = append(names, command.Name)
	}
	return names
}

// didYouMean offers the word most like the typed one, if any is close.
func didYouMean(typed string, words []string) (hint string) {
	best := 0.85
	for _, word := range words {
		const boostFrom, prefix = 0.7, 4 // Winkler's own
		if score := smetrics.JaroWinkler(strings.TrimLeft(typed, "-"), strings.TrimLeft(word, "-"), boostFrom, prefix); score > best {
			best, hint = score, "; did you mean "+word+"?"
		}
	}
	return hint
}

// respell gives the flag in one of package flag's errors its usual dashes.
func respell(err error) error {
	flag := regexp.MustCompile(` for flag -([a-z][a-z-]+): `)
	return errors.New(flag.ReplaceAllString(err.Error(), " for --$1: "))
}
