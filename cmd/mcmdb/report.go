package main

import "github.com/urfave/cli/v2"

func reportCommand(*console) *cli.Command { return &cli.Command{Name: "report"} }
