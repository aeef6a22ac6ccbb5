package tweak

import (
	"context"
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
)

// Extra is an extra of an intent. Its Value is a string, bool, int32, int64 or float64.
type Extra struct {
	Name  string
	Value any
}

func (e Extra) option() string {
	switch e.Value.(type) {
	case bool:
		return "--ez"
	case int32:
		return "--ei"
	case int64:
		return "--el"
	case float64:
		return "--ed"
	}
	return "--es"
}

// Launch does what an app's icon does, with extras. No error holds one of them.
func Launch(ctx context.Context, d *device.Device, pkg string, extras []Extra) error {
	if len(extras) == 0 {
		_, err := d.Launch(ctx, pkg, "")
		return err
	}
	icon, err := d.Launcher(ctx, pkg)
	if err != nil {
		return err
	}
	argv := []string{"am", "start", "-W", "-a", "android.intent.action.MAIN", "-c", "android.intent.category.LAUNCHER", "-n", icon.String()}
	for _, e := range extras {
		argv = append(argv, e.option(), e.Name, fmt.Sprint(e.Value))
	}
	said, err := run(ctx, d, "launch "+pkg, argv...)
	switch {
	case strings.Contains(said, "Unknown option: --ed"):
		return api.Errorf(api.CodeRefused, "could not launch %s: this Android's shell cannot pass a decimal number to an app; put it in quotes to pass it as text", pkg)
	case err == nil && !strings.Contains(said, "Status:"): // up to Android 14, am exits with 0 on an error
		return failed("launch "+pkg, said)
	}
	return err
}

// Kill ends an app as the system does when memory is short: only if it is in the background.
func Kill(ctx context.Context, d *device.Device, pkg string) error {
	if err := device.CheckPackage(pkg); err != nil {
		return err
	}
	_, err := run(ctx, d, "kill "+pkg, "am", "kill", pkg)
	return err
}
