package simdroid

import (
	"bytes"
	"context"
	"path"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/junit"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// runJUnit is the runner of every test APK.
func (s *system) runJUnit(ctx context.Context, in *instrumentation) (int, bundle) {
	target := in.TargetPackage
	return junit.Run(ctx, junit.Process{
		Target: target, PID: in.pid, SDK: s.sdk, Args: in.args,
		Status:     func(code int, b junit.Bundle) { in.status(code, b) },
		Log:        func(priority byte, tag, message string) { s.Log(priority, tag, in.pid, message) },
		Automate:   in.automate,
		Screenshot: func() []byte { return s.capture(true, false) },
		WriteFile:  func(name string, data []byte) error { return s.writeAsApp(target, path.Clean(name), data) },
		Load:       func(name string) []byte { return s.Load(target, name) },
		Save:       func(name string, data []byte) error { return s.Save(target, name, data) },
	}, func() (*junit.Suite, error) {
		file := s.apkPaths(in.pkg)[0]
		info, _ := s.fs.Stat(vfs.Root, file)
		f, err := s.fs.Open(vfs.Root, file, vfs.Read)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return junit.Open(f, info.Size)
	})
}

// writeAsApp writes where an app may without a permission: in its own folders,
// and among the shared pictures and downloads.
func (s *system) writeAsApp(pkg, name string, data []byte) error {
	if own, ok := strings.CutPrefix(name, "/data/user/0/"+pkg+"/files/"); ok {
		return s.Save(pkg, own, data)
	}
	for _, dir := range []string{"Android/media/" + pkg, "Android/data/" + pkg, "Pictures", "Download"} {
		if strings.HasPrefix(name, "/sdcard/"+dir+"/") {
			if err := s.fs.MkdirAll(vfs.Shell, path.Dir(name)); err != nil {
				return err
			}
			_, err := s.fs.WriteFile(vfs.Shell, name, bytes.NewReader(data))
			return err
		}
	}
	return vfs.ErrPermission
}
