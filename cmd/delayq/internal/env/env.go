// Package env gives flags their values from the DELAYQ_ environment variables.
package env

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
)

const (
	// AllFlags is the annotation of a command that has a variable for each flag.
	AllFlags = "delayq_all_from_environment"
	// setByVariable is the annotation of a flag whose value came from its variable.
	setByVariable = "delayq_set_by_variable"
)

// VariableOf returns the name of a flag's variable, such as DELAYQ_DATA_DIR for data-dir.
func VariableOf(flag string) string {
	return "DELAYQ_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Read gives each flag that has a variable, and is not on the command line, that variable's value.
func Read(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if err == nil && takesVariable(cmd, flag.Name) {
			err = readVariable(cmd, flag)
		}
	})
	return err
}

// takesVariable keeps serve's variables from the other commands. A consumer beside it
// must not take its port from DELAYQ_LISTEN.
func takesVariable(cmd *cobra.Command, flag string) bool {
	switch flag {
	case "prefix", stderr.FormatFlag:
		return true
	case "store", "queue": // [Setting] reads these, for commands that treat the flag and the variable differently
		return false
	case "help":
		return false
	default:
		return cmd.Annotations[AllFlags] != ""
	}
}

// readVariable takes an empty variable for an unset one. Its error leaves out the
// value, which may be a secret in the wrong place.
func readVariable(cmd *cobra.Command, flag *pflag.Flag) error {
	variable := VariableOf(flag.Name)
	value := os.Getenv(variable)
	if flag.Changed || value == "" {
		return nil
	}
	if err := flag.Value.Set(value); err != nil {
		if number, ok := errors.AsType[*strconv.NumError](err); ok {
			err = number.Err
		}
		if flag.Value.Type() == "bool" {
			err = errors.New("write true or false")
		}
		return fmt.Errorf("invalid value in %s: %w", variable, err)
	}
	// A global variable is set for many commands, so one that refuses the flag must not see it as given.
	flag.Changed = cmd.Root().PersistentFlags().Lookup(flag.Name) == nil
	return cmd.Flags().SetAnnotation(flag.Name, setByVariable, []string{variable})
}

// IsFromVariable reports whether [Read] has set a flag.
func IsFromVariable(flag *pflag.Flag) bool { return flag.Annotations[setByVariable] != nil }

// VariablesInUse names the variables that have set flags, for an error that names only the
// flag or the setting. It returns "" if there are none.
func VariablesInUse(cmd *cobra.Command) string {
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if IsFromVariable(flag) && flag.Name != stderr.FormatFlag {
			names = append(names, VariableOf(flag.Name))
		}
	})
	if len(names) == 0 {
		return ""
	}
	return "Settings were taken from " + strings.Join(names, ", ") + "."
}

// Setting returns the value of a flag, or else of its variable, or else fallback. The flag wins even
// if it is empty, so that a script's unset variable is an error and not a write to the default queue.
func Setting(cmd *cobra.Command, flag, fallback string) string {
	if f := cmd.Flag(flag); f.Changed {
		return f.Value.String()
	}
	return cmp.Or(os.Getenv(VariableOf(flag)), fallback)
}
