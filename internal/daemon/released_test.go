package daemon_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// TestAReleasedHomeOpensWhole keeps the promise that what a release stored opens
// in every later one. Each archive was written by that release, and is never
// made again; its secrets guard nothing.
func TestAReleasedHomeOpensWhole(t *testing.T) {
	t.Parallel()
	archives := dt.Must(filepath.Glob("testdata/home-*.tar.gz"))(t)
	if len(archives) == 0 {
		t.Fatal("no homes")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			f, ctx := dt.New(t), t.Context()
			dt.Must(exec.Command(lab.Program(t, "tar"), "--no-same-owner", "-xzf", archive, "-C", string(f.Home)).Output())(t)
			f.Serve()

			f.AwaitState(1, api.StateBooted)
			if a := f.Android(1); a.Name != "kept" || a.Tags[0] != "qa" || a.Screen.Width != 400 || a.Reverses[0].Port != 8080 {
				t.Errorf("got %+v", a)
			}
			if got := f.Sh(1, "cat /sdcard/mark; settings get system font_scale"); got != "kept\n1.15\n" {
				t.Errorf("its data: %q", got)
			}
			for pkg, shows := range map[string]string{"dev.superfarm.notes": "regex:Kept.*", "com.example.coffee": "Flat white"} {
				f.Done(f.LaunchApp(ctx, api.LaunchRequest{AppRequest: api.AppRequest{Selection: api.Selection{Selector: "1"}, Package: pkg}}))
				if got := dt.Must(f.Screen(ctx, 1, client.ScreenOptions{Find: shows}))(t); len(got.Elements) == 0 {
					t.Errorf("%s does not show %s", pkg, shows)
				}
			}

			if run, command := f.Done(f.Task(ctx, "t2")), f.Done(f.Task(ctx, "t4")); len(run.Output[1].Run.Steps) != 7 || command.Output[1].Shell.Stdout != "printed\n" {
				t.Errorf("old tasks: %+v, %+v", run, command)
			}
			f.Faults(2) // which lets the start that was left unfinished end
			f.Done(f.Task(ctx, "t5"))

			token := strings.TrimSpace(string(dt.Must(os.ReadFile(f.Home.Path("reader-token")))(t)))
			if got := f.Raw("GET /api/auth/me", "", dt.Bearer(token)).Body; !strings.Contains(got, `"scope":"read","all_androids":false,"androids":[1]`) {
				t.Errorf("the named token: %s", got)
			}
			if keys := dt.Must(f.ADBKeys(ctx))(t).Keys; len(keys) != 1 || keys[0].Name != "guest" {
				t.Errorf("ADB keys: %+v", keys)
			}
			if verdict := dt.Must(f.VerifyAudit(ctx))(t); !verdict.OK || verdict.Entries < 10 || dt.Must(f.System(ctx))(t).Name != "Fixture" {
				t.Errorf("the audit log: %+v", verdict)
			}
		})
	}
}
