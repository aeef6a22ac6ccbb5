//go:build unix

package setup

import (
	"strings"
	"testing"
)

func TestCameraStep(t *testing.T) {
	type files = map[string]string
	const (
		installed = "updates/dkms/v4l2loopback.ko:"
		loaded    = "v4l2loopback 1 0"
		control   = "/usr/bin/v4l2loopback-ctl"
		first     = "/sys/class/video4linux/video101/"
		eight     = "pending; modprobe v4l2loopback devices=8 video_nr=101,102,103,104,105,106,107,108 max_buffers=4 exclusive_caps=0,0,0,0,0,0,0,0; "
		nodes     = "/dev/video101 /dev/video102 /dev/video103 /dev/video104 /dev/video105 /dev/video106 /dev/video107 /dev/video108"
	)
	for name, c := range map[string]struct {
		slots int
		files files
		want  string
	}{
		"not asked for": {0, nil, "absent"},
		"not installed": {1, nil, "blocked; # v4l2loopback is not installed. Fix: sudo apt-get install v4l2loopback-dkms"},
		"0.12":          {9, files{modulesDep: installed, control: "#!/bin/sh"}, eight + "chown 4321 " + nodes + "; # Androids from 9 on get no camera"},
		"0.13": {
			9, files{modulesDep: installed, control: "\x7fELF", "/usr/bin/udevadm": ""},
			eight + "v4l2loopback-ctl add -b 4 -x 0 /dev/video109; udevadm settle; chown 4321 " + nodes + " /dev/video109",
		},
		"another's module": {1, files{"/proc/modules": loaded}, "blocked; # v4l2loopback is loaded without the farm's devices"},
		"another's device": {1, files{"/proc/modules": loaded, first + "max_openers": "", "/dev/video101": ""}, "pending; chown 4321 /dev/video101"},
		"a real camera":    {1, files{"/proc/modules": loaded, first + "name": "", "/dev/video101": ""}, "blocked; # /dev/video101 is a real camera"},
	} {
		r, s := debian(t, c.files), defaults()
		r.write(files{"/usr/bin/chown": ""})
		s.Owner, s.Cameras = 4321, Cameras{Slots: c.slots, Base: 100}
		if got := summary(stepOf(Plan(r.Machine, s, ""), "camera")); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
	if s, err := ParseSettings(`{"cameras":{"slots":3,"base":100}}`); err != nil || s.Cameras != (Cameras{3, 100}) {
		t.Errorf("%+v, %v", s, err)
	}
	if _, err := ParseSettings(`{"cameras":{"slots":3,"base":-7}}`); err == nil {
		t.Error("root takes a negative device")
	}
}
