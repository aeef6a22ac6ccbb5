package inpod

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/host/setup"
	"github.com/superfarm/superfarm/lab"
)

func TestPrepareShieldsTheScriptThatInitReads(t *testing.T) {
	const own = "on early-init\n"
	t.Setenv(KeyEnv, "the key")
	for _, script := range []string{"/system/etc/init/hw/init.rc", "/init.rc", "/other.rc"} {
		image, lent := hosttest.New(t, hosttest.Files{script: own, "/system/etc/fonts.xml": "kept"}), hosttest.New(t, hosttest.Files{Program: "sf"})
		lab.Check(t, prepare(image.Root, lent.Root, lent.Path("report")))
		for _, name := range setup.InitScripts {
			text, err := os.ReadFile(lent.Path(name))
			lab.Check(t, err)
			if shielded := strings.Contains(string(text), "modprobe") && strings.HasSuffix(string(text), own); shielded != (name == script) {
				t.Errorf("with %s, %s holds %q", script, name, text)
			}
		}
		if report := lent.Text("report"); strings.Contains(report, `"shielded":true`) != (script != "/other.rc") || lent.Text(keyFile) != "the key" || lent.Exists(Program) ||
			lent.Text("/system/etc/fonts.xml") != "kept" {
			t.Errorf("with %s, it reports %s", script, report)
		}
	}
	image := hosttest.New(t, hosttest.Files{"/init.rc/inner": ""})
	if err := prepare(image.Root, t.TempDir(), image.Path("report")); err == nil || !strings.Contains(err.Error(), "not a plain file") {
		t.Errorf("with a folder for its script: %v", err)
	}
}

func TestANodeIsFitOnlyWithBinderfs(t *testing.T) {
	const release = "6.8.0"
	module := hosttest.Files{
		"/lib/modules/" + release + "/modules.dep": "kernel/drivers/android/binder_linux.ko:\n", "/boot/config-" + release: "CONFIG_ANDROID_BINDERFS=m\n", "/sbin/modprobe": "",
	}
	for want, files := range map[string]hosttest.Files{
		"":                module,
		"has no binder,":  {},
		"is enforcing":    {"/proc/filesystems": "nodev\tbinder\n", "/sys/fs/selinux/enforce": "1"},
		"has no binderfs": {"/dev/binder1": "", "/dev/binder2": "", "/dev/binder3": ""},
	} {
		m := hosttest.New(t, hosttest.Files{"/proc/sys/kernel/osrelease": release}, files)
		got := prepareNode(t.Context(), m, func(_ context.Context, _ io.Writer, argv ...string) error {
			if strings.HasPrefix(strings.Join(argv, " "), "/sbin/modprobe binder_linux") {
				hosttest.Write(t, m, hosttest.Files{"/proc/filesystems": "nodev\tbinder\n"})
			}
			return nil
		})
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestItDoesNothingOutsideAPod(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	if err := Main(t.Context(), Ready); err == nil || !strings.Contains(err.Error(), "only for the farm's own pods") {
		t.Errorf("got %v", err)
	}
}
