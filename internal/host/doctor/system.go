package doctor

import (
	"context"
	"net"
	"os"
	"os/exec"
	"runtime"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/host"
)

// system is what no file of a host.Machine tells.
type system struct {
	os, arch string
	pageSize int
	uid      int
	getenv   func(string) string
	findADB  func() (string, error)
	lookPath func(string) (string, error)
	dial     func(ctx context.Context, socket string) error
	mayWrite func(path string) bool
	freeMB   func(path string) (mb int64, known bool)
	synced   func() (synced, known bool)
}

func thisSystem() system {
	return system{
		os: runtime.GOOS, arch: runtime.GOARCH, pageSize: os.Getpagesize(), uid: os.Geteuid(),
		getenv: os.Getenv, findADB: adb.FindProgram, lookPath: exec.LookPath,
		dial: dial, mayWrite: mayWrite, freeMB: freeMB, synced: synced,
	}
}

func freeMB(path string) (mb int64, known bool) {
	free, known := host.FreeBytes(path)
	return free >> 20, known
}

func dial(ctx context.Context, socket string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return err
	}
	return conn.Close()
}
