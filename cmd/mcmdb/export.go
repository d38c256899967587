package main

import "github.com/urfave/cli/v2"

func exportCommand(*console) *cli.Command { return &cli.Command{Name: "export"} }
