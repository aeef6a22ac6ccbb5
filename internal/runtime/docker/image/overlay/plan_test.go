package overlay

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func TestArchivesAsTheyArePublished(t *testing.T) {
	const gms = "system/product/priv-app/GmsCore/GmsCore.apk"
	for name, c := range map[string]struct {
		items   []item
		want    []string
		summary Summary
	}{
		"an installer's scripts and a Mac's litter are left out": {
			[]item{file("META-INF/com/google/android/update-binary"), file("toybox"), file(gms), file("__MACOSX/system/x"), file("system/._x"), file("system/.DS_Store")},
			[]string{gms}, Summary{PlayServices: true},
		},
		"prebuilts, in a folder around it all, are the system": {
			[]item{file("houdini-main/README.md"), file("houdini-main/prebuilts/lib64/libhoudini.so"), file("houdini-main/prebuilts/lib64/arm64/libc.so")},
			[]string{"system/lib64/libhoudini.so", "system/lib64/arm64/libc.so"}, Summary{Bridge: "libhoudini.so"},
		},
		"the stock name of a bridge is preferred": {
			[]item{file("system/lib64/libndk_translation.so"), symlink("system/lib64/libnb.so", "libndk_translation.so")},
			[]string{"system/lib64/libndk_translation.so", "system/lib64/libnb.so"}, Summary{Bridge: StockBridge},
		},
		"namesakes elsewhere count for nothing": {
			[]item{file("./vendor/libhoudini.so"), file("product/app/GmsCore/GmsCore.apk")},
			[]string{"vendor/libhoudini.so", "product/app/GmsCore/GmsCore.apk"}, Summary{},
		},
		"nothing of the image is deleted, or replaced outside its partitions": {
			[]item{file("system/bin/.wh.adbd"), file("system/.wh..wh..opq"), file("init"), file("adb_keys"), file("data/x"), file("a/b/system/x"), file("odm/x")},
			[]string{"odm/x"}, Summary{},
		},
	} {
		// The last has lost its compression to a browser.
		for ending, data := range map[string][]byte{".zip": zipOf(c.items...), ".tar": tarOf(c.items...), ".TGZ": gzipOf(tarOf(c.items...)), ".tar.gz": tarOf(c.items...)} {
			d := Dir(t.TempDir())
			check(t, d.add("a"+ending, data))
			plan, items, err := d.layer()
			check(t, err)
			var got []string
			for _, it := range items {
				got = append(got, it.name)
			}
			if !slices.Equal(got, c.want) || !reflect.DeepEqual(plan.Summary, c.summary) {
				t.Errorf("%s, in %s: got %q and %+v", name, ending, got, plan.Summary)
			}
		}
	}
}

