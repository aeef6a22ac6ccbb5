package lab

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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
	// NeedsSplits makes it a base that does not install alone.
	NeedsSplits bool
	TestOnly    bool
	// Runners makes it a test APK, with these classes as its instrumentations.
	Runners []string
	Target  string // the app that they test; com.example.app
	// Assets are files under assets/, by name.
	Assets map[string]string
	// Unsigned saves starting Java, and makes an APK that Android refuses.
	Unsigned bool
	// LinkFlags are passed to `aapt2 link`.
	LinkFlags []string
}

const apkManifest = `<manifest xmlns:android="http://schemas.android.com/apk/res/android"
  package="{{.Package}}" android:versionCode="{{.VersionCode}}" android:versionName="{{html .VersionName}}"
  {{with .Split}}split="{{.}}"{{end}} {{if .NeedsSplits}}android:isSplitRequired="true"{{end}}>
<uses-sdk android:minSdkVersion="{{.MinSDK}}" android:targetSdkVersion="{{.TargetSDK}}"/>
{{range .Permissions}}<uses-permission android:name="{{.}}"/>{{end}}
{{range .Runners}}<instrumentation android:name="{{.}}" android:targetPackage="{{$.Target}}"/>{{end}}
<application android:hasCode="false" android:label="@string/name" {{if .TestOnly}}android:testOnly="true"{{end}}>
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
	check(template.Must(template.New("").Parse(apkManifest)).Execute(&manifest, o))
	write("AndroidManifest.xml", manifest.String())
	write("res/values/strings.xml", `<resources><string name="name">"`+template.HTMLEscapeString(o.Label)+`"</string></resources>`)
	write("res/values-de/strings.xml", `<resources><string name="name">Beispiel</string></resources>`)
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
	name := cmp.Or(o.Split, "base") + ".apk"
	run("zipalign", "-p", "4", "linked.apk", name)
	if !o.Unsigned {
		key, certificate, err := signingKey()
		check(err)
		write("key.pk8", string(key))
		write("certificate.der", string(certificate))
		run("apksigner", "sign", "--key", "key.pk8", "--cert", "certificate.der", "--min-sdk-version", "24", name)
	}
	return filepath.Join(dir, name)
}

func signingKey() (key, certificate []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	self := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}}
	if certificate, err = x509.CreateCertificate(rand.Reader, self, self, private.Public(), private); err != nil {
		return nil, nil, err
	}
	key, err = x509.MarshalPKCS8PrivateKey(private)
	return key, certificate, err
}
