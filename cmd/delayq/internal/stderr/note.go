// Package stderr writes notes, warnings and logs to a command's standard error, as text or as JSON.
package stderr

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
)

// Note prints one line on standard error. The arguments may be a user's text.
func Note(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), output.Escape(fmt.Sprintf(format, args...)))
}

// Warn prints a warning, if there is one.
func Warn(cmd *cobra.Command, warning string) {
	switch {
	case warning == "":
	case IsJSON(cmd):
		Logger(cmd).Warn(warning)
	default:
		Note(cmd, "warning: %s", warning)
	}
}
