// Package apk reads what an Android package says about itself.
package apk

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// The limits on the parts of an APK that are read into memory.
const (
	MaxDirectory = 16 << 20
	MaxManifest  = 8 << 20
	MaxResources = 64 << 20
)

const maxABIs, maxLibraries = 16, 64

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
	Split string
	// ConfigFor names the feature whose variant a split is; "" for the base's.
	ConfigFor string
	// Feature is set on a split that is a module of its own.
	Feature     bool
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
	TestOnly   bool
	Debuggable bool
	// Signed says that it carries a signature, not that the signature is good.
	Signed  bool
	Signing Signing
	// Libraries are those of the system without which it does not install.
	Libraries []string
	// PlayServices is set on an app that is built with Google Play services.
	PlayServices bool
	// Icon names the largest bitmap of its icon, if the APK holds one.
	Icon string
	// Fingerprint tells builds apart by their lists of files and their keys. It proves nothing.
	Fingerprint [sha256.Size]byte
	// Unpacked is how many bytes had to be unpacked to learn all this.
	Unpacked int64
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

// Read describes the APK in r. Verify checks its signature.
func Read(r io.ReaderAt, size int64) (*Info, error) {
	archive, err := OpenZip(r, size)
	if err != nil {
		return nil, err
	}
	m := &manifest{archive: archive, Info: Info{MinSDK: 1}}
	data, err := m.unpack("AndroidManifest.xml", MaxManifest)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	} else if data == nil {
		return nil, ErrNoManifest
	}
	if err := walkXML(data, m.element); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if m.Package == "" {
		return nil, fmt.Errorf("%w: its manifest names no package", ErrMalformed)
	}
	m.TargetSDK = cmp.Or(m.TargetSDK, m.MinSDK)
	if err := m.readSigning(r, size); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if err := m.readNames(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	info := m.Info
	return &info, nil
}

// readNames learns what the list of files has to tell.
func (m *manifest) readNames() error {
	names, fingerprint := make(map[string]bool, len(m.archive.File)), sha256.New()
	for _, f := range m.archive.File {
		if names[f.Name] { // Android refuses it, since two readers could each take another
			return fmt.Errorf("it holds %.100q twice", f.Name)
		}
		names[f.Name] = true
		fmt.Fprintln(fingerprint, f.Name, f.CRC32)
		if abi := nativeFor(f.Name); abi != "" && !slices.Contains(m.ABIs, abi) && len(m.ABIs) < maxABIs {
			m.ABIs = append(m.ABIs, strings.Clone(abi))
		}
	}
	slices.Sort(m.ABIs)
	for _, key := range m.Signing.Keys() {
		fingerprint.Write(key)
	}
	fingerprint.Sum(m.Fingerprint[:0])
	if i := slices.IndexFunc(m.icons, func(name string) bool { return names[name] }); i >= 0 {
		m.Icon = m.icons[i]
	}
	return nil
}

// nativeFor returns the ABI of lib/ABI/lib*.so, which is what every Android takes for native code.
func nativeFor(name string) string {
	parts := strings.Split(name, "/")
	if len(parts) == 3 && parts[0] == "lib" && isABI(parts[1]) && strings.HasPrefix(parts[2], "lib") && strings.HasSuffix(parts[2], ".so") {
		return parts[1]
	}
	return ""
}

func isABI(name string) bool {
	return name != "" && len(name) <= 32 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// OpenZip reads a zip's list of files, unless that is longer than MaxDirectory.
func OpenZip(r io.ReaderAt, size int64) (*zip.Reader, error) {
	if _, _, err := findDirectory(r, size); err != nil {
		return nil, err
	}
	limited := &limitedReader{r, MaxDirectory}
	archive, err := zip.NewReader(limited, size)
	if limited.left < 0 {
		return nil, fmt.Errorf("%w: its list of files is longer than %d MiB", ErrMalformed, MaxDirectory>>20)
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, ErrNotZip
	}
	limited.left = math.MaxInt64
	return archive, nil
}

// findDirectory returns the offsets of a zip's list of files and of the record
// after it. Like Android and unlike package zip, it allows nothing before or
// after the zip: else a bundle that was cut short would pass for an APK inside it.
func findDirectory(r io.ReaderAt, size int64) (directory, end int64, err error) {
	const endRecord, locator = 22, 20
	tail := make(block, min(size, locator+endRecord+1<<16))
	if n, _ := r.ReadAt(tail, size-int64(len(tail))); n < len(tail) {
		return 0, 0, ErrNotZip
	}
	at := len(tail) - endRecord
	for at >= 0 && (tail.u32(at) != 0x06054b50 || at+endRecord+tail.u16(at+20) != len(tail)) {
		at--
	}
	directory, end = int64(tail.from(at).u32(16)), size-int64(len(tail)-at)
	if zip64 := tail.u32(at-locator) == 0x07064b50; at < 0 || !zip64 && directory+int64(tail.u32(at+12)) != end {
		return 0, 0, ErrNotZip
	}
	return directory, end, nil
}

// limitedReader fails once it has read its allowance.
type limitedReader struct {
	r    io.ReaderAt
	left int64
}

func (l *limitedReader) ReadAt(p []byte, offset int64) (int, error) {
	if l.left -= int64(len(p)); l.left < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return l.r.ReadAt(p, offset)
}

func (m *manifest) unpack(name string, limit uint64) ([]byte, error) {
	data, err := ReadFile(m.archive, name, limit)
	m.Unpacked += int64(len(data))
	return data, err
}

// ReadFile returns a file of the archive, or nil if there is none.
func ReadFile(archive *zip.Reader, name string, limit uint64) ([]byte, error) {
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == name })
	if i < 0 {
		return nil, nil
	}
	if archive.File[i].UncompressedSize64 > limit {
		return nil, fmt.Errorf("%.100s is larger than %d MiB", name, limit>>20)
	}
	f, err := archive.File[i].Open()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := bytes.NewBuffer(make([]byte, 0, archive.File[i].UncompressedSize64+bytes.MinRead))
	_, err = data.ReadFrom(f) // package zip refuses to go past the stated size
	return data.Bytes(), err
}
