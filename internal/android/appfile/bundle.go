package appfile

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/internal/android/apk"
)

// MaxMembers is the most files in a bundle.
const MaxMembers = 4096

const (
	// A bundle that unpacks to more than bombSize, and to more than bombRatio
	// times its own size, holds no app: APKs and OBB files are packed already.
	bombSize, bombRatio = 256 << 20, 100
	// maxManifests bounds the manifests and resource tables of all the APKs together.
	maxManifests = 1 << 30
	iconFile     = "icon.png"
)

// bundle is a zip of APKs whose list of files has been checked.
type bundle struct {
	archive *zip.Reader
	members map[string]*zip.File
	description
	// sets are the ways to make the app, each a list of APKs.
	sets []set
	obbs []expansion
}

// list reads and checks what a bundle says of itself, without a look into its APKs.
func list(file io.ReaderAt, size int64) (*bundle, error) {
	archive, err := apk.OpenZip(file, size)
	if err != nil {
		return nil, invalid("%w", err)
	}
	b := &bundle{archive: archive, members: map[string]*zip.File{}}
	if err := b.index(size); err != nil {
		return nil, err
	}
	if b.members["BundleConfig.pb"] != nil {
		return nil, invalid("it is an Android App Bundle (.aab), which no Android installs; make an .apks of it with `bundletool build-apks`")
	}
	if err := b.describe(); err != nil {
		return nil, err
	}
	if len(b.sets) == 0 {
		b.sets = b.setsByName()
	}
	if len(b.sets) == 0 {
		return nil, invalid("%w, and holds no APKs either; give an APK, XAPK, APKS or APKM", apk.ErrNoManifest)
	}
	for _, f := range archive.File {
		listed := slices.ContainsFunc(b.obbs, func(e expansion) bool { return e.File == f.Name })
		if b.members[f.Name] != nil && hasExtension(f.Name, ".obb") && !listed {
			b.obbs = append(b.obbs, expansion{File: f.Name})
		}
	}
	for _, name := range b.contents() {
		if b.members[name] == nil {
			return nil, invalid("its description lists %.100q, which is not in it; download it again", name)
		}
	}
	return b, nil
}

func (b *bundle) index(size int64) error {
	if n := len(b.archive.File); n > MaxMembers {
		return invalid("it holds %d files, and a bundle may have %d", n, MaxMembers)
	}
	var packed, unpacked uint64
	for _, f := range b.archive.File {
		name := strings.TrimPrefix(strings.TrimSuffix(f.Name, "/"), "./")
		packed += min(f.CompressedSize64, 1<<50)
		unpacked += min(f.UncompressedSize64, 1<<50)
		switch {
		case leaves(name):
			return invalid("it holds %.100q, a path that leaves its folder", f.Name)
		case f.Mode()&fs.ModeType&^fs.ModeDir != 0:
			return invalid("it holds %.100q, which is a link or a device and no plain file", f.Name)
		case b.members[f.Name] != nil:
			return invalid("it holds %.100q twice", f.Name)
		case f.Flags&1 != 0:
			return invalid("it is encrypted; unpack it with its password, and add the files that it holds")
		case packed > uint64(size), f.Method == zip.Store && f.CompressedSize64 != f.UncompressedSize64:
			return invalid("it is damaged or forged: its files claim more room than it has")
		case !f.Mode().IsDir() && !strings.HasPrefix(name, "__MACOSX/"):
			b.members[f.Name] = f
		}
	}
	if unpacked > bombSize && unpacked/bombRatio > uint64(size) {
		return invalid("it looks like a zip bomb: %s would unpack to %s", humanize.IBytes(uint64(size)), humanize.IBytes(unpacked))
	}
	return nil
}

