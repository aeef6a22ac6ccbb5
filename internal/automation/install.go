package automation

import (
	"context"
	"io"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// app is an uploaded APK. Close it when done.
type app struct {
	*upload
	*apk.Info
}

// openApp opens one of the caller's uploads as an APK that can be installed alone.
func (s *Service) openApp(caller *auth.Caller, sum string) (*app, error) {
	u, err := s.openUpload(caller, sum)
	if err != nil {
		return nil, err
	}
	info, err := apk.Read(u, u.Size())
	switch {
	case err != nil:
		err = api.Errorf(api.CodeValidation, "the app: %w; give a plain .apk, as a build makes it", err)
	case info.Split != "" || info.NeedsSplits:
		err = api.Errorf(api.CodeValidation, "the app is one part of a split app, which cannot be installed alone; build a universal APK")
	default:
		err = device.CheckPackage(info.Package)
	}
	if err != nil {
		u.Close()
		return nil, err
	}
	return &app{u, info}, nil
}

func (r *run) openApps() error {
	for _, sum := range append([]string{r.App}, r.moreApps...) {
		if sum == "" {
			continue
		}
		a, err := r.s.openApp(r.caller, sum)
		if err != nil {
			return err
		}
		r.apps = append(r.apps, a)
	}
	return nil
}

// ensure installs an app unless the Android has this very build. Only the device
// can say: a rebuild keeps its versionCode, and anyone may have installed another.
func (st *seat) ensure(ctx context.Context, a *app) error {
	if st.Device().InstalledHash(ctx, a.Package) == a.sha256 {
		return nil
	}
	st.say("installing " + a.Package)
	limit := st.run.s.Config().Control.InstallTimeout.Duration()
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		api.Errorf(api.CodeTimeout, "the install had not ended after %s; if the device is only slow, raise control.install_timeout", limit))
	defer cancel()
	return st.Device().Install(ctx, io.NewSectionReader(a, 0, a.Size()), a.Size(), device.InstallOptions{Grant: true, Downgrade: true})
}
