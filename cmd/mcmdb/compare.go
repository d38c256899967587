package main

import "github.com/urfave/cli/v2"

func compareCommand(*console) *cli.Command { return &cli.Command{Name: "compare"} }
