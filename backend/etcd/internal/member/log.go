package member

import (
	"log/slog"
	"slices"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// firstStartNoise is what a new member logs before its first write reaches the
// disk. It tries again, and succeeds.
const firstStartNoise = "failed to update storage version"

// newLogger passes etcd's errors to a logger and drops the rest. A fatal error
// panics, where etcd would end the process with no word of why.
func newLogger(logger *slog.Logger) *zap.Logger {
	core := logBridge{LevelEnabler: zapcore.ErrorLevel, logger: logger}
	return zap.New(core, zap.WithFatalHook(zapcore.WriteThenPanic))
}

// logBridge is a [zapcore.Core] that writes to slog.
type logBridge struct {
	zapcore.LevelEnabler
	logger *slog.Logger
	fields []zapcore.Field
}

func (b logBridge) With(fields []zapcore.Field) zapcore.Core {
	b.fields = slices.Concat(b.fields, fields)
	return b
}

func (b logBridge) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !b.Enabled(entry.Level) || entry.Message == firstStartNoise {
		return checked
	}
	return checked.AddCore(entry, b)
}

func (b logBridge) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	details := zapcore.NewMapObjectEncoder()
	for _, field := range slices.Concat(b.fields, fields) {
		field.AddTo(details)
	}
	b.logger.Error("embedded etcd reports an error", "err", entry.Message, "details", details.Fields)
	return nil
}

func (logBridge) Sync() error { return nil }
