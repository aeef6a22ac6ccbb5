package image_test

import (
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/lab"
)

const (
	built = "superfarm/android:13"
	roots = "system/etc/security/cacerts/"
	gms   = "priv-app/GmsCore/GmsCore.apk"
)

// translator is the name of one, where translators count.
func translator(name string) string {
	if runtime.GOARCH != "amd64" {
		return ""
	}
	return name
}

func TestABuildLayersTheOverlay(t *testing.T) {
	r, ctx := start(t), t.Context()
	proxy, hash := authority(t, "Proxy")
	renewed, _ := authority(t, "Proxy")
	const apex = "system/apex/com.android.conscrypt/cacerts/"
	base := r.registry.push(t, r.name, files{
		"product": "-> /system/product", "system/product/etc/old": "old", "system/bin/app_process32": "", roots + hash + ".0": "public", apex + "other.0": "public",
	})
	if err := r.CheckBuild(ctx, "13"); api.CodeOf(err) != api.CodeValidation {
		t.Errorf("with nothing to add: %v", err)
	}
	if img := dt.Must(r.android())(t); len(img.Contents.Extras())+len(img.Props) != 0 {
		t.Errorf("the control: the base has %+v", img)
	}

	r.add("gapps.tar", files{"product/" + gms: "gms"}.tar())
	r.add("houdini.tar", files{"x/prebuilts/lib/libhoudini.so": "32", "x/prebuilts/lib64/libhoudini.so": "64"}.tar())
	r.add("proxy.pem", []byte(proxy+renewed))
	if r.runs(base.id); !r.listed().Outdated {
		t.Error("an overlay that was never built is not shown as such")
	}
	img := dt.Must(r.build())(t)
	want := api.ImageContents{Digest: img.ID, PlayServices: true, ARMTranslator: translator("libhoudini.so"), CACertificates: []string{"CN=Proxy", "CN=Proxy"}}
	if !reflect.DeepEqual(img.Contents, want) || img.Ref != built || !slices.Equal(img.Entrypoint, []string{"/init", "qemu=1"}) ||
		img.Props["ro.product.cpu.abilist"] != translator("x86_64,arm64-v8a,x86,armeabi-v7a,armeabi") {
		t.Errorf("got %+v", img)
	}
	got := r.export(img.ID)
	for name, text := range (files{
		"product": "-> /system/product", "system/product/etc/old": "old", "system/product/" + gms: "gms", "system/lib64/libhoudini.so": "64",
		roots + hash + ".0": "public", roots + hash + ".1": proxy, roots + hash + ".2": renewed, apex + hash + ".0": proxy, apex + hash + ".1": renewed,
	}) {
		if got[name] != text {
			t.Errorf("%s holds %q, want %q", name, got[name], text)
		}
	}

	r.restart()
	r.leavesNothing(func() {
		dt.Must(r.build())(t)
		r.runs(img.ID)
		if entry := r.listed(); entry.Outdated || entry.Base != r.name || !reflect.DeepEqual(entry.Contents, &want) {
			t.Errorf("it is listed as %+v", entry)
		}
	})

	// A new base counts once it is accepted. This one's roots are in a signed file.
	next := r.registry.push(t, r.name, files{"system/apex/com.android.conscrypt.apex": ""})
	dt.Refused(r.Update(ctx, "13", nil))(t, api.CodeConflict, "has changed")
	r.runs(img.ID)
	dt.Must(r.Accept(ctx, "13", next.id))(t)
	img = dt.Must(r.android())(t)
	got = r.export(img.ID)
	if got[roots+hash+".0"] != proxy || !strings.Contains(got["system/etc/init/superfarm-cacerts.rc"], "/apex/com.android.conscrypt/cacerts bind") {
		t.Errorf("on the new base it has %q", slices.Sorted(maps.Keys(got)))
	}

	r.docker("tag", base.id, built)
	dt.Refused(r.android())(t, api.CodeConflict, built+" has changed")
	r.docker("tag", img.ID, built)

	// An Android that has a container of it does not keep its name in use.
	defer r.docker("rm", "--volumes", r.docker("create", img.ID))
	for _, name := range r.listed().Overlay {
		lab.Check(t, r.Overlay("13").Remove(name))
	}
	lab.Check(t, r.CheckBuild(ctx, "13"))
	dt.Must(r.build())(t)
	if r.runs(next.id); r.has(built) {
		t.Errorf("%s outlasts its overlay", built)
	}
}

func TestAFailedBuildKeepsTheLastOne(t *testing.T) {
	r := start(t)
	r.registry.push(t, r.name, files{"system/bin/sh": "", "system/build.prop": ""})
	r.add("a.tar", files{"system/x": "good"}.tar())
	last := dt.Must(r.build())(t)
	fails := func(code api.Code, words string) {
		t.Helper()
		r.leavesNothing(func() { dt.Refused(r.build())(t, code, words) })
		r.runs(last.ID)
	}

	r.add("a.tar", files{"system/bin": "-> /"}.tar())
	fails(api.CodeValidation, "a file where the image has a folder")
	r.add("a.tar", files{"system/build.prop/x": ""}.tar())
	fails(api.CodeValidation, "a file where the image has a folder")

	r.add("a.tar", files{"system/x": strings.Repeat("x", 4<<20)}.tar())
	undo := r.engine.ShrinkDisk(t, 1<<20)
	fails(api.CodeDiskFull, "is full")
	undo()

	// The control, with what a killed daemon left, and another farm's.
	bench := func(farm string) string {
		return r.docker("create", "--name", "superfarm-bench-"+farm, "--label", "io.superfarm.image.bench="+farm, r.name)
	}
	bench(r.Farm)
	defer r.docker("rm", "--volumes", bench("other"))
	r.restart()
	if dt.Must(r.build())(t); r.has(last.ID) || slices.Contains(r.inventory(), "/superfarm-bench-"+r.Farm) {
		t.Errorf("the last build or its bench is left: %q", r.inventory())
	}
}

func TestWhatAReadyImageHolds(t *testing.T) {
	r := start(t)
	for tag, c := range map[string]struct {
		files files
		want  api.ImageContents
	}{
		"-full": {
			files{"system/priv-app/PrebuiltGmsCore/a.apk": "", "system/lib64/libnb.so": "-> libndk_translation.so", "system/lib64/libndk_translation.so": ""},
			api.ImageContents{PlayServices: true, ARMTranslator: translator("libndk_translation.so")},
		},
		"-broken": {files: files{"system/product": "a file", "system/lib64/libnb.so": "-> libnb.so", "system/lib/libnb.so": "-> nowhere"}},
	} {
		c.want.Digest = r.registry.push(t, r.name+tag, c.files).id
		r.settings.Android.Images["13"] = config.Image{Tag: r.name + tag, ARMTranslation: true}
		if got := dt.Must(r.android())(t).Contents; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s holds %+v, want %+v", tag, got, c.want)
		}
	}
	if err := r.CheckBuild(t.Context(), "13"); api.CodeOf(err) != api.CodeConflict {
		t.Errorf("a build on a ready image: %v", err)
	}
}
