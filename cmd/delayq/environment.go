package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	// allFromEnvironment is the annotation of a command that has a variable for each flag.
	allFromEnvironment = "delayq_all_from_environment"
	// setByVariable is the annotation of a flag whose value came from its variable.
	setByVariable = "delayq_set_by_variable"
)

// variableOf returns the name of a flag's variable, such as DELAYQ_DATA_DIR for data-dir.
func variableOf(flag string) string {
	return "DELAYQ_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment gives each flag that has a variable, and is not on the command line, that variable's value.
func readEnvironment(cmd *cobra.Command) (err error) {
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
	case "prefix", logFormatFlag:
		return true
	case "store", "queue": // [setting] reads these, for commands that treat the flag and the variable differently
		return false
	case "help":
		return false
	default:
		return cmd.Annotations[allFromEnvironment] != ""
	}
}

// readVariable takes an empty variable for an unset one. Its error leaves out the
// value, which may be a secret in the wrong place.
func readVariable(cmd *cobra.Command, flag *pflag.Flag) error {
	variable := variableOf(flag.Name)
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

func isFromVariable(flag *pflag.Flag) bool { return flag.Annotations[setByVariable] != nil }

// variablesInUse names the variables that have set flags, for an error that names only the
// flag or the setting. It returns "" if there are none.
func variablesInUse(cmd *cobra.Command) string {
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if isFromVariable(flag) && flag.Name != logFormatFlag {
			names = append(names, variableOf(flag.Name))
		}
	})
	if len(names) == 0 {
		return ""
	}
	return "Settings were taken from " + strings.Join(names, ", ") + "."
}
