package main

import "github.com/urfave/cli/v2"

func completionCommand(*console) *cli.Command { return &cli.Command{Name: "completion"} }
