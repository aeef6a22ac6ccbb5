package device

import (
	"context"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// hotplugPatience is how long a camera HAL gets to take a new device.
const hotplugPatience = 3 * time.Second

var cameraCount = regexp.MustCompile(`(?m)^Number of camera devices: (\d{1,4})\s*$`)

// Cameras returns how many cameras Android lists.
func (d *Device) Cameras(ctx context.Context) (int, error) {
	const what = "count the cameras"
	// The rest of a phone's dump runs to megabytes.
	out, err := d.shell(ctx, call{what: what, line: "dumpsys media.camera 2>&1 | head -n 30"})
	if err != nil {
		return 0, err
	}
	text := out.all()
	if found := cameraCount.FindStringSubmatch(text); found != nil {
		return strconv.Atoi(found[1])
	}
	if strings.Contains(text, "No camera HAL") || strings.Contains(text, "Can't find service") {
		return 0, nil
	}
	return 0, api.Errorf(api.CodeCommandFailed, "could not %s: dumpsys media.camera answered %.100q", what, text)
}

// ReplugCamera makes a video device's node anew, and returns how many cameras
// Android then lists. The external camera HAL looks at a device only as it
// starts and when a node is created, which a rename does not count as.
func (d *Device) ReplugCamera(ctx context.Context, node string) (count int, err error) {
	const what = "attach the camera"
	spare := path.Join(path.Dir(node), ".sf-camera")
	if out, err := d.shell(ctx, command(what, "test", "-e", node)); err != nil {
		return 0, err
	} else if out.ExitCode != 0 {
		return 0, api.Errorf(api.CodeConflict, "could not %s: the Android started without %s; restart it", what, node)
	}
	line, err := d.asRoot(ctx, "attaching a camera", strings.Join([]string{
		adb.Quote("rm", "-f", spare), adb.Quote("ln", node, spare), adb.Quote("rm", node), adb.Quote("ln", spare, node), adb.Quote("rm", spare),
	}, " && "))
	if err == nil {
		err = d.do(ctx, call{what: what, line: line})
	}
	if err != nil {
		return 0, err
	}
	_, err = poll(ctx, hotplugPatience, func() (bool, error) {
		count, err = d.Cameras(ctx)
		return count > 0, err
	})
	return count, err
}
