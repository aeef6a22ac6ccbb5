package appfile_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"image/png"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/appfile"
	"github.com/superfarm/superfarm/lab"
)

// load takes a file as the daemon does.
func load(t testing.TB, data string) (*appfile.App, error) {
	app, err := appfile.Open(t.Context(), strings.NewReader(data), int64(len(data)))
	if errors.Is(err, appfile.ErrCompressed) {
		var inflated strings.Builder
		if err = appfile.Inflate(t.Context(), &inflated, strings.NewReader(data), int64(len(data)), func(int64) error { return nil }); err == nil {
			return load(t, inflated.String())
		}
	}
	if err != nil {
		return nil, err
	}
	return app, app.Check(t.Context(), strings.NewReader(data))
}

func mustLoad(t *testing.T, data string) *appfile.App {
	t.Helper()
	app, err := load(t, data)
	if err != nil {
		t.Fatal(err)
	}
	return app
}

func part(t testing.TB, o lab.APKOptions) string {
	o.Unsigned = true
	return lab.APKContent(t, o)
}

func split(t testing.TB, name string) string { return part(t, lab.APKOptions{Split: name}) }

func chosen(app *appfile.App, target appfile.Target) string {
	parts, fits := app.Choose(target)
	if !fits {
		return "no ABI"
	}
	var names []string
	for _, p := range parts {
		names = append(names, strings.ReplaceAll(p.Name, "config.", ""))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestChoose(t *testing.T) {
	// The files' names say nothing, or the wrong thing.
	files := []string{"config.x86.apk", part(t, lab.APKOptions{NeedsSplits: true}), "base.apk", part(t, lab.APKOptions{Split: "maps", Feature: true, MinSDK: 29})}
	for i, name := range strings.Fields(`config.x86 config.x86_64 config.arm64_v8a config.mdpi config.xhdpi config.xxhdpi config.de config.iw config.atc
		maps.config.x86 maps.config.arm64_v8a maps.config.hdpi maps.config.de`) {
		files = append(files, fmt.Sprint(i, ".apk"), split(t, name))
	}
	app := mustLoad(t, lab.Zip(t, zip.Deflate, files...))
	for want, target := range map[string]appfile.Target{
		"arm64_v8a atc base de maps maps.arm64_v8a maps.de maps.hdpi xhdpi": {ABIs: []string{"arm64-v8a", "x86"}, DPI: 320, Locales: []string{"en-US", "de-AT"}},
		"atc base iw maps maps.hdpi maps.x86 x86 xxhdpi":                    {ABIs: []string{"x86_64", "x86"}, DPI: 321, Locales: []string{"he-IL"}},
		"atc base maps maps.hdpi x86_64 xxhdpi":                             {ABIs: []string{"x86_64"}, DPI: 640},
		"atc base de iw maps maps.de maps.hdpi maps.x86 mdpi x86":           {ABIs: []string{"x86"}, DPI: 120, AllLocales: true},
		"atc base x86_64 xhdpi":                                             {ABIs: []string{"x86_64", "x86"}, DPI: 320, SDK: 28},
		"no ABI":                                                            {ABIs: []string{"armeabi-v7a"}},
	} {
		if got := chosen(app, target); got != want {
			t.Errorf("%+v:\n got %s\nwant %s", target, got, want)
		}
	}
	if stored := mustLoad(t, lab.Zip(t, zip.Store, files...)); stored.Build() != app.Build() {
		t.Error("the same APKs, zipped another way, pass for another build")
	}
	if app.Format != api.FormatZip || app.Parts[0].Name != "base" || fmt.Sprint(app.ABIs) != "[arm64-v8a x86 x86_64]" {
		t.Errorf("got %+v", app)
	}
}

// proto encodes pairs of a field's number and its value, an int or a string.
func proto(fields ...any) string {
	var b []byte
	for i := 0; i < len(fields); i += 2 {
		number := protowire.Number(fields[i].(int))
		if n, ok := fields[i+1].(int); ok {
			b = protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), uint64(n))
		} else {
			b = protowire.AppendString(protowire.AppendTag(b, number, protowire.BytesType), fields[i+1].(string))
		}
	}
	return string(b)
}

