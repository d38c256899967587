package main

import "github.com/urfave/cli/v2"

func manCommand(*console) *cli.Command { return &cli.Command{Name: "man"} }
