package docker_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestCameraOverlayFenceAndMicrophone(t *testing.T) {
	f := start(t, "media.camera.device_base=240")
	f.Engine.Android(t, "9") // whose built image no other test names
	f.Run("create", "--android", "9", "-n", "2")
	f.Run("set", "1", "camera=true")
	f.refuses("camera install-hal 1", "no camera HAL for Android 9", "overlays/camera/9")

	for _, dir := range []string{"vendor/bin/hw", "vendor/etc", "system/etc"} {
		lab.Check(t, os.MkdirAll(f.Home.Path("overlays/camera/9", dir), 0o755))
	}
	vendor := f.Home.Path("overlays/camera/9/vendor")
	lab.WriteFile(t, vendor, "bin/hw/android.hardware.camera.provider@2.4-external-service", "a program")
	lab.WriteFile(t, vendor, "etc/external_camera_config.xml", `<ExternalCamera><!-- <Device> --><Device><Orientation degree="270"/></Device></ExternalCamera>`)
	lab.WriteFile(t, f.Home.Path("overlays/camera/9/system/etc"), "note", "the stand-in has no /system of its own")
	f.Own()
	f.Run("camera", "install-hal", "all")
	f.Run("start", "all")
	f.holds("sf image ls", f.Run("image", "ls"), "a camera HAL")

	inside := func(id int, path string) string {
		return "/proc/" + strconv.Itoa(f.Engine.PID(t, f.name("android", id))) + "/root" + path
	}
	read := func(id int, path string) string {
		text, err := os.ReadFile(inside(id, path))
		lab.Check(t, err)
		return string(text)
	}
	for id, hasOwn := range map[int]bool{1: true, 2: false} {
		config, script := read(id, "/vendor/etc/external_camera_config.xml"), read(id, "/system/etc/init/superfarm-camera.rc")
		f.holds("the HAL's settings", config, "<id>0</id>", "<id>242</id>", `</Provider> <Device><Orientation degree="270"/></Device>`)
		if strings.Contains(config, "<id>241</id>") == hasOwn || strings.Contains(script, "rm /dev/video241\n") == hasOwn {
			t.Errorf("Android %d is fenced wrongly:\n%s", id, script)
		}
	}

	code := f.WriteFile("code.png", string(dt.Must(os.ReadFile(lab.Media(t, "code.png", "-f lavfi -i color=red:s=8x8 -frames:v 1")))(t)))
	f.holds("sf camera play", f.Run("camera", "play", "1", code, "--mirror=false"), "Added code.png: picture, 8x8", "Android 1: plays code.png")
	if got := lab.Colours(t, []byte(f.Run("camera", "preview", "1", "-o", "-")), 5); got != "black red red red black" {
		t.Errorf("the preview is %s", got)
	}
	status, _ := f.Try("camera", "status")
	f.holds("sf camera status", status, "Android 2: no app sees a picture: its camera is off")
	pipe, err := os.Open(inside(1, "/dev/superfarm/mic/pcm"))
	lab.Check(t, err)
	defer pipe.Close()
	if n, err := pipe.Read(make([]byte, 1920)); n != 1920 {
		t.Errorf("the container's microphone gives %d bytes: %v", n, err)
	}
	if err := os.Remove(pipe.Name()); err == nil {
		t.Error("the container can change the pipe's folder")
	}
	if _, err := os.Stat(inside(2, "/dev/superfarm")); err == nil {
		t.Error("an Android without a camera has a microphone")
	}
}
