package overlay

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func TestNamesStayInTheFolder(t *testing.T) {
	outer, data := Dir(t.TempDir()), zipOf(file("system/x"))
	d := Dir(outer.path("13"))
	check(t, outer.add("kept.zip", data))
	for _, name := range []string{"", "..", "../kept.zip", "a/b.zip", `a\b.zip`, ".hidden.zip", "-a.zip", "a\n.zip", strings.Repeat("a", 200) + ".zip"} {
		refused(t, d.add(name, data), api.CodeValidation, "cannot be the name")
		refused(t, d.Remove(name), api.CodeValidation, "cannot be the name")
	}
	refused(t, d.add("app.apk", data), api.CodeValidation, "sf app install")
	refused(t, d.Remove("a.zip"), api.CodeNotFound, "sf image ls")
	if got := outer.onDisk(t); got != "kept.zip" {
		t.Errorf("beside the overlay are %s", got)
	}
	check(t, d.add("Überlagerung (1).zip", data))
	check(t, d.Remove("Überlagerung (1).zip"))
}

func TestUploadsLeaveNoDebris(t *testing.T) {
	d := Dir(t.TempDir())
	lab.WriteFile(t, string(d), ".upload-going", "")
	for _, name := range []string{".upload-killed", "old.pem"} {
		check(t, os.Chtimes(lab.WriteFile(t, string(d), name, ""), time.Time{}, time.Now().Add(-24*time.Hour)))
	}
	err := d.Add(t.Context(), "a.zip", io.MultiReader(strings.NewReader("PK"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if got := d.onDisk(t); !errors.Is(err, io.ErrUnexpectedEOF) || got != ".upload-going old.pem" {
		t.Errorf("got %v, and the folder holds %s", err, got)
	}
}

func TestFoldersComeLastAndTheirLinksAreNotFollowed(t *testing.T) {
	d, secret := Dir(t.TempDir()), lab.WriteFile(t, t.TempDir(), "secret", "secret")
	check(t, d.add("z.tar", tarOf(file("system/etc/x"))))
	lab.WriteFile(t, string(d), "system/etc/x", "loose")
	lab.WriteFile(t, string(d), "README.md", "a note")
	check(t, os.Symlink(secret, d.path("system/link")))
	_, got, err := d.layer()
	check(t, err)
	if want := []item{file("system/etc/x"), {"system/etc/x", "loose", tar.TypeReg, 0o644}, symlink("system/link", secret)}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	refused(t, d.Remove("system"), api.CodeValidation, "is a folder")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := d.Read(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gave %v", err)
	}
	lab.WriteFile(t, string(d), "gapps.7z", "7z")
	_, _, err = d.layer()
	refused(t, err, api.CodeValidation, `"gapps.7z" to the image: it is neither`)
}

func TestTheStampFollowsEachChange(t *testing.T) {
	d := Dir(t.TempDir() + "/absent")
	stamp := func() string {
		s, err := d.Stamp()
		check(t, err)
		return s
	}
	if lab.WriteFile(t, string(d), "notes.txt", ""); stamp() != "" {
		t.Error("an overlay with only a note has a stamp")
	}
	seen := []string{""}
	for i, change := range []func(){
		func() { check(t, d.add("a.tar", tarOf(file("system/x")))) },
		func() { lab.WriteFile(t, string(d), "system/deep/x", "a") },
		func() { lab.WriteFile(t, string(d), "system/deep/x", "ab") },
		func() { check(t, os.Chtimes(d.path("system/deep/x"), time.Time{}, time.Unix(1e9, 0))) },
		func() { check(t, d.Remove("a.tar")) },
	} {
		change()
		now := stamp()
		if slices.Contains(seen, now) || stamp() != now {
			t.Errorf("after change %d the stamp is %q, then %q; before it was %q", i, now, stamp(), seen)
		}
		seen = append(seen, now)
	}
}
