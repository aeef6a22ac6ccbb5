// Package apk reads what an Android package says about itself.
package apk

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The limits on the parts of an APK that are read into memory.
const (
	MaxDirectory = 16 << 20
	MaxManifest  = 8 << 20
	MaxResources = 64 << 20
)

// The ways in which a file fails to be an APK, for errors.Is.
var (
	ErrNotZip     = errors.New("not an APK: it is not a zip file")
	ErrNoManifest = errors.New("not an APK: it has no AndroidManifest.xml")
	ErrMalformed  = errors.New("the APK is malformed")
)

// Info describes an APK.
type Info struct {
	Package, VersionName, Label string
	// Split names the part of an app that this is; "" for the base.
	Split       string
	VersionCode int64
	// MinSDK is 10000 for an app built against a preview of Android.
	MinSDK, TargetSDK int
	// ABIs lists the processors that its native code is for, if it has any.
	ABIs, Permissions []string
	// LaunchActivity and Activities are full class names.
	LaunchActivity string
	Activities     []string
	// NeedsSplits is set on a base that does not install alone.
	NeedsSplits bool
	// TestOnly is set on a build that installs only with -t.
	TestOnly bool
	// Signed says that it carries a signature, not that the signature is good.
	Signed bool
	// Instrumentations are the runners that a test APK declares.
	Instrumentations []Instrumentation
}

// Instrumentation is a class that `am instrument` can start.
type Instrumentation struct {
	// Name is a full class name.
	Name string
	// TargetPackage is the app in whose process it runs.
	TargetPackage string
}

// Read describes the APK in r. It does not verify the signature.
func Read(r io.ReaderAt, size int64) (*Info, error) {
	limited := &limitedReader{r, MaxDirectory}
	archive, err := zip.NewReader(limited, size)
	if limited.left < 0 {
		return nil, fmt.Errorf("%w: its list of files is longer than %d MiB", ErrMalformed, MaxDirectory>>20)
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, ErrNotZip
	}
	limited.left += 2 * (MaxManifest + MaxResources)
	data, err := unpack(archive, "AndroidManifest.xml", MaxManifest)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	} else if data == nil {
		return nil, ErrNoManifest
	}
	m := &manifest{archive: archive, Info: Info{MinSDK: 1}}
	if err := walkXML(data, m.element); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if m.Package == "" {
		return nil, fmt.Errorf("%w: its manifest names no package", ErrMalformed)
	}
	m.TargetSDK = cmp.Or(m.TargetSDK, m.MinSDK)
	m.Signed = hasSigningBlock(r, size)
	for _, f := range archive.File {
		m.Signed = m.Signed || strings.HasPrefix(f.Name, "META-INF/") && strings.HasSuffix(f.Name, ".SF")
		if parts := strings.Split(f.Name, "/"); len(parts) == 3 && parts[0] == "lib" && strings.HasSuffix(parts[2], ".so") {
			m.ABIs = append(m.ABIs, parts[1])
		}
	}
	slices.Sort(m.ABIs)
	m.ABIs = slices.Compact(m.ABIs)
	info := m.Info
	return &info, nil
}

// limitedReader fails once it has read its allowance.
type limitedReader struct {
	r    io.ReaderAt
	left int
}

func (l *limitedReader) ReadAt(p []byte, offset int64) (int, error) {
	if l.left -= len(p); l.left < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return l.r.ReadAt(p, offset)
}

// hasSigningBlock looks for the signatures that end just before the zip's directory.
func hasSigningBlock(r io.ReaderAt, size int64) bool {
	const magic = "APK Sig Block 42"
	tail := make(block, min(size, 1<<16+22))
	n, _ := r.ReadAt(tail, size-int64(len(tail)))
	directory := tail.from(bytes.LastIndex(tail[:n], []byte("PK\x05\x06"))).u32(16)
	found := make([]byte, len(magic))
	n, _ = r.ReadAt(found, int64(directory)-int64(len(magic)))
	return string(found[:n]) == magic
}

// unpack returns a file of the archive, or nil if there is none.
func unpack(archive *zip.Reader, name string, limit uint64) ([]byte, error) {
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == name })
	if i < 0 {
		return nil, nil
	}
	if archive.File[i].UncompressedSize64 > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	f, err := archive.File[i].Open()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f) // package zip refuses to go past the stated size
}

