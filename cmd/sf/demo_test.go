package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/cli"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/lab"
)

func TestTheDemoAtATerminalTriesTheBrowserAndThenPrintsTheLink(t *testing.T) {
	farm := t.TempDir()
	lab.Check(t, os.WriteFile(filepath.Join(farm, "config.yaml"), []byte(lab.Settings), 0o600))
	t.Setenv("BROWSER", "/no/such/browser")
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	screen, stdout := io.Pipe()
	var stderr strings.Builder
	go func() {
		defer stdout.Close()
		streams := cli.IOStreams{Out: &term.Output{W: stdout, Terminal: true}, Err: &term.Output{W: &stderr}}
		cli.Main(ctx, []string{"demo", "--count", "1", "--port", "0", "--home", farm}, streams, serve)
	}()
	linked := false
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		if strings.Contains(lines.Text(), "/#/?code=") {
			linked = true
			interrupt()
		}
	}
	if !linked || !strings.Contains(stderr.String(), "Cannot open a browser") {
		t.Errorf("a link: %t, after %q", linked, &stderr)
	}
}
