// Package integration_test tests the helper apps through a whole daemon.
package integration_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/uia2"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

func TestTheRealServerIsInstalledAndReplaced(t *testing.T) {
	f, ctx := dt.Start(t), t.Context()
	f.Do(api.ActionStart, f.Sims(1, "no-server"))
	f.Sh(1, "am start dev.superfarm.notes")
	for _, find := range []string{"desc:New note", "id:body"} {
		at := dt.Must(f.Screen(ctx, 1, client.ScreenOptions{Find: find}))(t).Elements[0].Bounds
		f.Sh(1, fmt.Sprintf("input tap %d %d", at[0]+9, at[1]+9))
	}
	typed := func(text string) string {
		answer := dt.Must(f.TypeText(ctx, api.TextRequest{InputTarget: api.InputTarget{IDs: []int{1}}, Value: text}))(t)
		return answer.Results[1].Detail
	}
	if failure := typed("é"); !strings.Contains(failure, "sf helpers fetch") {
		t.Errorf("without the helper: %s", failure)
	}

	archive := dt.Must(os.Open(lab.UIAutomator2(t, "package.tgz")))(t)
	defer archive.Close()
	dt.Must(f.AddHelper(ctx, client.Upload{Name: "p.tgz", Body: archive, Size: dt.Must(archive.Stat())(t).Size()}))(t)
	// A build of a user's own, and a newer one.
	other := dt.Must(os.ReadFile(lab.APK(t, lab.APKOptions{Package: uia2.ServerPackage, VersionCode: 999})))(t)
	f.Done(f.Push(ctx, "1", dt.File("other.apk", string(other)), client.PushOptions{Remote: "/sdcard/"}))
	f.Sh(1, "pm install /sdcard/other.apk")

	if got := typed("Zoë"); got != "typed" {
		t.Fatal(got)
	}
	if got := dt.Must(f.Screen(ctx, 1, client.ScreenOptions{Find: "id:body"}))(t).Elements[0].Text; got != "Zoë" {
		t.Errorf("the field holds %q", got)
	}
	for _, apk := range uia2.APKs() {
		if sum := f.Sh(1, "f=$(pm path "+apk.Package+"); sha256sum ${f#package:}"); !strings.HasPrefix(sum, apk.SHA256) {
			t.Errorf("%s is %s", apk.Package, sum)
		}
	}

	// What is installed needs the farm's copy no more.
	if removed := dt.Must(f.RemoveHelper(ctx, "uiautomator2"))(t); removed.State != api.HelperAbsent {
		t.Errorf("%+v", removed)
	}
	f.Sh(1, "uiautomator dump") // which is yielded to
	if got := typed("é"); got != "typed" {
		t.Error(got)
	}
}
