//go:build !linux

package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// These let the package compile where run refuses to start.

func ownGroup(*exec.Cmd, syscall.Signal) {}

func forgetPeak() error { return errors.ErrUnsupported }

func peakMemory(*os.ProcessState) int64 { return 0 }

func runBare(context.Context, []string, [][]byte, int) error { return errors.ErrUnsupported }
