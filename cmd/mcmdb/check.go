package main

import "github.com/urfave/cli/v2"

func checkCommand(*console) *cli.Command { return &cli.Command{Name: "check"} }
