package image_test

import (
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime/docker/image"
	"github.com/superfarm/superfarm/lab"
)

func (r *rig) plain() (image.Image, error)       { return r.Sidecar(r.t.Context(), nil) }
func (r *rig) withOpenVPN() (image.Image, error) { return r.SidecarWithOpenVPN(r.t.Context(), nil) }

// works runs a sidecar's image, whose program here is echo.
func (r *rig) works(img image.Image) {
	r.t.Helper()
	if got := r.docker("run", "--rm", "--network=none", img.ID); got != "sidecar" {
		r.t.Errorf("it printed %q", got)
	}
}

// alpine returns a base with a shell, and a script in the place of apk.
func alpine(t *testing.T, apk string) files {
	busybox := string(dt.Must(os.ReadFile(lab.Program(t, "busybox")))(t))
	return files{"bin/sh": busybox, "usr/sbin/other": "", "sbin/apk": "#!/bin/sh\n" + apk}
}

func TestTheDefaultBaseIsPinnedByItsDigest(t *testing.T) {
	if _, digest, _ := strings.Cut(config.Default().Docker.SidecarBase, "@sha256:"); len(digest) != 64 {
		t.Errorf("its digest is %q", digest)
	}
}

func TestOpenVPNIsAddedToABaseOnce(t *testing.T) {
	r := start(t)
	base := r.registry.push(t, r.name, alpine(t, `echo "$*" >/usr/sbin/openvpn; read -r id </proc/sys/kernel/random/uuid; echo $id >/run-id`))
	r.settings.Docker.SidecarBase = r.name + "@" + base.digest // as the default is written
	first := dt.Must(r.withOpenVPN())(t)
	r.works(first)
	r.leavesNothing(func() {
		r.restart()
		if img := dt.Must(r.plain())(t); img.ID != first.ID {
			t.Errorf("the same sf gets %s, then %s", first.ID, img.ID)
		}
	})
	was := r.export(first.ID)

	r.Program = r.program()
	r.restart()
	now := r.export(dt.Must(r.withOpenVPN())(t).ID)
	if now["usr/sbin/openvpn"] != "add --no-cache openvpn\n" || now["run-id"] != was["run-id"] {
		t.Errorf("apk was run as %q, in runs %q and %q", now["usr/sbin/openvpn"], was["run-id"], now["run-id"])
	}
	if now["sf"] != string(dt.Must(os.ReadFile(r.Program))(t)) || r.has(first.ID) {
		t.Error("the new sf has not taken the place of the old")
	}
}

// Farms that build at once take the name from each other, and a third may have read it in between.
func TestAFreshImageOutlastsItsName(t *testing.T) {
	other, r := start(t), start(t)
	theirs := dt.Must(other.plain())(t)
	var seen []string
	r.Log = slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if name := a.Value.String(); a.Key == "image" && strings.HasPrefix(name, "superfarm/net:") { // it has just been built
			seen = append(seen, r.docker("image", "inspect", "--format={{.Id}}", name))
			r.docker("tag", theirs.ID, name)
		}
		return a
	}}))
	dt.Must(r.plain())(t) // on no base
	r.registry.push(t, r.name, files{"usr/sbin/openvpn": ""})
	dt.Must(r.withOpenVPN())(t)
	if len(seen) != 2 || !r.has(seen[0]) || !r.has(seen[1]) {
		t.Fatalf("of the two images %q, one is gone", seen)
	}
	r.restart()
	if dt.Must(r.plain())(t); r.has(seen[0]) || r.has(seen[1]) {
		t.Error("the next daemon has not removed them")
	}
}

func TestWithoutOpenVPNOnlyItsUsersAreRefused(t *testing.T) {
	for words, base := range map[string]func(*rig){
		"has neither OpenVPN nor Alpine's apk": func(r *rig) { r.registry.push(r.t, r.name, files{}) },
		"(ERROR: no network)":                  func(r *rig) { r.registry.push(r.t, r.name, alpine(r.t, "echo ERROR: no network >&2; exit 1")) },
		"docker.sidecar_base: cannot pull":     func(r *rig) { r.settings.Docker.SidecarBase += "@" + digestOf(nil) },
	} {
		t.Run(words, func(t *testing.T) {
			r := start(t)
			base(r)
			if img := dt.Must(r.plain())(t); !r.has(r.name) { // on no base at all
				r.works(img)
			}
			r.leavesNothing(func() {
				_, err := r.withOpenVPN()
				if err == nil {
					t.Fatal("it was not refused")
				}
				holds(t, err.Error(), "the sidecar has no OpenVPN", "docker.sidecar_base", words)
			})
		})
	}
}

func TestABaseIsTriedAgainAndPinned(t *testing.T) {
	r := start(t)
	lesser := dt.Must(r.plain())(t)
	r.registry.push(t, r.name, files{"usr/sbin/openvpn": "first"})
	if img := dt.Must(r.plain())(t); img.ID != lesser.ID {
		t.Error("a start that needs no OpenVPN asked the registry again")
	}
	first := dt.Must(r.withOpenVPN())(t)

	r.registry.push(t, r.name, files{"usr/sbin/openvpn": "second"})
	r.docker("pull", r.name)
	if img := dt.Must(r.plain())(t); img.ID != first.ID {
		t.Errorf("got %s, want the one on the pinned base", img.Ref)
	}
	r.Program = r.program()
	r.restart()
	dt.Refused(r.plain())(t, api.CodeConflict, "sf image accept "+r.name)
	dt.Must(r.Accept(t.Context(), r.name, ""))(t)
	if got := r.export(dt.Must(r.plain())(t).ID)["usr/sbin/openvpn"]; got != "second" {
		t.Errorf("its OpenVPN is %q", got)
	}

	r.Program = lab.WriteFile(t, t.TempDir(), "sf", "MZ, as on Windows")
	r.restart()
	dt.Refused(r.plain())(t, api.CodeUnavailable, "not a Linux program")
}
