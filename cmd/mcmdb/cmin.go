package main

import "github.com/urfave/cli/v2"

func cminCommand(*console) *cli.Command { return &cli.Command{Name: "cmin"} }
