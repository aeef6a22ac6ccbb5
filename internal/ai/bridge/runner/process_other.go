//go:build !unix

package runner

import (
	"errors"
	"os"
	"syscall"
)

func become([]string) error          { return errors.ErrUnsupported }
func ownGroup() *syscall.SysProcAttr { return nil }
func killGroup(leader *os.Process)   { _ = leader.Kill() }
