package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/install"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type oneApp struct {
	AppID string `path:"app_id" doc:"An id, or a package."`
}

type libraryUpload struct {
	Filename string `query:"filename" doc:"For a raw body. It is used only in messages: a file is known by its content."`
}

type sideloadQuery struct {
	UploadQuery
	NoGrant    bool `query:"no_grant" doc:"Leave its runtime permissions for the app to ask for."`
	Downgrade  bool `query:"downgrade"`
	AllLocales bool `query:"all_locales" doc:"Install the splits of every language."`
	Ensure     bool `query:"ensure" doc:"Only where it is missing, older or another build."`
}

type matrixQuery struct {
	Selector string `query:"selector" doc:"all if left out."`
	Detail   bool   `query:"detail" doc:"Also read version names, and compare builds by content."`
}

type installedApp struct {
	OneAndroid
	Package string `path:"package"`
}

func (s *Server) addAppRoutes() {
	s.addLibraryRoutes()
	postTask(s, operate("install-app", "apps/install", "Install an app of the library"), s.Apps.Install)
	postTask(s, operate("ensure-app", "apps/ensure", "Install an app of the library where it is missing, older or another build"), s.Apps.Ensure)
	handle(s, uploading("sideload", "apps/sideload", "Install an APK or a bundle without keeping it"),
		func(ctx context.Context, caller *auth.Caller, in *sideloadQuery) (api.Installation, error) {
			upload, err := s.uploadFor(ctx, &in.UploadQuery, nil)
			if err != nil {
				return api.Installation{}, err
			}
			o := install.Options{InstallOptions: device.InstallOptions{Grant: !in.NoGrant, Downgrade: in.Downgrade}, AllLocales: in.AllLocales}
			if in.Ensure {
				o.When = install.Behind
			}
			return s.Apps.Sideload(ctx, caller, in.Selector, upload, o)
		})
	handle(s, route{id: "app-matrix", pattern: "GET /api/apps/matrix", scope: api.ScopeRead, summary: "Say which Android has which version of which app"},
		func(ctx context.Context, caller *auth.Caller, in *matrixQuery) (api.AppMatrix, error) {
			return s.Apps.Matrix(ctx, caller, in.Selector, in.Detail)
		})

	postTask(s, operate("enable-app", "apps/enable", "Enable an app"), s.Control.EnableApp)
	postTask(s, operate("disable-app", "apps/disable", "Disable an app, and keep its data"), s.Control.DisableApp)
	postTask(s, operate("grant-permission", "apps/grant", "Grant an app's runtime permissions"), s.Control.Grant)
	postTask(s, operate("revoke-permission", "apps/revoke", "Revoke an app's runtime permissions"), s.Control.Revoke)
	handle(s, route{id: "list-permissions", pattern: "GET /api/instances/{id}/apps/{package}/permissions", scope: api.ScopeRead, summary: "List an installed app's permissions"},
		func(ctx context.Context, caller *auth.Caller, in *installedApp) (api.PermissionList, error) {
			return s.Control.Permissions(ctx, caller, in.ID, in.Package)
		})
}

func (s *Server) addLibraryRoutes() {
	handle(s, route{id: "list-library", pattern: "GET /api/apps/library", scope: api.ScopeRead, summary: "List the apps that the farm keeps"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.Library, error) {
			return s.Apps.List(ctx, caller)
		})
	handle(s, route{id: "add-app", pattern: "POST /api/apps/library", scope: api.ScopeOperate, upload: true, status: http.StatusCreated, summary: "Add an APK, XAPK, APKS or APKM to the library"},
		func(ctx context.Context, caller *auth.Caller, in *libraryUpload) (api.AddedApp, error) {
			x := exchangeOf(ctx)
			upload, err := x.upload(&UploadQuery{Filename: in.Filename}, nil)
			if err != nil {
				return api.AddedApp{}, err
			}
			added, err := s.Apps.Add(ctx, caller, upload)
			if err == nil {
				x.audit.Detail = added.App.ID + " " + added.App.Build
			}
			return added, err
		})
	post(s, route{id: "fetch-app", pattern: "POST /api/apps/library/fetch", scope: api.ScopeOperate, status: http.StatusCreated, summary: "Add the app at a URL to the library"},
		func(ctx context.Context, caller *auth.Caller, in api.FetchAppRequest) (api.AddedApp, error) {
			added, err := s.Apps.Fetch(ctx, caller, in)
			if err == nil {
				exchangeOf(ctx).audit.Detail = added.App.ID + " " + added.App.Build
			}
			return added, err
		})
	handle(s, route{id: "remove-app", pattern: "DELETE /api/apps/library/{app_id}", scope: api.ScopeOperate, summary: "Remove an app from the library"},
		func(ctx context.Context, caller *auth.Caller, in *oneApp) (api.LibraryApp, error) {
			return s.Apps.Remove(ctx, caller, in.AppID)
		})
	stream(s, route{id: "app-icon", pattern: "GET /api/apps/library/{app_id}/icon", scope: api.ScopeRead, produces: "image/*", summary: "Get an app's icon"},
		func(x *exchange, in *oneApp) error {
			picture, mediaType, err := s.Apps.Icon(x.r.Context(), x.caller, in.AppID)
			if err == nil {
				x.w.Header().Set("Content-Type", mediaType)
				_, err = x.w.Write(picture)
			}
			return err
		})
}
