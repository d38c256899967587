package main

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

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