func TestBundletoolsVariants(t *testing.T) {
	const asSplit, asStandalone, asInstant, asSlice = 3, 4, 5, 7
	module := func(kind int, paths ...string) (m string) {
		for _, path := range paths {
			m += proto(2, proto(2, path, kind, ""))
		}
		return m
	}
	variant := func(sdk int, targeting, module string) string {
		return proto(1, proto(1, proto(1, proto(1, proto(1, proto(1, sdk))))+targeting, 2, module))
	}
	old, recent := part(t, lab.APKOptions{Label: "old"}), part(t, lab.APKOptions{Label: "recent", MinSDK: 29})
	arm, x86 := part(t, lab.APKOptions{ABIs: []string{"arm64-v8a"}}), part(t, lab.APKOptions{ABIs: []string{"x86_64"}})
	sharp := part(t, lab.APKOptions{ABIs: []string{"x86_64"}, Label: "sharp"})
	standalones := variant(1, "", module(asStandalone, "standalones/arm.apk")) +
		variant(1, proto(3, proto(1, proto(1, 3))), module(asStandalone, "standalones/x86-mdpi.apk")) +
		variant(1, proto(3, proto(1, proto(1, 7))), module(asStandalone, "standalones/x86-xxhdpi.apk"))
	splits := variant(21, "", module(asSplit, "splits/base-master.apk", "splits/base-de.apk")) +
		variant(29, "", module(asSplit, "splits/base-master_2.apk", "splits/base-de.apk")) +
		variant(33, proto(6, proto(1, 1)), module(asSplit, "splits/sandboxed.apk")) +
		variant(21, "", module(asInstant, "instant/base.apk")) +
		proto(3, proto(1, proto(4, 1))+module(asSlice, "asset-slices/now.apk"), 3, proto(1, proto(4, 2))+module(asSlice, "asset-slices/later.apk"))
	files := []string{
		"standalones/arm.apk", arm, "standalones/x86-mdpi.apk", x86, "standalones/x86-xxhdpi.apk", sharp, "instant/base.apk", old,
		"splits/base-master.apk", old, "splits/base-master_2.apk", recent, "splits/base-de.apk", split(t, "config.de"),
		"asset-slices/now.apk", split(t, "now"), "asset-slices/later.apk", split(t, "later"),
	}
	for _, c := range []struct {
		toc        string
		sdk        int
		base, want string
	}{
		{standalones + splits, 28, old, "base de now"},
		{standalones + splits, 34, recent, "base de now"},
		{standalones, 34, sharp, "base"},
	} {
		data := lab.Zip(t, zip.Store, append(files, "toc.pb", c.toc)...)
		app, target := mustLoad(t, data), appfile.Target{SDK: c.sdk, DPI: 320, ABIs: []string{"x86_64"}, Locales: []string{"de"}}
		parts, _ := app.Choose(target)
		base := make([]byte, parts[0].Size)
		if _, err := parts[0].Content(strings.NewReader(data)).Read(base); err != nil || string(base) != c.base || chosen(app, target) != c.want {
			t.Errorf("API %d gets %s, or another base (%v)", c.sdk, chosen(app, target), err)
		}
		if app.Format != api.FormatAPKS || app.MinSDK != 24 {
			t.Errorf("got %s from API %d", app.Format, app.MinSDK)
		}
	}
}

// Each real description is put in a bundle with APKs that answer to it.
func TestRealDescriptions(t *testing.T) {
	for _, path := range lab.CorpusFiles(t, "manifests/*.json") {
		text, _ := os.ReadFile(path)
		var said struct {
			Package string                      `json:"package_name"`
			Version string                      `json:"version_code"`
			APKs    []struct{ File, ID string } `json:"split_apks"`

			Pname, Versioncode string
		}
		if err := json.Unmarshal(text, &said); err != nil {
			t.Fatal(err)
		}
		name, format := "manifest.json", api.FormatXAPK
		if said.Pname != "" {
			name, format, said.Package, said.Version = "info.json", api.FormatAPKM, said.Pname, said.Versioncode
			said.APKs = append(said.APKs, struct{ File, ID string }{"base.apk", "base"})
		}
		version, _ := strconv.Atoi(said.Version)
		files := []string{name, string(text)}
		for _, listed := range said.APKs {
			files = append(files, listed.File, part(t, lab.APKOptions{Package: said.Package, VersionCode: version, Split: strings.TrimPrefix(listed.ID, "base")}))
		}
		app := mustLoad(t, lab.Zip(t, zip.Deflate, files...))
		if app.Format != format || app.ID() != said.Package+"-"+said.Version || len(app.Parts) != len(said.APKs) || len(app.Warnings) != 1 {
			t.Errorf("%s: got %+v", path, app)
		}
		files[len(files)-1] = part(t, lab.APKOptions{})
		if _, err := load(t, lab.Zip(t, zip.Store, name, string(text), files[2], files[len(files)-1])); err == nil {
			t.Errorf("%s was taken with another app's APK", path)
		}
	}
}

