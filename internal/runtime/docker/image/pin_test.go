package image_test

import (
	"slices"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

// listed returns the entry of Android 13.
func (r *rig) listed() api.Image {
	r.t.Helper()
	list := dt.Must(r.List(r.t.Context()))(r.t)
	return list[slices.IndexFunc(list, func(img api.Image) bool { return img.Version == "13" })]
}

func (r *rig) runs(id string) {
	r.t.Helper()
	if img, err := r.android(); err != nil || img.ID != id {
		r.t.Errorf("Android 13 gets %q, %v; want %s", img.ID, err, id)
	}
}

func TestAChangedImageIsRefusedUntilItIsAccepted(t *testing.T) {
	r, ctx := start(t), t.Context()
	first := r.registry.push(t, r.name, files{})
	r.leavesNothing(func() {
		if img := dt.Must(r.Peek(ctx, "13", ""))(t); img.ID != "" || r.listed().State != api.ImageAbsent {
			t.Errorf("a look found %+v", img)
		}
	})
	dt.Refused(r.Accept(ctx, "13", ""))(t, api.CodeNotFound, "not pinned")
	r.runs(first.id)
	dt.Must(r.Update(ctx, "13", nil))(t)

	second := r.registry.push(t, r.name, files{})
	r.runs(first.id) // nobody asks the registry
	advice := "sf image accept " + r.name + " " + api.ShortDigest(second.id)
	dt.Refused(r.Update(ctx, "13", nil))(t, api.CodeConflict, advice)
	r.restart()
	dt.Refused(r.android())(t, api.CodeConflict, "docker tag "+api.ShortDigest(first.id)+" "+r.name)
	dt.Refused(r.Peek(ctx, "12", r.name))(t, api.CodeConflict, advice)
	if got := r.listed(); got.State != api.ImageChanged || got.Pinned != first.id || got.Digest != second.id {
		t.Errorf("it is listed as %+v", got)
	}
	r.docker("tag", api.ShortDigest(first.id), r.name)
	r.runs(first.id)

	// The pin outlasts the image.
	r.docker("rmi", "--force", first.id, second.id)
	dt.Refused(r.Accept(ctx, "13", ""))(t, api.CodeNotFound, "not on this machine")
	dt.Refused(r.android())(t, api.CodeConflict, advice)

	dt.Refused(r.Accept(ctx, "13", first.id))(t, api.CodeConflict, "nothing was accepted")
	dt.Refused(r.Accept(ctx, "13", second.id[:18]))(t, api.CodeValidation, "first 12 digits")
	dt.Refused(r.android())(t, api.CodeConflict, advice)
	if got, want := dt.Must(r.Accept(ctx, "13", api.ShortDigest(second.id)))(t), (api.ImageAccepted{Image: r.name, Previous: first.id, Digest: second.id}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	r.runs(second.id)

	r.registry.pushFor(t, "s390x", r.name, files{})
	r.leavesNothing(func() { dt.Refused(r.Update(ctx, "13", nil))(t, api.CodeValidation, "linux/s390x") })
	r.runs(second.id)

	// A name with a digest does not follow its tag.
	if img := dt.Must(r.Android(ctx, "13", r.name+"@"+first.digest, nil))(t); img.ID != first.id {
		t.Errorf("by its digest it is %s, want %s", img.ID, first.id)
	}
}
