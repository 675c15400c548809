package main

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delayq/delayq/test/manual"
	"github.com/delayq/delayq/test/promised"
)

func commands(cmd *cobra.Command) iter.Seq[*cobra.Command] {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = slices.AppendSeq(all, commands(sub))
	}
	return slices.Values(all)
}

func TestCommandsAndFlagsAreAsPromised(t *testing.T) {
	var lines []string
	for cmd := range commands(newRoot()) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			value := map[bool]string{true: " VALUE"}[f.NoOptDefVal == ""]
			lines = append(lines, cmd.CommandPath()+" --"+f.Name+value)
			if f.Shorthand != "" {
				lines = append(lines, cmd.CommandPath()+" -"+f.Shorthand+value)
			}
		})
	}
	promised.Check(t, "testdata/commands.txt", lines)
}

func TestCommandsInTheManualAndTheHelpParse(t *testing.T) {
	blocks := manual.Blocks(t, "../..", "(?:sh|console|crontab)")
	for cmd := range commands(newRoot()) {
		blocks = append(blocks, manual.Block{Place: cmd.CommandPath(), Code: cmd.Example})
	}
	call := regexp.MustCompile(`(?m)(?:^|[$|*] |^ +)delayq ((?:'[^']*'|"[^"]*"|[^'"|&#<>\n])*)`)
	word := regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	var count int
	for _, block := range blocks {
		for _, match := range call.FindAllStringSubmatch(strings.ReplaceAll(block.Code, "\\\n", ""), -1) {
			args := word.FindAllString(match[1], -1)
			for i := range args {
				args[i] = strings.Trim(args[i], `'"`)
			}
			if count++; parse(args) != nil {
				t.Errorf("%s: delayq %s: %v", block.Place, match[1], parse(args))
			}
		}
	}
	if count < len(blocks) {
		t.Errorf("found only %d commands in %d blocks", count, len(blocks))
	}
}

func parse(args []string) error {
	root := newRoot()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}
