package automation

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/install"
	"github.com/superfarm/superfarm/internal/apps"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// openUploaded opens one of the caller's uploads as an app.
func (s *Service) openUploaded(ctx context.Context, caller *auth.Caller, sum string) (*apps.Build, error) {
	u, err := s.openUpload(caller, sum)
	if err != nil {
		return nil, err
	}
	return s.Apps.Open(ctx, "the app", u.SectionReader, u.Close)
}

// openApp opens the app that a run names, and returns nil if it names none.
func (s *Service) openApp(ctx context.Context, caller *auth.Caller, o api.SuiteOptions) (build *apps.Build, err error) {
	switch {
	case o.App != "" && o.AppID != "":
		err = api.Errorf(api.CodeValidation, "give app or app_id, not both")
	case o.App != "":
		build, err = s.openUploaded(ctx, caller, o.App)
	case o.AppID != "":
		build, err = s.Apps.Take(ctx, caller, o.AppID)
	}
	return build, err
}

func (r *run) openApps(ctx context.Context) error {
	build, err := r.s.openApp(ctx, r.caller, r.SuiteOptions)
	if err != nil {
		return err
	} else if build != nil {
		r.apps = append(r.apps, build)
	}
	for _, sum := range r.moreApps {
		if build, err = r.s.openUploaded(ctx, r.caller, sum); err != nil {
			return err
		}
		r.apps = append(r.apps, build)
	}
	return nil
}

// ensure installs an app unless the Android has this very build, and returns its warnings.
func (st *seat) ensure(ctx context.Context, build *apps.Build) ([]string, error) {
	o := install.Options{InstallOptions: device.InstallOptions{Grant: true, Downgrade: true}, When: install.Different}
	outcome, err := st.run.s.Apps.Put(ctx, st.Device(), build, o, func(api.Progress) { st.say("installing " + build.Package) })
	return outcome.Warnings, err
}
