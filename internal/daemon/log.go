package daemon

import (
	"log/slog"
	"path/filepath"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/superfarm/superfarm/internal/platform/config"
)

// newLogger returns a logger that writes JSON lines to logs/daemon.log, and
// warnings as text to opts.Log.
func newLogger(opts Options, settings *config.File) (_ *slog.Logger, closeLog func()) {
	limits := settings.Current().Logging
	file := &lumberjack.Logger{Filename: filepath.Join(opts.Home.Logs(), "daemon.log"), MaxSize: limits.MaxMB, MaxBackups: limits.Keep}
	handlers := []slog.Handler{slog.NewJSONHandler(file, &slog.HandlerOptions{Level: settingLevel{settings}})}
	if opts.Log != nil {
		handlers = append(handlers, slog.NewTextHandler(opts.Log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	return slog.New(slog.NewMultiHandler(handlers...)), func() { file.Close() }
}

// settingLevel follows the setting logging.level.
type settingLevel struct{ settings *config.File }

func (l settingLevel) Level() slog.Level {
	switch l.settings.Current().Logging.Level {
	case "debug":
		return slog.LevelDebug
	case "warning":
		return slog.LevelWarn
	case "error":
		return slog.LevelError
	default:
		return slog.LevelInfo
	}
}
