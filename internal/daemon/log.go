package daemon

import (
	"log/slog"
	"path/filepath"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/mask"
)

// newLogger returns a logger that writes JSON lines to logs/daemon.log, and
// warnings as text to opts.Log, both without secrets.
func newLogger(opts Options, settings *config.File, masker func() *mask.Masker) (_ *slog.Logger, closeLog func()) {
	limits := settings.Current().Logging
	file := &lumberjack.Logger{Filename: filepath.Join(opts.Home.Logs(), "daemon.log"), MaxSize: limits.MaxMB, MaxBackups: limits.Keep}
	handlers := []slog.Handler{slog.NewJSONHandler(lineWriter(func(line []byte) (int, error) { return file.Write(masker().JSON(line)) }), &slog.HandlerOptions{Level: settingLevel{settings}})}
	if opts.Log != nil {
		masked := lineWriter(func(line []byte) (int, error) { return opts.Log.Write(masker().Bytes(line)) })
		handlers = append(handlers, slog.NewTextHandler(masked, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	return slog.New(slog.NewMultiHandler(handlers...)), func() { file.Close() }
}

// lineWriter is given whole records, as slog's handlers write them, and may change their length.
type lineWriter func(line []byte) (int, error)

func (w lineWriter) Write(line []byte) (int, error) {
	if _, err := w(line); err != nil {
		return 0, err
	}
	return len(line), nil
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
