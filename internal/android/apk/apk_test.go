package apk_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/lab"
)

func read(data []byte) (*apk.Info, error) { return apk.Read(bytes.NewReader(data), int64(len(data))) }

func readFile(t testing.TB, path string) *apk.Info {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	info, err := read(data)
	if err != nil {
		t.Fatal(err)
	}
	return info
}

// pack zips pairs of name and content.
func pack(files ...string) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for i := 0; i < len(files); i += 2 {
		f, _ := w.CreateHeader(&zip.FileHeader{Name: files[i]})
		fmt.Fprint(f, files[i+1])
	}
	w.Close()
	return b.Bytes()
}

func parts(t testing.TB) (manifest, resources []byte) {
	t.Helper()
	archive, err := zip.OpenReader(lab.APK(t, lab.APKOptions{Unsigned: true}))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	manifest, _ = fs.ReadFile(archive, "AndroidManifest.xml")
	resources, _ = fs.ReadFile(archive, "resources.arsc")
	return manifest, resources
}

func TestInstrumentations(t *testing.T) {
	got := readFile(t, lab.APK(t, lab.APKOptions{
		Package: "org.x.test", Target: "org.x", Runners: []string{"androidx.test.runner.AndroidJUnitRunner", ".Own"}, Unsigned: true,
	})).Instrumentations
	want := []apk.Instrumentation{
		{Name: "androidx.test.runner.AndroidJUnitRunner", TargetPackage: "org.x"},
		{Name: "org.x.test.Own", TargetPackage: "org.x"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAgreesWithAAPT(t *testing.T) {
	build := func(o lab.APKOptions) string {
		o.Unsigned = true
		return lab.APK(t, o)
	}
	for name, path := range map[string]string{
		"plain": build(lab.APKOptions{}),
		"full": build(lab.APKOptions{
			Package: "org.x.y_2", Label: "Zoë & 東京 " + strings.Repeat("long", 50), VersionName: "2.0 β", VersionCode: 2147483647, MinSDK: 28,
			Permissions: []string{"android.permission.CAMERA", "android.permission.INTERNET"}, ABIs: []string{"arm64-v8a", "x86_64"},
			Libraries: []string{"com.google.android.maps", "org.apache.http.legacy?"}, Icon: true, Debuggable: true,
		}),
		"split":     build(lab.APKOptions{Split: "config.arm64_v8a", ABIs: []string{"arm64-v8a"}}),
		"sparse":    build(lab.APKOptions{MinSDK: 26, LinkFlags: []string{"--enable-sparse-encoding"}}),
		"framework": lab.FrameworkAPK(t),
	} {
		t.Run(name, func(t *testing.T) {
			out, _ := exec.CommandContext(t.Context(), lab.Program(t, "aapt"), "dump", "badging", path).Output()
			says := func(expr string) string {
				var all []string
				for _, m := range regexp.MustCompile(`(?m)`+expr).FindAllSubmatch(out, -1) {
					all = append(all, strings.ReplaceAll(string(m[1]), "'", ""))
				}
				return strings.Join(all, " ")
			}
			want := []string{
				says(`^package: name='(.*?)'`), says(` versionCode='(.*?)'`), says(` versionName='(.*?)'`), says(` split='(.*?)'`),
				says(`^sdkVersion:'(.*)'`), says(`^targetSdkVersion:'(.*)'`), says(`^application-label:'(.*)'`),
				says(`^launchable-activity: name='(.*?)'`), says(`^uses-permission: name='(.*?)'`), says(`^native-code: (.*)`),
				says(`^uses-library:'(.*)'`), says(`^application-icon-480:'(.*png)'`), fmt.Sprint(says(`^(application-debuggable)`) != ""),
			}
			i := readFile(t, path)
			got := []string{
				i.Package, fmt.Sprint(i.VersionCode), i.VersionName, i.Split, fmt.Sprint(i.MinSDK), fmt.Sprint(i.TargetSDK), i.Label,
				i.LaunchActivity, strings.Join(i.Permissions, " "), strings.Join(i.ABIs, " "), strings.Join(i.Libraries, " "), i.Icon, fmt.Sprint(i.Debuggable),
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-aapt +ours:\n%s", diff)
			}
		})
	}
}

func TestFlags(t *testing.T) {
	set := readFile(t, lab.APK(t, lab.APKOptions{NeedsSplits: true, TestOnly: true}))
	if !set.NeedsSplits || !set.TestOnly || !set.Signed {
		t.Errorf("flags are missing from %+v", set)
	}
	plain := readFile(t, lab.APK(t, lab.APKOptions{Unsigned: true}))
	if plain.NeedsSplits || plain.TestOnly || plain.Signed {
		t.Errorf("flags are set in %+v", plain)
	}
	if diff := cmp.Diff([]string{"com.example.app.OtherActivity", "com.example.app.MainActivity"}, plain.Activities); diff != "" {
		t.Error(diff)
	}
}

func TestRefusals(t *testing.T) {
	manifest, _ := parts(t)
	var many []string
	for i := range 300 {
		many = append(many, fmt.Sprint(i, strings.Repeat("n", 60000)), "")
	}
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"no resources":   {pack("AndroidManifest.xml", string(manifest)), nil},
		"empty":          {nil, apk.ErrNotZip},
		"text":           {[]byte("<html>Not found</html>"), apk.ErrNotZip},
		"another zip":    {pack("a.txt", "a"), apk.ErrNoManifest},
		"source XML":     {pack("AndroidManifest.xml", `<manifest package="a.b"/>`), apk.ErrMalformed},
		"cut short":      {pack("AndroidManifest.xml", string(manifest[:len(manifest)-100])), apk.ErrMalformed},
		"two manifests":  {pack("AndroidManifest.xml", string(manifest), "AndroidManifest.xml", "other"), apk.ErrMalformed},
		"huge manifest":  {pack("AndroidManifest.xml", string(manifest)+strings.Repeat("\x00", apk.MaxManifest)), apk.ErrMalformed},
		"huge directory": {pack(append(many, "AndroidManifest.xml", string(manifest))...), apk.ErrMalformed},
	} {
		if _, err := read(c.data); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func readsOrRefuses(t interface{ Fatalf(string, ...any) }, manifest, resources []byte) {
	info, err := read(pack("AndroidManifest.xml", string(manifest), "resources.arsc", string(resources)))
	if err == nil && info.Package == "" || err != nil && !errors.Is(err, apk.ErrMalformed) {
		t.Fatalf("got %+v, %v", info, err)
	}
}

func TestDamagedBytes(t *testing.T) {
	manifest, resources := parts(t)
	rapid.Check(t, func(t *rapid.T) {
		both := append(bytes.Clone(manifest), resources...)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(both)-1), 1, 30).Draw(t, "places") {
			both[i] = rapid.Byte().Draw(t, "byte")
		}
		readsOrRefuses(t, both[:len(manifest)], both[len(manifest):])
	})
}

func FuzzRead(f *testing.F) {
	manifest, resources := parts(f)
	f.Add(manifest, resources)
	f.Fuzz(func(t *testing.T, manifest, resources []byte) { readsOrRefuses(t, manifest, resources) })
}
