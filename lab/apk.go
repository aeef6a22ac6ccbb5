package lab

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/template"
)

// APKOptions describes an app without code. The zero value is a plain app that
// any Android from 7 on installs.
type APKOptions struct {
	Package     string // com.example.app; its launcher is .MainActivity
	Label       string // Example
	VersionName string // 1.0
	VersionCode int    // 1
	MinSDK      int    // 24
	TargetSDK   int    // 34
	Permissions []string
	ABIs        []string // to hold a native library for
	// Split makes it that part of the app, such as "config.x86_64".
	Split string
	// ConfigFor names the feature that a split is for, and Feature makes it one.
	ConfigFor string
	Feature   bool
	// NeedsSplits makes it a base that does not install alone.
	NeedsSplits bool
	TestOnly    bool
	Debuggable  bool
	// Libraries are required of the system, but for those whose names end in "?".
	Libraries    []string
	PlayServices bool
	// Icon gives it one of 48 pixels for mdpi, and one of 144 for xxhdpi.
	Icon bool
	// Runners makes it a test APK, with these classes as its instrumentations.
	Runners []string
	Target  string // the app that they test; com.example.app
	// Assets are files under assets/, by name.
	Assets map[string]string
	// Unsigned saves starting Java, and makes an APK that Android refuses.
	Unsigned bool
	// Key names the signer. One name is one key, and those that begin with "rsa" are RSA.
	Key string
	// OldKey, if set, names a signer that has been rotated to Key.
	OldKey string
	// SignFlags are passed to `apksigner sign`.
	SignFlags []string
	// Padding adds an asset of this many bytes, which does not compress.
	Padding int64
	// LinkFlags are passed to `aapt2 link`.
	LinkFlags []string
}

const apkManifest = `<manifest xmlns:android="http://schemas.android.com/apk/res/android"
  package="{{.Package}}" android:versionCode="{{.VersionCode}}" android:versionName="{{html .VersionName}}"
  {{with .Split}}split="{{.}}"{{end}} {{if .NeedsSplits}}android:isSplitRequired="true"{{end}}
  {{with .ConfigFor}}configForSplit="{{.}}"{{end}} {{if .Feature}}android:isFeatureSplit="true"{{end}}>
<uses-sdk android:minSdkVersion="{{.MinSDK}}" android:targetSdkVersion="{{.TargetSDK}}"/>
{{range .Permissions}}<uses-permission android:name="{{.}}"/>{{end}}
{{range .Runners}}<instrumentation android:name="{{.}}" android:targetPackage="{{$.Target}}"/>{{end}}
<application android:hasCode="false" android:label="@string/name" {{if .TestOnly}}android:testOnly="true"{{end}}
  {{if .Debuggable}}android:debuggable="true"{{end}} {{if .Icon}}android:icon="@mipmap/icon"{{end}}>
{{range .Libraries}}<uses-library android:name="{{trim . "?"}}" {{if ne . (trim . "?")}}android:required="false"{{end}}/>{{end}}
{{if .PlayServices}}<meta-data android:name="com.google.android.gms.version" android:value="12451000"/>{{end}}
{{if not (or .Split .Runners)}}
  <activity android:name="OtherActivity"/>
  <activity android:name=".MainActivity" android:exported="true"><intent-filter>
    <action android:name="android.intent.action.MAIN"/><category android:name="android.intent.category.LAUNCHER"/>
  </intent-filter></activity>
{{end}}
</application></manifest>`

// FrameworkAPK returns the path of Android's own framework-res.apk.
func FrameworkAPK(t testing.TB) string {
	t.Helper()
	const path = "/usr/share/android-framework-res/framework-res.apk"
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the package android-framework-res is not installed")
	}
	return path
}

