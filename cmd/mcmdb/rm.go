package main

import "github.com/urfave/cli/v2"

func rmCommand(*console) *cli.Command { return &cli.Command{Name: "rm"} }
