//go:build !linux

package showmap

import (
	"context"
	"fmt"
	"runtime"
)

func startEngine(context.Context, Options, *limits) (engine, error) {
	return engine{}, fmt.Errorf("%w: measuring needs Linux, and this is %s", ErrUnsupported, runtime.GOOS)
}
