package main

import "github.com/urfave/cli/v2"

func explainCommand(*console) *cli.Command { return &cli.Command{Name: "explain"} }