func TestIcon(t *testing.T) {
	data := lab.Zip(t, zip.Store, "meta.sai_v2.json", `{"package":"com.example.app","version_code":1}`, "base.apk", part(t, lab.APKOptions{Icon: true}))
	app := mustLoad(t, data)
	picture, mediaType, err := app.Picture(strings.NewReader(data), int64(len(data)))
	if config, _ := png.DecodeConfig(bytes.NewReader(picture)); err != nil || mediaType != "image/png" || config.Width != 144 || app.Format != api.FormatAPKS {
		t.Errorf("got %s, %s of %d pixels, %v", app.Format, mediaType, config.Width, err)
	}
	data = lab.Zip(t, zip.Store, "icon.png", "<html><script>", "base.apk", part(t, lab.APKOptions{}))
	if _, mediaType, err := mustLoad(t, data).Picture(strings.NewReader(data), int64(len(data))); api.CodeOf(err) != api.CodeNotFound {
		t.Errorf("a page passed for an icon, as %s", mediaType)
	}
}

func TestRefusals(t *testing.T) {
	base, de := part(t, lab.APKOptions{}), split(t, "config.de")
	with := func(files ...string) string { return lab.Zip(t, zip.Store, append(files, "base.apk", base)...) }
	raw := func(header zip.FileHeader, content string) string {
		var b strings.Builder
		w := zip.NewWriter(&b)
		f, _ := w.CreateRaw(&header)
		fmt.Fprint(f, content)
		w.Close()
		return b.String()
	}
	link := zip.FileHeader{Name: "base.apk"}
	link.SetMode(fs.ModeSymlink | 0o777)
	expansion := func(to string) string {
		return with("manifest.json", `{"expansions":[{"file":"a.obb","install_path":"`+to+`"}]}`, "a.obb", "data")
	}
	var many []string
	for i := range appfile.MaxMembers {
		many = append(many, fmt.Sprint(i), "")
	}
	understated := []byte(lab.Zip(t, zip.Deflate, "base.apk", base+strings.Repeat("\x00", 1<<20)))
	binary.LittleEndian.PutUint32(understated[bytes.LastIndex(understated, []byte("PK\x01\x02"))+24:], 100)

	for _, good := range []string{with(many[2:]...), expansion("Android/obb/com.example.app/main.obb"), with("__MACOSX/._base.apk", "x", "./de.apk", de), with("toc.pb", "\xff")} {
		mustLoad(t, good)
	}
	if obbs := mustLoad(t, with(`Android\obb\com.example.app\main.obb`, "data")).OBBs(); obbs[0].Name != "main.obb" {
		t.Errorf("zipped on Windows: %q", obbs[0].Name)
	}
	files, _ := zip.NewReader(strings.NewReader(base), int64(len(base)))
	manifest, _ := fs.ReadFile(files, "AndroidManifest.xml")
	odd := lab.Zip(t, zip.Store, "AndroidManifest.xml", string(manifest), "META-INF/A.SF", "", "META-INF/A.RSA", "\x30\x80", "lib/armeabi/data.so", "")
	if app := mustLoad(t, lab.Zip(t, zip.Store, "base.apk", odd)); !app.Signed || app.ABIs != nil {
		t.Errorf("with a signer that cannot be read, and a file that is no library: %+v", app)
	}
	for _, c := range [][2]string{
		{"the file is empty", ""},
		{"not a zip", "<html>Not found</html>"},
		{"cut short", with()[:len(base)/2]},
		{"encrypted APKM", "\x01\x02\x02\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x04\x00\x00\x00\x00 and then noise"},
		{"it is encrypted", raw(zip.FileHeader{Name: "base.apk", Flags: 1}, "")},
		{"holds no APKs", lab.Zip(t, zip.Store, "a.txt", "a")},
		{"bundletool build-apks", with("BundleConfig.pb", "")},
		{"one part of a split app", de},
		{"4097 files", with(many...)},
		{"leaves its folder", with("../../evil.apk", de)},
		{"leaves its folder", with("/etc/cron.d/x", "")},
		{"leaves its folder", with(`a\..\..\b.obb`, "")},
		{"a link", raw(link, "")},
		{"twice", with("base.apk", base)},
		{"zip bomb", raw(zip.FileHeader{Name: "base.apk", Method: zip.Deflate, CompressedSize64: 4, UncompressedSize64: 1 << 30}, "abcd")},
		{"more room than it has", raw(zip.FileHeader{Name: "base.apk", CompressedSize64: 1 << 20, UncompressedSize64: 1 << 20}, base)},
		{"damaged or forged", string(understated)},
		{"checksum", strings.Replace(with("a.obb", "the data"), "the data", "the date", 1)},
		{"manifest.json is damaged", with("manifest.json", `{"package_name":`)},
		{"info.json is damaged", with("info.json", `[]`)},
		{"forged or mixed up", with("manifest.json", `{"package_name":"com.bank"}`)},
		{"which is not in it", with("manifest.json", `{"split_apks":[{"file":"gone.apk"}]}`)},
		{"outside the app's own folder", expansion("Android/obb/com.example.app/../../data/x")},
		{"outside the app's own folder", with("Android/obb/com.bank/main.obb", "")},
		{"no name for an OBB", expansion("Android/obb/com.example.app/..")},
		{`"x.apk" in it: not an APK`, with("x.apk", "junk")},
		{"manifest is cut short", with("x.apk", lab.Zip(t, zip.Store, "AndroidManifest.xml", "junk"))},
		{"both the app's base", with("x.apk", base)},
		{"not the base APK", lab.Zip(t, zip.Store, "de.apk", de)},
		{"none of its splits", lab.Zip(t, zip.Store, "base.apk", part(t, lab.APKOptions{NeedsSplits: true}))},
		{"not the feature", with("x.apk", split(t, "maps.config.de"))},
		{"mixes two apps", with("x.apk", part(t, lab.APKOptions{Split: "config.de", VersionCode: 2}))},
		{"key of the other APKs", with("x.apk", lab.APKContent(t, lab.APKOptions{Split: "config.de"}))},
	} {
		if _, err := load(t, c[1]); api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), c[0]) {
			t.Errorf("want %q, got %v", c[0], err)
		}
	}
}

