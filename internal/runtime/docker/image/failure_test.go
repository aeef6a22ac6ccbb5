package image

import (
	"errors"
	"strings"
	"testing"

	"github.com/containerd/errdefs"
)

func TestARegistrysOwnWordsAreUnderstood(t *testing.T) {
	const from = "error from registry: "
	for err, want := range map[error]string{
		errors.New(from + "authentication required"):                   "wants a login",
		errdefs.ErrUnauthenticated.WithMessage(from + "who are you?"):  "wants a login",
		errdefs.ErrPermissionDenied.WithMessage(from + "not for you."): "wants a login",
		errors.New(from + "Rate exceeded"):                             "limits this address's pulls",
		errors.New(from + "not for you."):                              "Docker gave up",
	} {
		if got := new(Store).pullFailure("example.com/android:13", err); !strings.Contains(got.Error(), want) {
			t.Errorf("%v: got %v, want %q", err, got, want)
		}
	}
}
