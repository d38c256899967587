package main

import "github.com/urfave/cli/v2"

func compactCommand(*console) *cli.Command { return &cli.Command{Name: "compact"} }
