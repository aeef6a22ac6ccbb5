package datadir

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/lab"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestCopyKeepsWhatCpWould(t *testing.T) {
	from, ours, cps := t.TempDir(), t.TempDir(), t.TempDir()
	sh(t, from, `mkdir -p system 'a b/closed'; echo one >system/file; ln system/file 'a b/twin'; ln -s /etc/passwd out; ln -s absent dangling
		truncate -s 64M sparse; echo tail >>sparse; truncate -s 128M sparse; echo x >'a b/closed/in'; : >empty
		[ $(id -u) != 0 ] || chown -h 10042:20042 system system/file out
		chmod 2771 system; chmod 4755 system/file; chmod 500 'a b/closed'; touch -hd 2020-01-02 system/file out system`)
	lab.Check(t, unix.Setxattr(filepath.Join(from, "system"), "user.serial", []byte("7"), 0))
	sh(t, from, "cp -a . "+cps+"; mkfifo pipe")
	t.Cleanup(func() { sh(t, "/", "chmod -R u+w "+from+" "+ours+" "+cps) })
	_, err := Copy(t.Context(), ours, from, Exact)
	lab.Check(t, err)

	const describe = `find . -mindepth 1 -printf '%p %y %m %U:%G %n %T@ %l\n' | sort; find . -type f -exec cksum {} + | sort; du -m sparse`
	if got, want := sh(t, ours, describe), sh(t, cps, describe); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	value := make([]byte, 1)
	if _, err := unix.Getxattr(filepath.Join(ours, "system"), "user.serial", value); string(value) != "7" {
		t.Errorf("the attribute is %q: %v", value, err)
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Copy(ended, t.TempDir(), from, Exact); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled copy: %v", err)
	}
}

func TestCheck(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "mkdir -p data/system data/local usr/local; : >file")
	for name, want := range map[string]string{"data": "", "usr": "not an Android's /data", "file": "has no folder", "absent": "has no folder"} {
		if err := Check(filepath.Join(dir, name)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestClearShaderCachesStaysInside(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, `mkdir -p data/user_de/0/app/code_cache outside/code_cache; ln -s "$PWD/outside" data/user_de/0/link
		touch outside/code_cache/com.android.skia.shaders_cache; cd data/user_de/0/app/code_cache; touch com.android.opengl.shaders_cache other`)
	lab.Check(t, ClearShaderCaches(filepath.Join(dir, "data")))
	if got := sh(t, dir, "find . -type f -printf '%f\n' | sort"); got != "com.android.skia.shaders_cache\nother\n" {
		t.Errorf("left: %s", got)
	}
	lab.Check(t, os.RemoveAll(filepath.Join(dir, "data", "user_de")))
	lab.Check(t, ClearShaderCaches(filepath.Join(dir, "data")))
}
