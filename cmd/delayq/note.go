package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
)

// note prints one line on standard error. The arguments may be a user's text.
func note(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), output.Escape(fmt.Sprintf(format, args...)))
}

// warn prints a warning, if there is one.
func warn(cmd *cobra.Command, warning string) {
	switch {
	case warning == "":
	case logsJSON(cmd):
		newLogger(cmd).Warn(warning)
	default:
		note(cmd, "warning: %s", warning)
	}
}
