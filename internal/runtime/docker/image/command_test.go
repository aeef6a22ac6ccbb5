package image_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

// The built sf, by a user who is not root, with the stand-in for Android.
func TestAsAUser(t *testing.T) {
	g := sharedRegistry(t, dockerlab.Shared(t))
	name, release := g.address+"/user:12", make(chan struct{})
	first := g.push(t, name, bulk())
	base := g.heldBack(t, name, first.layer, release)
	f := farmlab.Start(t, "android.images.12.base="+base)
	says := func(wantCode int, command string, words ...string) {
		t.Helper()
		output, code := f.Try(strings.Fields(command)...)
		if code != wantCode {
			t.Fatalf("sf %s ended with %d:\n%s", command, code, output)
		}
		holds(t, output, words...)
	}

	// The layer ends only when its progress has been printed.
	pull := lab.Start(t, f.Command("image", "pull", "12"))
	pull.AwaitOutput(t, "pulling "+base+": downloading, ")
	close(release)
	pull.AwaitOutput(t, "Android 12 starts from")
	was, now := api.ShortDigest(first.id), api.ShortDigest(g.push(t, name, files{}).id)
	says(1, "image pull 12 --update", "has changed")
	says(0, "image ls", base+" 12 changed "+now, "was "+was, "sf image accept "+base+" "+now)
	// Nor does a holder get a container from it.
	f.Run("create", "--android", "12")
	says(1, "start 1", "sf image accept")
	says(1, "lease acquire 1 --wait-for 0", "has not booted")
	f.Run("rm", "1", "--yes", "--no-backup")
	says(0, "image accept 12 "+now, "in place of "+was)
	says(0, "image pull 12", "Android 12 starts from "+base+" ("+now+")")

	pem, _ := authority(t, "Proxy")
	f.WriteFile("proxy.pem", pem)
	f.WriteFile("gapps.tar", string(files{"system/product/" + gms: ""}.tar()))
	f.WriteFile("houdini.tar", string(files{"prebuilts/lib64/libhoudini.so": ""}.tar()))
	f.WriteFile("hostile.tar", string(files{"system/../../x": ""}.tar()))
	says(2, "image build 13 --add a/x.zip --add b/x.zip", "two files are named x.zip")
	says(0, "image build 13 --add gapps.tar --add houdini.tar --add proxy.pem", built, "Play services", "1 CA certificate")
	says(1, "image build 13 --remove gapps.tar --add hostile.tar", "leads out of the archive")
	says(0, "image ls", "gapps.tar, houdini.tar, proxy.pem")
	f.Run("create")
	f.Run("start", "1")
	says(0, "info 1", "Image "+built, "Play services present", "ARM translator "+translator("libhoudini.so"), "Added CAs CN=Proxy")
	says(0, "shell 1 getprop ro.setupwizard.mode", "DISABLED")

	// The sidecar is this very sf, beside the real OpenVPN.
	sidecar := f.Prefix + "-net-1"
	holds(t, f.Engine.Docker(t, "exec", sidecar, "openvpn", "--version"), "OpenVPN 2.")
	lab.Here(t).Sh(t, `cmp /proc/$1/exe $2`, strconv.Itoa(f.Engine.PID(t, sidecar)), f.Program)

	says(0, "image build 13 --remove gapps.tar --remove houdini.tar --remove proxy.pem", "starts from redroid/redroid:13.0.0-latest")
	if f.Engine.Command("image", "inspect", built).Run() == nil {
		t.Errorf("%s keeps its name while an Android runs it", built)
	}
	says(0, "info 1", "Play services present") // it runs on as it was started
	f.Run("restart", "1")
	says(0, "info 1", "Play services absent", "ARM translator absent", "Added CAs none")
	says(0, "lease acquire 1 --wait-for 0", "has Android 1")
}
