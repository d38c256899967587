package showmap_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mcmdb/mcmdb/showmap"
)

// This builds a small program with AFL++ and measures two inputs on it.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program := filepath.Join(dir, "program")
	compile := exec.Command("afl-clang-fast", "-o", program, "../testdata/targets/harness.c", "../testdata/targets/main.c", "-ldl")
	if err := compile.Run(); err != nil {
		log.Panic(err)
	}

	ctx := context.Background()
	p, err := showmap.Start(ctx, showmap.Options{Command: []string{program, "@@"}})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = p.Close() }()
	fmt.Println(p.Build().Engine, "by", p.Build().Delivery)

	inputs := [][]byte{[]byte("branch 1"), []byte("crash")}
	if c, err := p.Calibrate(ctx, inputs); err != nil || c.IgnoresInput {
		log.Panicf("calibration %+v, error %v", c, err)
	}
	traces, err := p.Trace(ctx, inputs, nil)
	if err != nil {
		log.Panic(err)
	}
	for i, t := range traces {
		fmt.Printf("%s: %v, has edges: %v\n", inputs[i], t.Outcome, !t.Edges.IsEmpty())
	}
	// Output:
	// AFL by file
	// branch 1: normal, has edges: true
	// crash: crash, has edges: false
}