func TestModesAreAndroids(t *testing.T) {
	d := Dir(t.TempDir())
	check(t, d.add("a.tar", tarOf(
		item{"system/xbin/su", "a", tar.TypeReg, 0o6777}, item{"system/bin/houdini", "b", tar.TypeReg, 0o600},
		item{"system/etc/init/x.rc", "c", tar.TypeReg, 0o777}, item{"system/lib/", "", tar.TypeDir, 0o700}, item{"system/lib/x.so", "d", tar.TypeReg, 0o400})))
	_, got, err := d.layer()
	check(t, err)
	want := []item{
		{"system/xbin/su", "a", tar.TypeReg, 0o755}, {"system/bin/houdini", "b", tar.TypeReg, 0o755},
		{"system/etc/init/x.rc", "c", tar.TypeReg, 0o644}, {"system/lib/x.so", "d", tar.TypeReg, 0o644},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestWhatRealTarPacks(t *testing.T) {
	root, long := t.TempDir(), "system/"+strings.Repeat("long/", 40)+"é"
	lab.WriteFile(t, root, long, "text")
	for _, format := range []string{"gnu", "posix"} {
		pack := exec.Command("sh", "-ec", `ln -f "$1" system/same; truncate -s 1M system/sparse; "$2" --format=$3 --sort=name -Scz .`, "sh", long, lab.Program(t, "tar"), format)
		pack.Dir = root
		data, err := pack.Output()
		check(t, err)
		d := Dir(t.TempDir())
		check(t, d.add("a.tgz", data))
		plan, got, err := d.layer()
		check(t, err)
		want := []item{{long, "text", tar.TypeReg, 0o755}, {"system/same", long, tar.TypeLink, 0o755}, {"system/sparse", string(make([]byte, 1<<20)), tar.TypeReg, 0o644}}
		if !slices.Equal(got, want) || plan.Size != 4+1<<20 {
			t.Errorf("%s: got %.80v, of %d bytes", format, got, plan.Size)
		}
	}
}

// extraHeaders returns a tar with one file, after count headers of half a MiB.
func extraHeaders(count int) []byte {
	var b bytes.Buffer
	must(tar.NewWriter(&b).WriteHeader(&tar.Header{Name: "x", PAXRecords: map[string]string{"comment": strings.Repeat("x", 1<<19)}}))
	return append(bytes.Repeat(b.Bytes()[:b.Len()-512], count), tarOf(file("system/x"))...)
}

// longList returns a zip whose list takes 60 kB for each of count files.
func longList(count int) []byte {
	return rawZip(slices.Repeat([]zip.FileHeader{{Name: "system/x", Comment: strings.Repeat("x", 60_000)}}, count)...)
}

func TestHostileArchivesAreRefused(t *testing.T) {
	t.Parallel()
	good, spoil := file("system/good"), func(data []byte) []byte { return bytes.Replace(data, []byte("text"), []byte("test"), 1) }
	many := func(count int) []byte { return rawZip(slices.Repeat([]zip.FileHeader{{Name: "system/x"}}, count)...) }
	claims := func(size uint64) zip.FileHeader { return zip.FileHeader{Name: "unused", UncompressedSize64: size} }
	const invalid, large = api.CodeValidation, api.CodeTooLarge
	// Each control is the nearest archive that is to be taken.
	for name, c := range map[string]struct {
		data, control []byte
		code          api.Code
		words         string
	}{
		"dots":           {tarOf(good, file("system/../../x")), tarOf(file("system/..x")), invalid, "leads out of the archive"},
		"absolute":       {tarOf(file("/system/x")), tarOf(file("./system/x")), invalid, "leads out of the archive"},
		"backslashes":    {zipOf(file(`system\..\..\x`)), zipOf(file(`system\x`)), invalid, "leads out of the archive"},
		"NUL":            {zipOf(file("system/a\x00")), zipOf(file("system/a\x01")), invalid, "no possible path"},
		"long name":      {zipOf(file("system/" + strings.Repeat("a/", 600) + "x")), zipOf(file("system/" + strings.Repeat("a/", 400) + "x")), invalid, "no possible path"},
		"through a link": {zipOf(symlink("system/l", "/"), file("system/l/init")), zipOf(symlink("system/l", "/"), file("system/m/init")), invalid, `lies behind "system/l"`},
		"through a file": {tarOf(good, file("system/good/x")), tarOf(good, good), invalid, "lies behind"},
		"empty link":     {zipOf(symlink("system/l", "")), zipOf(symlink("system/l", ".")), invalid, "link to no possible path"},
		"hard link out":  {tarOf(hardlink("system/l", "/init")), tarOf(good, hardlink("system/l", good.name)), invalid, "hard link"},
		"hard to soft":   {tarOf(symlink("system/s", "/init"), hardlink("system/l", "system/s")), tarOf(file("system/s"), hardlink("system/l", "system/s")), invalid, "hard link"},
		"device":         {tarOf(item{name: "system/d", kind: tar.TypeBlock}), tarOf(good, item{name: "dev/d", kind: tar.TypeBlock}), invalid, "is a device"},
		"pipe":           {zipOf(item{name: "system/p", kind: tar.TypeFifo}), zipOf(file("system/p")), invalid, "a pipe"},
		"password":       {rawZip(zip.FileHeader{Name: "system/x", Flags: 1}), many(1), invalid, "has a password"},
		"wrong zip sum":  {spoil(zipOf(good)), spoil(tarOf(good)), invalid, "checksum"},
		"wrong gzip sum": {spoil(gzipOf(tarOf(good))), gzipOf(tarOf(good)), invalid, "checksum"},
		"cut zip":        {zipOf(good)[:60], zipOf(good), invalid, "cut short"},
		"cut tar":        {tarOf(good)[:520], tarOf(good), invalid, "cut short"},
		"a web page":     {[]byte("<html>Not found</html>"), zipOf(good), invalid, "no archive"},
		"empty":          {nil, zipOf(good), invalid, "it is empty"},
		"no partition":   {zipOf(file("Core/gmscore-x86_64.tar.lz")), zipOf(good), invalid, "no files in a folder named system"},
		"bomb":           {rawZip(zip.FileHeader{Name: "system/x"}, claims(maxSize), claims(1)), rawZip(zip.FileHeader{Name: "system/x"}, claims(maxSize)), large, "more than 4 GiB"},
		"overflow":       {rawZip(claims(1<<64 - 1)), many(1), large, "more than 4 GiB"},
		"many files":     {many(maxEntries + 1), many(maxEntries), large, "more than 50000 files"},
		"bloated zip":    {longList(220), longList(20), large, "list of files"},
		"bloated tar":    {extraHeaders(26), extraHeaders(2), large, "list of files"},
	} {
		t.Run(name, func(t *testing.T) {
			d := Dir(t.TempDir())
			check(t, d.add("a.zip", c.control))
			err := d.add("a.zip", c.data)
			refused(t, err, c.code, c.words)
			refused(t, err, c.code, `"a.zip"`)
			if kept, _ := os.ReadFile(d.path("a.zip")); !bytes.Equal(kept, c.control) || d.onDisk(t) != "a.zip" {
				t.Errorf("the overlay has changed, and holds %s", d.onDisk(t))
			}
		})
	}
}

func TestAFileMayBeLargerThanTheLimitOfAList(t *testing.T) {
	big := item{"system/big", strings.Repeat("x", maxIndex+1<<20), tar.TypeReg, 0o644}
	d := Dir(t.TempDir())
	check(t, d.add("a.tar", tarOf(big)))
	check(t, d.add("b.zip", zipOf(big)))
}

func TestArchivesAreHeldToEachOther(t *testing.T) {
	d := Dir(t.TempDir())
	check(t, d.add("a.tar", tarOf(symlink("system/l", "/"))))
	check(t, d.add("b.tar", tarOf(file("system/l/init"))))
	_, _, err := d.layer()
	refused(t, err, api.CodeValidation, `"b.tar" to the image: "system/l/init" lies behind`)
	check(t, d.Remove("a.tar"))
	_, _, err = d.layer()
	check(t, err)
}

// breach says how a layer could write outside Android's partitions, or "".
func breach(items []item) string {
	kinds := map[string]byte{}
	for _, it := range items {
		top, _, inside := strings.Cut(it.name, "/")
		switch {
		case !inside || !fs.ValidPath(strings.ToValidUTF8(it.name, "?")) || !slices.Contains([]string{"system", "system_ext", "product", "vendor", "odm"}, top):
			return it.name + " is outside"
		case strings.Contains(it.name, "/.wh."):
			return it.name + " deletes"
		case it.kind == tar.TypeLink && kinds[it.text] != tar.TypeReg && kinds[it.text] != tar.TypeLink:
			return it.name + " repeats a stranger"
		case it.kind != tar.TypeSymlink && (it.mode&^0o755 != 0 || it.kind != tar.TypeReg && it.kind != tar.TypeLink):
			return it.name + " is no plain file"
		}
		for dir := path.Dir(it.name); dir != "."; dir = path.Dir(dir) {
			if kinds[dir] != 0 {
				return it.name + " is behind " + dir
			}
		}
		kinds[it.name] = it.kind
	}
	return ""
}

// confined checks that any bytes are either refused as a user's mistake, or safe.
func confined(d Dir, data []byte) error {
	must(os.WriteFile(d.path("a.zip"), data, 0o600))
	if plan, err := d.Read(context.Background()); err == nil && plan.Size > 1<<24 {
		return nil // too large to look at
	}
	_, items, err := d.layer()
	if code := api.CodeOf(err); err != nil && code != api.CodeValidation && code != api.CodeTooLarge {
		return err
	}
	if how := breach(items); how != "" {
		return fmt.Errorf("%q", how)
	}
	return nil
}

func TestNoArchiveLeavesThePartitions(t *testing.T) {
	for _, bad := range [][]item{
		{file("init")}, {file("system/../init")}, {file("system/.wh.bin")}, {hardlink("system/l", "init")},
		{symlink("system/l", "/"), file("system/l/x")}, {{"system/su", "", tar.TypeReg, 0o4755}},
	} {
		if breach(bad) == "" {
			t.Errorf("the control %v is not seen as a breach", bad)
		}
	}
	d := Dir(t.TempDir())
	names := rapid.Custom(func(t *rapid.T) string {
		top := rapid.SampledFrom([]string{"system", "system", "vendor", "prebuilts", "a/system", "a", ".", ""}).Draw(t, "top")
		rest := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "a", "b", "b", "system", ".", "..", ".wh.a", `..\a`}), 1, 3).Draw(t, "rest")
		return top + "/" + strings.Join(rest, "/")
	})
	items := rapid.Custom(func(t *rapid.T) item {
		kinds := []byte{tar.TypeReg, tar.TypeReg, tar.TypeSymlink, tar.TypeLink, tar.TypeDir, tar.TypeChar}
		return item{names.Draw(t, "name"), names.Draw(t, "text"), rapid.SampledFrom(kinds).Draw(t, "kind"), rapid.Int64Range(0, 0o7777).Draw(t, "mode")}
	})
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(items, 1, 4).Draw(t, "items")
		check(t, confined(d, tarOf(all...)))
		check(t, confined(d, zipOf(all...)))
	})
}

func FuzzArchive(f *testing.F) {
	items := []item{file("a/prebuilts/lib/libnb.so"), symlink("system/l", "/"), hardlink("system/h", "system/lib/libnb.so")}
	for _, seed := range [][]byte{tarOf(items...), zipOf(items...), gzipOf(tarOf(items...)), tarOf(file(Roots + "/a.0"))} {
		f.Add(seed)
	}
	d := Dir(f.TempDir())
	f.Fuzz(func(t *testing.T, data []byte) { check(t, confined(d, data)) })
}
