// Package integration_test tests desktop windows through a whole daemon.
package integration_test

import (
	"testing"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestMain(m *testing.M) { dt.Main(m) }
