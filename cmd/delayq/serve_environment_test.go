package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delayq/delayq/cmd/delayq/internal/env"
	"github.com/delayq/delayq/delayqueue"
)

// parsedCommand returns a command whose flags are parsed, and clears their variables.
func parsedCommand(t *testing.T, line string) *cobra.Command {
	t.Helper()
	cmd, rest, err := newRoot().Find(strings.Fields(line))
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err != nil {
		t.Fatal(err)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { t.Setenv(env.VariableOf(flag.Name), "") })
	return cmd
}

// recordedValue takes the place of a flag's value, and accepts any text.
type recordedValue struct {
	pflag.Value
	texts []string
}

func (v *recordedValue) Set(text string) error {
	v.texts = append(v.texts, text)
	return nil
}

func TestEveryFlagOfServeHasAVariable(t *testing.T) {
	// Kubernetes sets these for a Service named delayq, and consume sets the rest for its command.
	taken := []string{"DELAYQ_PORT", "DELAYQ_SERVICE_HOST", "DELAYQ_SERVICE_PORT", "DELAYQ_SERVICE_PORT_HTTP"}
	for _, pair := range taskEnv(new(delayqueue.Task)) {
		name, _, _ := strings.Cut(pair, "=")
		taken = append(taken, name)
	}
	parsedCommand(t, "serve").Flags().VisitAll(func(flag *pflag.Flag) {
		t.Run(flag.Name, func(t *testing.T) {
			if variable := env.VariableOf(flag.Name); flag.Name != "queue" && slices.Contains(taken, variable) {
				t.Errorf("%s already has another meaning", variable)
			}
			if got := valuesOfServe(t, flag.Name, ""); !slices.Equal(got, []string{"from-variable"}) {
				t.Errorf("with the variable alone it got %q", got)
			}
			if got := valuesOfServe(t, flag.Name, "from-flag"); !slices.Equal(got, []string{"from-flag"}) {
				t.Errorf("with the flag too it got %q", got)
			}
			if serve, _, _ := newRoot().Find([]string{"serve"}); strings.Contains(serve.UsageString(), "from-variable") {
				t.Error("help prints the variable's value")
			}
		})
	})
}

// valuesOfServe sets a flag's variable, and the flag unless given is empty. It returns the values that serve gets.
func valuesOfServe(t *testing.T, name, given string) []string {
	t.Helper()
	cmd := parsedCommand(t, "serve")
	t.Setenv(env.VariableOf(name), "from-variable")
	value, readAtUse := &recordedValue{Value: cmd.Flag(name).Value}, name == "store" || name == "queue"
	if !readAtUse {
		cmd.Flag(name).Value = value
	}
	if given != "" {
		_ = cmd.Flags().Set(name, given) // these values take any text
	}
	if err := env.Read(cmd); err != nil {
		t.Fatal(err)
	}
	if readAtUse {
		return []string{env.Setting(cmd, name, "")}
	}
	return value.texts
}

func TestOtherCommandsLeaveTheVariablesOfServe(t *testing.T) {
	cmd := parsedCommand(t, "consume")
	t.Setenv("DELAYQ_LISTEN", "not an address")
	t.Setenv("DELAYQ_JSON", "true")
	if err := env.Read(cmd); err != nil || cmd.Flag("json").Value.String() != "false" {
		t.Errorf("got %v, and --json=%s", err, cmd.Flag("json").Value)
	}
}

func TestWhichStoreIsServed(t *testing.T) {
	const store = "DELAYQ_STORE=etcd://db "
	for _, c := range []struct{ variables, flags, want string }{
		{"", "", "embedded"},
		{store, "", "given"},
		{store + "DELAYQ_EMBEDDED=false", "", "given"},
		{"DELAYQ_DATA_DIR=d", "", "embedded"},
		{store, "--data-dir d", "embedded"},
		{store + "DELAYQ_QUOTA=1GiB", "--data-dir d", "embedded"},
		{"DELAYQ_DATA_DIR=d DELAYQ_EMBEDDED=true", "--store etcd://db", "given"},
		{store + "DELAYQ_DATA_DIR=d DELAYQ_EMBEDDED=true", "", "embedded"},
		{store + "DELAYQ_DATA_DIR=d", "", "DELAYQ_DATA_DIR is for the embedded store"},
		{"", "--store etcd://db --data-dir d", "does not go with --store"},
	} {
		cmd := parsedCommand(t, "serve "+c.flags)
		for pair := range strings.FieldsSeq(c.variables) {
			name, value, _ := strings.Cut(pair, "=")
			t.Setenv(name, value)
		}
		if err := env.Read(cmd); err != nil {
			t.Fatal(err)
		}
		source, got := storeFlags{embedded: cmd.Flag("embedded").Value.String() == "true"}, "embedded"
		if err := source.check(cmd, "127.0.0.1:0"); err != nil {
			got = err.Error()
		} else if source.storeIsGiven(cmd) {
			got = "given"
		}
		if got != c.want && (!strings.Contains(c.want, " ") || !strings.Contains(got, c.want)) {
			t.Errorf("%s serve %s: got %q, want %q", c.variables, c.flags, got, c.want)
		}
	}
}
