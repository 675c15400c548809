package main

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/grpclog"
)

const logFormatFlag = "log-format"

// newLogger logs to standard error in the chosen format. Both quote any value that has a control character.
func newLogger(cmd *cobra.Command) *slog.Logger {
	if log, ok := cmd.ErrOrStderr().(jsonLog); ok {
		return log.logger
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

func logsJSON(cmd *cobra.Command) bool {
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

// wantsJSON reads the value of --log-format.
func wantsJSON(format string) (bool, error) {
	if format != "text" && format != "json" {
		return false, errors.New("write text or json")
	}
	return format == "json", nil
}

// logAsJSON makes JSON of all that the commands write to standard error from now on.
func logAsJSON(cmd *cobra.Command) {
	if !logsJSON(cmd) {
		cmd.Root().SetErr(jsonLog{slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))})
	}
}

// redirectLibraryLogs takes in what libraries would print by themselves. It must be
// called before any use of gRPC.
func redirectLibraryLogs(cmd *cobra.Command) {
	slog.SetDefault(newLogger(cmd)) // also for package log
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, slog.NewLogLogger(newLogger(cmd).Handler(), slog.LevelError).Writer()))
}

// asksForJSONLog reads the format from a command line that could not be parsed as a whole.
func asksForJSONLog(args []string) bool {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	format := flags.String(logFormatFlag, os.Getenv(variableOf(logFormatFlag)), "")
	_ = flags.Parse(args) // the first parser's error is the one to report
	return *format == "json"
}
