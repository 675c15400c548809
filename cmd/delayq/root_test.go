package main

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delayq/delayq/internal/testing/manual"
	"github.com/delayq/delayq/internal/testing/promised"
)

func commands(cmd *cobra.Command) iter.Seq[*cobra.Command] {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = slices.AppendSeq(all, commands(sub))
	}
	return slices.Values(all)
}

func TestCommandsAndFlagsAreAsPromised(t *testing.T) {
	root := newRoot()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	var lines []string
	for cmd := range commands(root) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			value := map[bool]string{true: " VALUE"}[f.NoOptDefVal == ""]
			lines = append(lines, cmd.CommandPath()+" --"+f.Name+value)
			if f.Shorthand != "" {
				lines = append(lines, cmd.CommandPath()+" -"+f.Shorthand+value)
			}
		})
	}
	promised.Check(t, "testdata/commands.txt", append(lines, jsonFields(t)...))
}

// jsonFields describes the JSON that this package defines. The Go API's record has the rest.
func jsonFields(t *testing.T) (lines []string) {
	files, _ := filepath.Glob("*.go") // the pattern is well formed
	field := regexp.MustCompile(`(\S+) +.json:"([\w,]+)"`)
	// The record names each file without the prefix that only sorts it into a family.
	family := regexp.MustCompile(`^(bulk|event|queue|store|task)_|\.go$`)
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range field.FindAllStringSubmatch(string(text), -1) {
			lines = append(lines, fmt.Sprintf("JSON of %s: %s %s", family.ReplaceAllString(file, ""), match[2], match[1]))
		}
	}
	return lines
}

func TestCommandsInTheManualAndTheHelpParse(t *testing.T) {
	blocks := manual.Blocks(t, "../..", "(?:sh|console|crontab)")
	for cmd := range commands(newRoot()) {
		blocks = append(blocks, manual.Block{Place: cmd.CommandPath(), Code: cmd.Example})
	}
	blocks = append(blocks, deployed(t, "delayq.service", `ExecStart=\S+ (.*)`), deployed(t, "kubernetes.yaml", `args: \[(.*)\]`))
	call := regexp.MustCompile(`(?m)(?:^|[$|*&;] |^ +|[$<]\()(?:\w+=\S* )*delayq ((?:'[^']*'|"[^"]*"|[^'"|&#<>);\n])*)`)
	word := regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	var count int
	for _, block := range blocks {
		for _, match := range call.FindAllStringSubmatch(strings.ReplaceAll(block.Code, "\\\n", ""), -1) {
			args := word.FindAllString(match[1], -1)
			for i := range args {
				args[i] = strings.Trim(args[i], `'"`)
			}
			if count++; parseCommand(args) != nil {
				t.Errorf("%s: delayq %s: %v", block.Place, match[1], parseCommand(args))
			}
		}
	}
	if count < len(blocks) {
		t.Errorf("found only %d commands in %d blocks", count, len(blocks))
	}
}

// deployed returns the command in a deployment file, given a pattern that finds its arguments.
func deployed(t *testing.T, file, pattern string) manual.Block {
	text, err := os.ReadFile(filepath.Join("../../examples/deploy", file))
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if match == nil {
		t.Fatalf("found no command in %s: %v", file, err)
	}
	return manual.Block{Place: file, Code: "delayq " + strings.ReplaceAll(string(match[1]), ", ", " ")}
}

func parseCommand(args []string) error {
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
