package engine

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
)

func wrapper(t *testing.T, line string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "wrapper")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+line+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLocate(t *testing.T) {
	t.Setenv("DOCKER_HOST", "")
	answers := wrapper(t, "echo unix:///its.sock")
	for _, c := range []struct {
		settings        config.Docker
		host, complaint string
	}{
		{config.Docker{Binary: "docker"}, "", ""},
		{config.Docker{Binary: answers}, "unix:///its.sock", ""},
		{config.Docker{Binary: answers, Host: "unix:///set.sock"}, "unix:///set.sock", ""},
		{config.Docker{Binary: wrapper(t, "echo no contexts here >&2; exit 1")}, "", "no contexts here"},
		{config.Docker{Binary: wrapper(t, "echo '[]'")}, "", "no address"},
		{config.Docker{Binary: "/no/such/docker"}, "", ""},
		{config.Docker{Binary: "/no/such/wrapper"}, "", "set docker.host"},
	} {
		host, err := Locate(t.Context(), c.settings)
		if host != c.host || (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%+v: got %q, %v", c.settings, host, err)
		}
	}
	t.Setenv("DOCKER_HOST", "unix:///env.sock")
	if host, err := Locate(t.Context(), config.Docker{Binary: answers}); host != "" || err != nil {
		t.Errorf("with $DOCKER_HOST: got %q, %v", host, err)
	}
}

func TestEachCallSaysWhyNoEngineWasFound(t *testing.T) {
	t.Setenv("DOCKER_HOST", "")
	for binary, want := range map[string]string{wrapper(t, "echo permission denied >&2; exit 1"): "permission denied", "/no/such/wrapper": "no such file"} {
		_, reason := Locate(t.Context(), config.Docker{Binary: binary})
		c, err := Unavailable(reason)
		if err != nil {
			t.Fatal(err)
		}
		_, err = c.Info(t.Context(), client.InfoOptions{})
		if err = Explain(c, err); api.CodeOf(err) != api.CodeUnavailable || !strings.HasPrefix(err.Error(), "docker.binary") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", binary, err)
		}
		c.Close()
	}
}

func TestLocateAsksTheRealDocker(t *testing.T) {
	if _, err := exec.LookPath("docker"); err != nil {
		t.Skip("docker is not installed")
	}
	t.Setenv("DOCKER_HOST", "")
	binary := wrapper(t, `exec docker --config `+t.TempDir()+` --host unix:///no/such/other.sock "$@"`)
	if host, err := Locate(t.Context(), config.Docker{Binary: binary}); host != "unix:///no/such/other.sock" {
		t.Errorf("got %q, %v", host, err)
	}
}
