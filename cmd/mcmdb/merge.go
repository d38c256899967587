package main

import "github.com/urfave/cli/v2"

func mergeCommand(*console) *cli.Command { return &cli.Command{Name: "merge"} }
