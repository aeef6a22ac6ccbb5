//go:build !unix

package runner

import (
	"errors"
	"os"
	"os/exec"

	"github.com/superfarm/superfarm/internal/platform/confine"
)

func kept(*confine.Rules, []string, *os.File) (*exec.Cmd, error) {
	return nil, errors.New("the bridge needs Linux or macOS")
}
