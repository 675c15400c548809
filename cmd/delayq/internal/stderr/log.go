package stderr

import (
	"errors"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/grpclog"
)

// FormatFlag is the name of the flag that chooses between text and JSON.
const FormatFlag = "log-format"

// Logger logs to standard error in the chosen format. Both formats quote any value that has a control character.
func Logger(cmd *cobra.Command) *slog.Logger {
	if log, ok := cmd.ErrOrStderr().(jsonLog); ok {
		return log.logger
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

// IsJSON reports whether [UseJSON] has been called.
func IsJSON(cmd *cobra.Command) bool {
	_, ok := cmd.ErrOrStderr().(jsonLog)
	return ok
}

// jsonLog takes the place of standard error while logs are JSON. Whatever is printed to it
// becomes a record for each line, so no note and no output of a task's command breaks the format.
type jsonLog struct{ logger *slog.Logger }

// Write holds nothing back for the end of a line, since several commands may be writing.
func (l jsonLog) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			l.logger.Info(line)
		}
	}
	return len(text), nil
}

// ParseFormat reads the value of --log-format, and reports whether it asks for JSON.
func ParseFormat(format string) (bool, error) {
	if format != "text" && format != "json" {
		return false, errors.New("write text or json")
	}
	return format == "json", nil
}

// UseJSON turns everything that the commands write to standard error into JSON, from now on.
func UseJSON(cmd *cobra.Command) {
	if !IsJSON(cmd) {
		cmd.Root().SetErr(jsonLog{slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))})
	}
}

// RedirectLibraryLogs sends the logs of libraries to the command's logger. It must be
// called before any use of gRPC.
func RedirectLibraryLogs(cmd *cobra.Command) {
	slog.SetDefault(Logger(cmd)) // also for package log
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, slog.NewLogLogger(Logger(cmd).Handler(), slog.LevelError).Writer()))
}
