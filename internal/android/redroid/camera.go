package redroid

import (
	"archive/tar"
	"bytes"
	"fmt"
	"regexp"
	"time"
)

// Where an Android finds its camera's settings and its microphone.
const (
	CameraConfig     = "/vendor/etc/external_camera_config.xml"
	MicrophoneFolder = "/dev/superfarm/mic"

	cameraScript = "/system/etc/init/superfarm-camera.rc"
	videoDevices = 256
)

// NoCamera stands for the number of a video device where there is none.
const NoCamera = -1

// anySize lifts the HAL's own limits, under which it drops a device of more than
// 640x480 that gives more than 7.5 frames a second.
const anySize = `<Device><FpsList><Limit width="7680" height="7680" fpsBound="120.0"/></FpsList></Device>`

var (
	deviceSection = regexp.MustCompile(`(?s)<Device>.*</Device>`)
	xmlComment    = regexp.MustCompile(`(?s)<!--.*?-->`)
)

// CameraArchive returns a tar to unpack at / of a container before it starts. A
// privileged container has all of the host's video devices, so it has init remove
// each but the Android's own, and the external camera HAL ignore them. Of config,
// which is the image's CameraConfig or nil, the section Device is kept.
func CameraArchive(own int, config []byte) []byte {
	// By post-fs ueventd has made its nodes, and no HAL runs yet.
	script := []byte("on post-fs\n    chown root audioserver /dev/superfarm\n    chmod 0750 /dev/superfarm\n")
	settings := []byte("<ExternalCamera>\n<Provider><ignore>\n")
	for n := range videoDevices {
		if n == own {
			script = fmt.Appendf(script, "    chown cameraserver camera /dev/video%d\n    chmod 0660 /dev/video%[1]d\n", n)
			continue
		}
		script = fmt.Appendf(script, "    rm /dev/video%d\n", n)
		settings = fmt.Appendf(settings, "<id>%d</id>\n", n)
	}
	section := deviceSection.Find(xmlComment.ReplaceAll(config, nil))
	if section == nil {
		section = []byte(anySize)
	}
	settings = fmt.Appendf(settings, "</ignore></Provider>\n%s\n</ExternalCamera>\n", section)

	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	add := func(path string, text []byte) { // writing to memory cannot fail
		_ = w.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o644, Size: int64(len(text)), ModTime: time.Unix(0, 0)})
		_, _ = w.Write(text)
	}
	add(cameraScript, script)
	add(CameraConfig, settings)
	_ = w.Close()
	return archive.Bytes()
}