// APK builds and signs an APK with Android's own tools, and returns its path.
func APK(t testing.TB, o APKOptions) string {
	t.Helper()
	o.Package, o.Label, o.VersionName = cmp.Or(o.Package, "com.example.app"), cmp.Or(o.Label, "Example"), cmp.Or(o.VersionName, "1.0")
	o.VersionCode, o.MinSDK, o.TargetSDK = cmp.Or(o.VersionCode, 1), cmp.Or(o.MinSDK, 24), cmp.Or(o.TargetSDK, 34)
	o.Target = cmp.Or(o.Target, "com.example.app")
	dir := t.TempDir()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("building an APK: %v", err)
		}
	}
	write := func(name, content string) {
		name = filepath.Join(dir, name)
		check(errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)))
	}
	run := func(name string, args ...string) {
		cmd := exec.CommandContext(t.Context(), Program(t, name), args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") // starts sooner
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
	}

	var manifest strings.Builder
	check(template.Must(template.New("").Funcs(template.FuncMap{"trim": strings.TrimSuffix}).Parse(apkManifest)).Execute(&manifest, o))
	write("AndroidManifest.xml", manifest.String())
	write("res/values/strings.xml", `<resources><string name="name">"`+template.HTMLEscapeString(o.Label)+`"</string></resources>`)
	write("res/values-de/strings.xml", `<resources><string name="name">Beispiel</string></resources>`)
	for density, side := range map[string]int{"mdpi": 48, "xxhdpi": 144} {
		if o.Icon {
			var icon strings.Builder
			check(png.Encode(&icon, image.NewGray(image.Rect(0, 0, side, side))))
			write("res/mipmap-"+density+"/icon.png", icon.String())
		}
	}
	run("aapt2", "compile", "--dir", "res", "-o", "res.zip")
	run("aapt2", append([]string{"link", "-I", FrameworkAPK(t), "--manifest", "AndroidManifest.xml", "-o", "linked.apk", "res.zip"}, o.LinkFlags...)...)
	for _, abi := range o.ABIs {
		write("lib/"+abi+"/libexample.so", "\x7fELF")
		run("aapt", "add", "-0", "so", "linked.apk", "lib/"+abi+"/libexample.so")
	}
	for name, content := range o.Assets {
		write("assets/"+name, content)
		run("aapt", "add", "linked.apk", "assets/"+name)
	}
	if o.Padding > 0 {
		write("assets/padding.bin", "")
		f, err := os.Create(filepath.Join(dir, "assets/padding.bin"))
		check(err)
		_, err = io.CopyN(f, rand.Reader, o.Padding)
		check(errors.Join(err, f.Close()))
		run("aapt", "add", "-0", "bin", "linked.apk", "assets/padding.bin")
		check(os.Remove(f.Name()))
	}
	name := cmp.Or(o.Split, "base") + ".apk"
	run("zipalign", "-p", "4", "linked.apk", name)
	check(os.Remove(filepath.Join(dir, "linked.apk")))
	if o.Unsigned {
		return filepath.Join(dir, name)
	}
	signer := func(name string) []string {
		key, err := keyNamed(name)
		check(err)
		write(name+".pk8", string(key.private))
		write(name+".der", string(key.certificate))
		return []string{"--key", name + ".pk8", "--cert", name + ".der"}
	}
	signers := signer(cmp.Or(o.Key, "test"))
	if o.OldKey != "" {
		old := signer(o.OldKey)
		run("apksigner", slices.Concat([]string{"rotate", "--out", "lineage", "--old-signer"}, old, []string{"--new-signer"}, signers)...)
		signers = slices.Concat(old, []string{"--next-signer"}, signers, []string{"--lineage", "lineage"})
	}
	run("apksigner", slices.Concat([]string{"sign"}, signers, []string{"--min-sdk-version", "24"}, o.SignFlags, []string{name})...)
	return filepath.Join(dir, name)
}

type signingKey struct{ private, certificate []byte }

// signingKeys holds a signingKey for each name, so that one build can update another.
var signingKeys sync.Map

func keyNamed(name string) (key signingKey, err error) {
	if known, ok := signingKeys.Load(name); ok {
		return known.(signingKey), nil
	}
	var private crypto.Signer
	if strings.HasPrefix(name, "rsa") {
		private, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	if err != nil {
		return key, err
	}
	self := &x509.Certificate{Subject: pkix.Name{CommonName: name}}
	if key.certificate, err = x509.CreateCertificate(rand.Reader, self, self, private.Public(), private); err != nil {
		return key, err
	}
	if key.private, err = x509.MarshalPKCS8PrivateKey(private); err != nil {
		return key, err
	}
	first, _ := signingKeys.LoadOrStore(name, key)
	return first.(signingKey), nil
}

// builtAPKs holds the content that each APKOptions gave.
var builtAPKs sync.Map

// APKContent is APK for a small app whose bytes are wanted. It builds each only once.
func APKContent(t testing.TB, o APKOptions) string {
	t.Helper()
	key := fmt.Sprintf("%#v", o)
	if content, ok := builtAPKs.Load(key); ok {
		return content.(string)
	}
	data, err := os.ReadFile(APK(t, o))
	if err != nil {
		t.Fatal(err)
	}
	first, _ := builtAPKs.LoadOrStore(key, string(data))
	return first.(string)
}
