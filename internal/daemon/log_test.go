package daemon

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/mask"
)

func TestTheLogHasNoSecret(t *testing.T) {
	const secret = `hunter"22`
	var terminal bytes.Buffer
	dir := home.Dir(t.TempDir())
	log, closeLog := newLogger(Options{Home: dir, Log: &terminal}, config.OpenAnyway(dir.Config()), func() *mask.Masker { return mask.New(secret) })
	log.With("a", secret).Warn("it said "+secret, "error", errors.New("no "+secret))
	closeLog()
	file, _ := os.ReadFile(dir.Path("logs", "daemon.log"))
	if both := string(file) + terminal.String(); strings.Contains(both, "hunter") || strings.Count(both, mask.Mark) != 6 {
		t.Errorf("got %s", both)
	}
}
