// Package install puts an app on one Android: it chooses the splits, says
// beforehand what Android would refuse, sends only what is lacking, and places
// the OBB files.
package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/appfile"
	"github.com/superfarm/superfarm/internal/android/device"
)

// When says what an installed version means for an install.
type When int

// The occasions.
const (
	// Always replaces any version.
	Always When = iota
	// Absent refuses to replace one.
	Absent
	// Different leaves this very build alone.
	Different
	// Behind leaves a newer version alone too.
	Behind
)

// Options says how to install.
type Options struct {
	device.InstallOptions
	When       When
	AllLocales bool
	// Progress, if not nil, hears of the bytes that have been sent.
	Progress func(sent, total int64)
}

// Outcome is what an install did.
type Outcome struct {
	// Summary is one line for a person.
	Summary  string
	Warnings []string
	// Changed is false if the Android was left as it was.
	Changed bool
}

func (o Outcome) String() string {
	return strings.Join(append([]string{o.Summary}, o.Warnings...), "; ")
}

// Run installs an app that has passed its Check. It is bounded by ctx only.
func Run(ctx context.Context, d *device.Device, app *appfile.App, file io.ReaderAt, o Options) (Outcome, error) {
	// A question first: a hung device then fails in seconds, and frees its place.
	site, err := d.Survey(ctx, app.Package)
	if err != nil {
		return Outcome{}, err
	}
	switch old := site.App; {
	case old != nil && o.When == Absent:
		return Outcome{}, refusal("FAILED_ALREADY_EXISTS", "version %d is installed, and was not to be replaced", old.VersionCode)
	case old != nil && o.When == Behind && old.VersionCode > app.VersionCode:
		return Outcome{Summary: fmt.Sprintf("kept the newer version %d", old.VersionCode)}, nil
	}
	j := &job{Options: o, d: d, app: app, file: file, site: site}
	if err := j.plan(ctx); err != nil {
		return Outcome{}, err
	}
	if err := j.send(ctx); err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Summary: j.summary(), Changed: len(j.apks)+len(j.obbs) > 0}
	if app.PlayServices && !site.PlayServices && j.apks != nil {
		outcome.Warnings = append(outcome.Warnings, "it uses Google Play services, which this Android lacks, so sign-in, maps or push may fail; use an image that has them")
	}
	return outcome, nil
}

// job is one install.
type job struct {
	Options
	d    *device.Device
	app  *appfile.App
	file io.ReaderAt
	site device.Site

	// apks and obbs are what has to be sent.
	apks, obbs  []*appfile.Part
	sent, total int64
}

func (j *job) plan(ctx context.Context) error {
	var fits bool
	j.apks, fits = j.app.Choose(appfile.Target{SDK: j.site.SDK, DPI: cmp.Or(j.site.DPI, 640), ABIs: j.site.ABIs, Locales: j.site.Locales, AllLocales: j.AllLocales})
	if j.When >= Different && fits && j.current(ctx) {
		j.apks = nil
	} else if !j.app.Opaque {
		if err := cmp.Or(runs(j.app, j.site, fits), links(j.apks, j.site), replaces(j.app, j.site, j.Downgrade)); err != nil {
			return err
		}
	}
	j.obbs = slices.DeleteFunc(j.app.OBBs(), func(p *appfile.Part) bool { return j.placed(ctx, p) })
	for _, p := range slices.Concat(j.apks, j.obbs) {
		j.total += p.Size
	}
	return cmp.Or(context.Cause(ctx), hasRoom(j.site, j.total))
}

// current reports whether the Android has each APK that it should, and none
// from elsewhere. Only their content can say: a rebuild keeps its version code.
func (j *job) current(ctx context.Context) bool {
	old := j.site.App
	if old == nil || old.VersionCode != j.app.VersionCode || len(old.Paths) < len(j.apks) {
		return false
	}
	lacking := slices.Clone(j.apks)
	for _, path := range old.Paths {
		sum, err := j.d.Hash(ctx, path)
		if err != nil || !j.app.Holds(sum) {
			return false
		}
		lacking = slices.DeleteFunc(lacking, func(p *appfile.Part) bool { return p.SHA256() == sum })
	}
	return len(lacking) == 0
}

func (j *job) obbFolder() string { return "/sdcard/Android/obb/" + j.app.Package + "/" }

func (j *job) placed(ctx context.Context, obb *appfile.Part) bool {
	path := j.obbFolder() + obb.Name
	// An old adbd reports only the low 32 bits of a size.
	if info, err := j.d.Stat(ctx, path); err != nil || uint32(info.Size) != uint32(obb.Size) {
		return false
	}
	sum, err := j.d.Hash(ctx, path)
	return err == nil && sum == obb.SHA256()
}

func (j *job) send(ctx context.Context) error {
	if j.apks != nil {
		splits := make([]device.Split, len(j.apks))
		for i, p := range j.apks {
			splits[i] = device.Split{Content: counted{p.Content(j.file), j}, Size: p.Size}
		}
		if err := j.d.InstallSplits(ctx, splits, j.InstallOptions); err != nil {
			return whyNoDowngrade(err, j.app, j.site.App)
		}
	}
	for _, p := range j.obbs {
		if _, _, err := j.d.Push(ctx, counted{p.Content(j.file), j}, j.obbFolder(), p.Name, 0o644); err != nil {
			return api.Errorf(cmp.Or(api.CodeOf(err), api.CodeCancelled), "the app is installed, but not its data; `sf app ensure` sends what is missing: %w", err)
		}
	}
	return nil
}

func (j *job) summary() string {
	var with []string
	for _, p := range slices.Concat(j.apks, j.obbs) {
		if p.Kind != appfile.Base {
			with = append(with, p.Name)
		}
	}
	const most = 8
	if len(with) > most {
		with = append(with[:most-1], fmt.Sprintf("%d more", len(with)-most+1))
	}
	list := strings.Join(with, ", ")
	switch {
	case j.apks == nil && list == "":
		return "up to date"
	case j.apks == nil:
		return "restored " + list
	case list == "":
		return "installed " + j.app.Package
	}
	return "installed " + j.app.Package + " with " + list
}

// counted reports what is read of a part.
type counted struct {
	io.Reader
	job *job
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.job.sent += int64(n); c.job.Progress != nil && n > 0 {
		c.job.Progress(c.job.sent, c.job.total)
	}
	return n, err
}