func seed(t testing.TB) string {
	toc := proto(1, proto(2, proto(2, proto(2, "base.apk", 3, ""), 2, proto(2, "de.apk", 3, ""))))
	return lab.Zip(t, zip.Store, "toc.pb", toc, "base.apk", part(t, lab.APKOptions{}), "de.apk", split(t, "config.de"), "main.obb", "data")
}

// sound reports what is wrong with the outcome for some bytes: they are refused as invalid, or make an app.
func sound(t testing.TB, data string) error {
	app, err := load(t, data)
	if err != nil {
		if api.CodeOf(err) != api.CodeValidation {
			return err
		}
		return nil
	}
	if parts, _ := app.Choose(appfile.Target{}); parts[0].Kind != appfile.Base || strings.ContainsAny(app.ID(), `/\`) {
		return fmt.Errorf("got %+v", app)
	}
	return nil
}

func TestDamagedBytes(t *testing.T) {
	whole := seed(t)
	rapid.Check(t, func(r *rapid.T) {
		data := []byte(whole)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(data)-1), 1, 5).Draw(r, "places") {
			data[len(data)-1-i] = rapid.Byte().Draw(r, "byte")
		}
		if err := sound(t, string(data)); err != nil {
			r.Fatal(err)
		}
	})
}

// A bundle that is cut short ends, to a lenient reader, with the last whole APK in it.
func TestNoPartOfABundleIsAnApp(t *testing.T) {
	whole := seed(t)
	mustLoad(t, whole)
	for length := 1; length < len(whole); length += 1 + length%3 {
		if _, err := load(t, whole[:length]); err == nil || length > 4 && !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("%d bytes of %d: %v", length, len(whole), err)
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(seed(f))
	f.Fuzz(func(t *testing.T, data string) {
		if err := sound(t, data); err != nil {
			t.Fatal(err)
		}
	})
}
