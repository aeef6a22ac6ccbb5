package images_test

import (
	"archive/zip"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/images"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/runtime/docker/image"
	"github.com/superfarm/superfarm/internal/runtime/docker/image/overlay"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

func archive(t *testing.T) client.Upload {
	var b strings.Builder
	w := zip.NewWriter(&b)
	dt.Must(w.Create("system/x"))(t)
	lab.Check(t, w.Close())
	return dt.File("a b.zip", b.String())
}

// The service is asked itself, since a route would refuse first.
func TestOnlyAnAdminChangesImages(t *testing.T) {
	s, ctx := images.New(images.Options{Store: image.New(image.Options{Config: config.Default, Home: home.Dir(t.TempDir())})}), t.Context()
	db := dt.Must(store.Open(ctx, filepath.Join(t.TempDir(), "db")))(t)
	defer db.Close()
	authority := dt.Must(auth.Open(ctx, db, func() (string, error) { return "owner", nil }))(t)
	for scope, want := range map[api.Scope]api.Code{api.ScopeOperate: api.CodeForbidden, api.ScopeAdmin: api.CodeValidation} {
		token := dt.Must(authority.CreateToken(ctx, auth.Daemon(), auth.Terms{Name: string(scope), Scope: scope}))(t)
		caller := dt.Must(authority.Authenticate(token.Token))(t)
		dt.Refused(s.Ensure(ctx, caller, "../8", false))(t, want, "")
		dt.Refused(s.Build(ctx, caller, "../8"))(t, want, "")
		dt.Refused(s.Add(ctx, caller, "../8", "a.zip", -1, archive(t).Body))(t, want, "")
		dt.Refused(s.Remove(caller, "../8", "a.zip"))(t, want, "")
		dt.Refused(s.Accept(ctx, caller, api.AcceptImageRequest{Image: "8"}))(t, want, "")
		if scope == api.ScopeAdmin {
			unread := iotest.ErrReader(io.ErrNoProgress)
			dt.Refused(s.Add(ctx, caller, "13", "a.zip", overlay.MaxUpload+1, unread))(t, api.CodeTooLarge, "2 GiB")
			if _, err := s.Add(ctx, caller, "13", "a.zip", overlay.MaxUpload, unread); !errors.Is(err, io.ErrNoProgress) {
				t.Errorf("the control, at the limit, was not read: %v", err)
			}
		}
	}
}

func TestWithoutDocker(t *testing.T) {
	f, ctx := dt.Start(t), t.Context()
	if got := dt.Must(f.AddToOverlay(ctx, "13", archive(t)))(t); !slices.Equal(got.Overlay, []string{"a b.zip"}) {
		t.Errorf("the overlay is %q", got.Overlay)
	}
	if got := f.Ended(f.BuildImage(ctx, "13")); got.Code != api.CodeUnavailable || !strings.Contains(got.Message, "Docker is not") {
		t.Errorf("the build ended as %+v", got)
	}
	if got := dt.Must(f.RemoveFromOverlay(ctx, "13", "a b.zip"))(t); got.Overlay == nil || len(got.Overlay) != 0 {
		t.Errorf("the overlay is %#v", got.Overlay)
	}

	f.Sims(1)
	_, held := f.As(api.ScopeRead, "1")
	dt.Refused(held.Images(ctx))(t, api.CodeForbidden, "the whole farm")
	_, free := f.As(api.ScopeRead, "")
	dt.Refused(free.Images(ctx))(t, api.CodeUnavailable, "Docker is not")
}