// Android finds its attributes by these ids; their names may be obfuscated.
const (
	attrLabel              = 0x01010001
	attrName               = 0x01010003
	attrEnabled            = 0x0101000e
	attrTargetPackage      = 0x01010021
	attrMinSDK             = 0x0101020c
	attrVersionCode        = 0x0101021b
	attrVersionName        = 0x0101021c
	attrTargetSDK          = 0x01010270
	attrTestOnly           = 0x01010272
	attrVersionCodeMajor   = 0x01010576
	attrIsSplitRequired    = 0x01010591
	attrRequiredSplitTypes = 0x0101064e
)

// manifest collects an Info from the elements of AndroidManifest.xml.
type manifest struct {
	Info
	archive   *zip.Reader
	resources *table // read on first use

	activity       string // being read; "" if it is disabled
	main, launcher bool   // seen in the intent filter being read
}

func (m *manifest) element(path string, e element) {
	path = strings.Replace(path, "/activity-alias", "/activity", 1)
	switch path {
	case "/manifest":
		m.Package, m.Split = e.named("package"), e.named("split")
		m.VersionName = m.resolve(e.attr(attrVersionName)).text
		m.VersionCode = int64(e.attr(attrVersionCodeMajor).data)<<32 | int64(m.resolve(e.attr(attrVersionCode)).data)
		m.NeedsSplits = e.attr(attrIsSplitRequired).data != 0 || e.attr(attrRequiredSplitTypes).text != ""
	case "/manifest/uses-sdk":
		m.MinSDK, m.TargetSDK = cmp.Or(m.sdk(e.attr(attrMinSDK)), 1), m.sdk(e.attr(attrTargetSDK))
	case "/manifest/uses-permission", "/manifest/uses-permission-sdk-23":
		if name := e.attr(attrName).text; name != "" && !slices.Contains(m.Permissions, name) {
			m.Permissions = append(m.Permissions, name)
		}
	case "/manifest/instrumentation":
		if name := e.attr(attrName).text; name != "" {
			m.Instrumentations = append(m.Instrumentations, Instrumentation{m.class(name), m.resolve(e.attr(attrTargetPackage)).text})
		}
	case "/manifest/application":
		m.Label = m.resolve(e.attr(attrLabel)).text
		m.TestOnly = e.attr(attrTestOnly).data != 0
		m.NeedsSplits = m.NeedsSplits || e.attr(attrIsSplitRequired).data != 0
	case "/manifest/application/activity":
		m.activity = ""
		if enabled := m.resolve(e.attr(attrEnabled)); enabled.kind != typeBool || enabled.data != 0 {
			m.activity = m.class(e.attr(attrName).text)
			m.Activities = append(m.Activities, m.activity)
		}
	case "/manifest/application/activity/intent-filter":
		m.main, m.launcher = false, false
	case "/manifest/application/activity/intent-filter/action", "/manifest/application/activity/intent-filter/category":
		m.main = m.main || e.attr(attrName).text == "android.intent.action.MAIN"
		m.launcher = m.launcher || e.attr(attrName).text == "android.intent.category.LAUNCHER"
		if m.main && m.launcher {
			m.LaunchActivity = cmp.Or(m.LaunchActivity, m.activity)
		}
	}
}

func (m *manifest) class(name string) string {
	if strings.IndexByte(name, '.') > 0 {
		return name
	}
	return m.Package + "." + strings.TrimPrefix(name, ".")
}

func (m *manifest) sdk(v value) int {
	if v = m.resolve(v); v.kind == typeString {
		return 10000 // a code name
	}
	return int(int32(v.data))
}

// resolve follows references into the resources. A value that cannot be found
// there is empty: the app is still an app without its label.
func (m *manifest) resolve(v value) value {
	for hops := 0; v.kind == typeReference; hops++ {
		if m.resources == nil {
			data, _ := unpack(m.archive, "resources.arsc", MaxResources)
			m.resources = readTable(data)
		}
		if hops == 8 {
			return value{}
		}
		v = m.resources.lookup(v.data)
	}
	return v
}
