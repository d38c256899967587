package main

import (
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"
)

// ownGroup makes cancelling cmd send a signal to it and its children.
func ownGroup(cmd *exec.Cmd, signal syscall.Signal) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, signal) }
}

// forgetPeak shrinks this process and resets its peak memory, which Linux would
// otherwise charge to every child.
func forgetPeak() error {
	debug.FreeOSMemory()
	return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

func peakMemory(state *os.ProcessState) int64 {
	if state == nil {
		return 0
	}
	return int64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // 32 bits on some processors
}
