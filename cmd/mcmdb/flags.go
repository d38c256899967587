package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

// A value is a flag's value, read by a function of ours.
type value struct {
	shown string
	parse func(string) error
}

func (v *value) String() string     { return v.shown }
func (v *value) Set(s string) error { return v.parse(s) }

// parsedFlag returns a flag that stores what parse makes of its value. The
// name may list aliases after commas. Help shows shown as the default.
func parsedFlag[T any](name, usage, shown string, to *T, parse func(string) (T, error)) *cli.GenericFlag {
	names := strings.Split(name, ",")
	return &cli.GenericFlag{Name: names[0], Aliases: names[1:], Usage: usage, Value: &value{shown, func(s string) (err error) {
		*to, err = parse(s)
		return err
	}}}
}

// intFlag takes a decimal number of at least lowest. *to is the default, and
// help leaves out one below lowest.
func intFlag(name, usage string, lowest int, to *int) *cli.GenericFlag {
	shown := ""
	if *to >= lowest {
		shown = strconv.Itoa(*to)
	}
	return parsedFlag(name, usage, shown, to, func(s string) (int, error) {
		n, err := strconv.ParseInt(strings.TrimSpace(s), 10, 32)
		if err != nil || int(n) < lowest {
			return 0, errors.New("want a whole number from " + strconv.Itoa(lowest) + " up")
		}
		return int(n), nil
	})
}

func sizeFlag(name, usage string, to *int64) *cli.GenericFlag {
	return parsedFlag(name, usage, "", to, func(s string) (int64, error) { return parseSize(s, 1) })
}

func durationFlag(name, usage string, to *time.Duration) *cli.GenericFlag {
	shown := ""
	if *to > 0 {
		shown = to.String()
	}
	return parsedFlag(name, usage, shown, to, func(s string) (time.Duration, error) { return parseDuration(s, time.Second) })
}

func switchFlag(name, usage string, to *bool) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true, Destination: to}
}

// listFlag may be repeated. Unlike urfave/cli's own, it does not trim spaces.
func listFlag(name, usage string, to *[]string) cli.Flag {
	return parsedFlag(name, usage, "", to, func(s string) ([]string, error) { return append(*to, s), nil })
}

// choiceFlag takes one of some words and stores the value at its position. The
// first is the default.
func choiceFlag[T any](name, usage string, to *T, words []string, values ...T) cli.Flag {
	*to = values[0]
	return parsedFlag(name, usage+": "+alternatives(words), words[0], to, func(s string) (T, error) {
		i, err := parseWord(s, words)
		return values[i], err
	})
}

// parseWord returns the position of s among words.
func parseWord[T ~string](s string, words []T) (int, error) {
	if i := slices.Index(words, T(strings.ToLower(strings.TrimSpace(s)))); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("want %s", alternatives(words))
}

// dashed returns a flag's name as people type it.
func dashed(flag string) string { return "--"[:min(len(flag), 2)] + flag }

// wordFlag is a choiceFlag whose values are the words themselves.
func wordFlag[T ~string](name, usage string, to *T, values []T) cli.Flag {
	return choiceFlag(name, usage, to, asStrings(values), values...)
}

// alternatives returns "a, b or c".
func alternatives[T ~string](words []T) string {
	last := len(words) - 1
	if last == 0 {
		return string(words[0])
	}
	return strings.Join(asStrings(words[:last]), ", ") + " or " + string(words[last])
}

func asStrings[T ~string](words []T) []string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return plain
}
