// Package appfile reads an app as it is handed around: one APK, or a zip of
// split APKs and OBB files, be it called XAPK, APKS or APKM. What the APKs say
// of themselves counts; a bundle's own description only has to agree.
package appfile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/apk"
)

// ErrCompressed is Open's answer to a bundle that Inflate must rewrite first.
var ErrCompressed = errors.New("the bundle's files are compressed")

// App describes an app's file. It holds nothing open, and is safe for concurrent use.
type App struct {
	// Info is the base's, with the ABIs of the splits added.
	apk.Info
	Format api.AppFormat
	// Parts holds the APKs, a base first, and then the OBB files.
	Parts    []*Part
	Warnings []string
	// Opaque is set on a file that is no APK, of which only the package is known.
	Opaque bool

	variants []variant
	icon     icon
	checked  atomic.Bool
}

// Part is one file of an app.
type Part struct {
	// Name is "base", the split's name or the OBB file's.
	Name string
	Kind Kind
	Size int64
	// Libraries are those of the system without which it does not install.
	Libraries []string

	member string // its name in the bundle; "" if it is the whole file
	offset int64
	crc    uint32
	sum    atomic.Pointer[string]

	module string // the feature that it belongs to; "" for the base
	abis   []string
	minSDK int
	// value is the ABI or language that it is for, and dpi the density.
	value       string
	dpi         int
	fingerprint [sha256.Size]byte
}

// Content returns the part's bytes within the app's file.
func (p *Part) Content(file io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(file, p.offset, p.Size)
}

// SHA256 returns the part's digest, or "" before App.Check.
func (p *Part) SHA256() string {
	if sum := p.sum.Load(); sum != nil {
		return *sum
	}
	return ""
}

// ID returns the name of this version of the app.
func (a *App) ID() string { return a.Package + "-" + strconv.FormatInt(a.VersionCode, 10) }

// Build returns a word that differs between two builds.
func (a *App) Build() string {
	var parts []string
	for _, p := range a.Parts {
		parts = append(parts, fmt.Sprintln(p.Name, p.Size, p.crc, p.fingerprint))
	}
	slices.Sort(parts) // their order in a zip makes no other build
	sum := sha256.Sum256([]byte(strings.Join(parts, "")))
	return hex.EncodeToString(sum[:8])
}

// Opaque returns an app that is handed to the package manager unread.
func Opaque(pkg string, size int64) *App {
	base := &Part{Name: "base", Kind: Base, Size: size}
	return &App{Info: apk.Info{Package: pkg}, Opaque: true, Parts: []*Part{base}, variants: []variant{{parts: []*Part{base}}}}
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeValidation, format, args...)
}

// Open describes the app in a file. It reads only lists and manifests; Check reads the rest.
func Open(ctx context.Context, file io.ReaderAt, size int64) (*App, error) {
	file = cancellable{ctx, file}
	app, err := open(file, size)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return app, err
}

func open(file io.ReaderAt, size int64) (*App, error) {
	info, err := apk.Read(file, size)
	switch {
	case errors.Is(err, apk.ErrNoManifest):
		b, err := list(file, size)
		if err != nil {
			return nil, err
		}
		return b.read(file)
	case errors.Is(err, apk.ErrNotZip):
		return nil, whyNoZip(file)
	case err != nil:
		return nil, invalid("%w; build or download it again", err)
	case info.Split != "" || info.NeedsSplits:
		return nil, invalid("it is one part of a split app, which cannot be installed alone; give all its APKs together, its bundle or a universal APK")
	}
	base := newPart(info)
	base.Size = size
	app := &App{Info: *info, Format: api.FormatAPK, Parts: []*Part{base}, variants: []variant{{parts: []*Part{base}}}}
	if info.Icon != "" {
		app.icon = icon{base, info.Icon}
	}
	return app, app.finish()
}

// whyNoZip says what a file is instead, by its first bytes.
func whyNoZip(file io.ReaderAt) error {
	var head [18]byte
	n, _ := file.ReadAt(head[:], 0)
	switch {
	case n == 0:
		return invalid("not an APK: the file is empty")
	case string(head[:4]) == "PK\x03\x04":
		return invalid("it is cut short or damaged: it begins as a zip, and has no list of files at its end; download or copy it again")
	// A version, a kind of Argon2, and then its two limits as small 64-bit numbers.
	case n == len(head) && (head[1] == 1 || head[1] == 2) && head[2] != 0 && [7]byte(head[3:]) == [7]byte{} && [4]byte(head[14:]) == [4]byte{}:
		return invalid("it is an encrypted APKM, which only APKMirror's own installer opens; download it again, as newer ones are plain zips")
	}
	return invalid("%w; give an APK, XAPK, APKS or APKM", apk.ErrNotZip)
}

// finish checks what every kind of file must hold to, and adds the warnings.
func (a *App) finish() error {
	if !isName(a.Package) || a.VersionCode < 0 {
		return invalid("its manifest is damaged: %.80q with the version code %d is no app that Android takes", a.Package, a.VersionCode)
	}
	if !a.Signed {
		a.Warnings = append(a.Warnings, "it is not signed, so no Android will install it; sign it with apksigner")
	}
	if a.PlayServices {
		a.Warnings = append(a.Warnings, "it is built with Google Play services, which a stock redroid lacks")
	}
	return nil
}

// Check reads the whole file, unless it has done so before. It compares each part
// with its checksum and its signature, and learns its SHA-256.
func (a *App) Check(ctx context.Context, file io.ReaderAt) error {
	if a.checked.Load() || a.Opaque {
		return nil
	}
	for _, p := range a.Parts {
		if err := p.check(cancellable{ctx, file}); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil && p.member != "" {
			return invalid("%.100q in it: %w; build or download it again", p.member, err)
		} else if err != nil {
			return invalid("%w; build or download it again", err)
		}
	}
	a.checked.Store(true)
	return nil
}

// check parses on the caller's goroutine, where a panic would end one request and not the daemon.
func (p *Part) check(file io.ReaderAt) (err error) {
	sum, crc, read := sha256.New(), crc32.NewIEEE(), make(chan error, 1)
	go func() {
		n, err := io.Copy(io.MultiWriter(sum, crc), p.Content(file))
		if err == nil && (n != p.Size || p.member != "" && crc.Sum32() != p.crc) {
			err = errors.New("it is damaged, as its checksum shows")
		}
		read <- err
	}()
	if p.Kind != OBB {
		err = apk.Verify(p.Content(file), p.Size)
	}
	if err = cmp.Or(<-read, err); err == nil {
		p.sum.Store(new(hex.EncodeToString(sum.Sum(nil))))
	}
	return err
}

// Holds reports whether one of the app's APKs has this SHA-256.
func (a *App) Holds(sum string) bool {
	return sum != "" && slices.ContainsFunc(a.Parts, func(p *Part) bool { return p.Kind != OBB && p.SHA256() == sum })
}

// cancellable stops reading when its context ends.
type cancellable struct {
	ctx context.Context
	io.ReaderAt
}

func (c cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.ReaderAt.ReadAt(p, offset)
}