// leaves reports whether a path would lead out of its folder on some system.
func leaves(name string) bool {
	name = strings.ReplaceAll(name, `\`, "/")
	return strings.HasPrefix(name, "/") || len(name) > 1 && name[1] == ':' || strings.ContainsRune(name, 0) || slices.Contains(strings.Split(name, "/"), "..")
}

func hasExtension(name, extension string) bool { return strings.EqualFold(path.Ext(name), extension) }

// setsByName takes all the APKs for one set, but for those that bundletool makes for other uses.
func (b *bundle) setsByName() []set {
	var splits []string
	var standalones []set
	for _, f := range b.archive.File {
		switch folder, _, _ := strings.Cut(f.Name, "/"); {
		case b.members[f.Name] == nil, folder == "instant", folder == "archive":
		case !hasExtension(f.Name, ".apk") && !slices.Contains(b.listed, f.Name):
		case folder == "standalones":
			standalones = append(standalones, set{apks: []string{f.Name}})
		default:
			splits = append(splits, f.Name)
		}
	}
	if splits != nil {
		return []set{{apks: splits}}
	}
	return standalones
}

// contents lists the members that make up the app, each once.
func (b *bundle) contents() []string {
	names := slices.Clone(b.listed)
	for _, s := range b.sets {
		names = append(names, s.apks...)
	}
	for _, e := range b.obbs {
		names = append(names, e.File)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// locate makes p stand for a member.
func (b *bundle) locate(p *Part, name string) (err error) {
	f := b.members[name]
	p.member, p.Size, p.crc = name, int64(f.UncompressedSize64), f.CRC32
	if p.offset, err = f.DataOffset(); err != nil {
		return invalid("it is damaged at %.100q; download it again", name)
	}
	return nil
}

// read opens each APK where it lies in the bundle.
func (b *bundle) read(file io.ReaderAt) (*App, error) {
	if slices.ContainsFunc(b.contents(), func(name string) bool { return b.members[name].Method != zip.Store }) {
		return nil, ErrCompressed
	}
	r := &reading{bundle: b, file: file, app: &App{Format: b.format, Warnings: b.warnings}, parts: map[string]*Part{}}
	for _, s := range b.sets {
		if err := r.addSet(s); err != nil {
			return nil, err
		}
	}
	app := r.app
	if err := b.agrees(app); err != nil {
		return nil, err
	}
	slices.SortStableFunc(app.Parts, byKind)
	for _, e := range b.obbs {
		if err := r.addOBB(e); err != nil {
			return nil, err
		}
	}
	slices.Sort(r.abis)
	app.ABIs, app.Label = slices.Compact(r.abis), cmp.Or(app.Label, b.label)
	if app.icon.name == "" && b.members[iconFile] != nil {
		app.icon.name = iconFile
	}
	return app, app.finish()
}

// reading is an App in the making.
type reading struct {
	*bundle
	file     io.ReaderAt
	app      *App
	parts    map[string]*Part // by member
	first    *apk.Info
	abis     []string
	unpacked int64
}

func (r *reading) addSet(s set) error {
	v, names := variant{minSDK: s.minSDK, dpi: s.dpi}, map[string]string{}
	for _, member := range s.apks {
		p, err := r.part(member)
		if err != nil {
			return err
		}
		if other, twice := names[p.Name]; twice {
			return invalid("%.100q and %.100q in it are both the app's %s; a bundle has each part once", other, member, p.Name)
		}
		names[p.Name], v.parts = member, append(v.parts, p)
	}
	slices.SortStableFunc(v.parts, byKind)
	switch {
	case v.parts[0].Kind != Base:
		return invalid("it holds splits of %.100s, but not the base APK", r.first.Package)
	case len(v.parts) == 1 && r.app.NeedsSplits:
		return invalid("it holds the base of a split app, but none of its splits")
	}
	for _, p := range v.parts {
		if p.module != "" && names[p.module] == "" {
			return invalid("it holds the split %s, but not the feature %.100q that this belongs to", p.Name, p.module)
		}
	}
	r.app.variants = append(r.app.variants, v)
	return nil
}

// part reads an APK, unless another set has it too.
func (r *reading) part(member string) (*Part, error) {
	if p := r.parts[member]; p != nil {
		return p, nil
	}
	var place Part
	if err := r.locate(&place, member); err != nil {
		return nil, err
	}
	info, err := apk.Read(place.Content(r.file), place.Size)
	if err != nil {
		return nil, invalid("%.100q in it: %w", member, err)
	}
	r.first, r.unpacked = cmp.Or(r.first, info), r.unpacked+info.Unpacked
	switch {
	case r.unpacked > maxManifests:
		return nil, invalid("it looks like a zip bomb: its APKs' manifests and resources unpack to more than %s", humanize.IBytes(maxManifests))
	case info.Split != "" && (!isName(info.Split) || info.Split == "base"):
		return nil, invalid("the manifest of %.100q in it is damaged: %.80q is no name for a split", member, info.Split)
	case info.Package != r.first.Package || info.VersionCode != r.first.VersionCode:
		return nil, invalid("it mixes two apps or versions: %.100q %d and %.100q %d", r.first.Package, r.first.VersionCode, info.Package, info.VersionCode)
	case !sameKey(info, r.first):
		return nil, invalid("%.100q in it is not signed with the key of the other APKs, so no Android would install them together", member)
	}
	p := newPart(info)
	r.parts[member], r.app.Parts = p, append(r.app.Parts, p)
	r.abis = append(r.abis, p.abis...)
	if p.Kind == Base && (r.app.Package == "" || info.MinSDK < r.app.MinSDK) {
		if r.app.Info = *info; info.Icon != "" {
			r.app.icon = icon{p, info.Icon}
		}
	}
	return p, r.locate(p, member)
}

// sameKey allows for a rotation, which bundletool applies to the newer variants only.
// A key that could not be read is left to Android.
func sameKey(a, b *apk.Info) bool {
	if a.Signing.Signers == nil || b.Signing.Signers == nil {
		return a.Signed == b.Signed
	}
	return slices.ContainsFunc(a.Signing.Keys(), func(key apk.Certificate) bool {
		return slices.ContainsFunc(b.Signing.Keys(), func(other apk.Certificate) bool { return bytes.Equal(key, other) })
	})
}

// addOBB takes nothing of a path but the file's name: the folder is always the app's own.
func (r *reading) addOBB(e expansion) error {
	// Some zip tools of Windows write their own separator.
	place, own := strings.ReplaceAll(cmp.Or(e.Path, e.File), `\`, "/"), "Android/obb/"+r.app.Package+"/"
	folder, name := path.Split(place)
	switch {
	case folder != own && (e.Path != "" || strings.HasPrefix(folder, "Android/")):
		return invalid("it wants %.100q outside the app's own folder, %s", place, own)
	case name == "" || name[0] == '.' || len(name) > 255 || strings.ContainsFunc(name, func(c rune) bool { return !unicode.IsPrint(c) }):
		return invalid("%.100q is no name for an OBB file", name)
	case slices.ContainsFunc(r.app.Parts, func(p *Part) bool { return p.Kind == OBB && (strings.EqualFold(p.Name, name) || p.member == e.File) }):
		return invalid("it holds the OBB file %.100q twice", name)
	}
	p := &Part{Name: name, Kind: OBB}
	r.app.Parts = append(r.app.Parts, p)
	return r.locate(p, e.File)
}
