package main

import (
	"errors"
	"math"
	"regexp"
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

var quantity = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*([a-zµμ]*)$`)

// parseQuantity reads a number and one of the units. A bare number counts in
// the unit named "".
func parseQuantity(s string, unit func(name string) float64) (int64, bool) {
	parts := quantity.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if parts == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	scale := unit(parts[2])
	total := math.Round(number * scale)
	return int64(total), err == nil && scale > 0 && total < math.MaxInt64 && (total > 0 || number == 0)
}

// parseSize reads a size as people type it. As in GNU tools, K and KiB are
// 1,024 bytes and kB is 1,000.
func parseSize(s string, bare float64) (int64, error) {
	size, ok := parseQuantity(s, func(name string) float64 {
		switch name {
		case "":
			return bare
		case "b", "byte", "bytes":
			return 1
		}
		power := float64(strings.IndexByte("kmgt", name[0]) + 1)
		switch suffix := name[1:]; {
		case power == 0:
		case suffix == "" || suffix == "i" || suffix == "ib":
			return math.Pow(1024, power)
		case suffix == "b":
			return math.Pow(1000, power)
		}
		return 0
	})
	if !ok {
		return 0, errors.New("want a size such as 4096, 64K, 1.5MB or 2GiB")
	}
	return size, nil
}

var timeUnits = map[time.Duration][]string{
	time.Microsecond: {"us", "µs", "μs", "usec"},
	time.Millisecond: {"ms", "msec", "millisecond", "milliseconds"},
	time.Second:      {"s", "sec", "secs", "second", "seconds"},
	time.Minute:      {"m", "min", "mins", "minute", "minutes"},
	time.Hour:        {"h", "hr", "hour", "hours"},
}

// parseDuration reads a time as people type it, or as Go prints it.
func parseDuration(s string, bare time.Duration) (time.Duration, error) {
	d, ok := parseQuantity(s, func(name string) float64 {
		for unit, names := range timeUnits {
			if slices.Contains(names, name) {
				return float64(unit)
			}
		}
		if name == "" {
			return float64(bare)
		}
		return 0
	})
	if ok {
		return time.Duration(d), nil
	}
	if d, err := time.ParseDuration(strings.ReplaceAll(s, " ", "")); err == nil && d > 0 {
		return d, nil
	}
	return 0, errors.New("want a time such as 500ms, 30s or 1h30m")
}
