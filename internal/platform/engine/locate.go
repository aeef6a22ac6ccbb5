package engine

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
)

const askTimeout = 10 * time.Second

// Locate returns the host for Open. With no other word on it, a docker.binary
// that is not docker itself, by whatever path, is asked where its current context
// leads. If that fails, the error is one for Unavailable.
func Locate(ctx context.Context, settings config.Docker) (host string, err error) {
	if settings.Host != "" || os.Getenv(client.EnvOverrideHost) != "" || settings.Binary == "" || filepath.Base(settings.Binary) == "docker" {
		return settings.Host, nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, settings.Binary, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	answer, err := cmd.Output()
	if host = strings.TrimSpace(string(answer)); err == nil && (!strings.Contains(host, "://") || strings.Contains(host, "\n")) {
		err = errors.New("its answer is no address")
	}
	if err != nil {
		return "", api.Errorf(api.CodeUnavailable, "docker.binary, %.100q, did not say where its engine is (%.200s); mend it or set docker.host, and restart the daemon",
			settings.Binary, strings.TrimSpace(err.Error()+" "+complaint.String()))
	}
	return host, nil
}
