package overlay

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
)

// StockBridge is the native bridge that redroid's images tell Android to load.
const StockBridge = "libnb.so"

// Bridges returns the known libraries of ARM translators, in the order of preference.
func Bridges() []string {
	return []string{StockBridge, "libhoudini.so", "libndk_translation.so", "libberberis_arm64.so"}
}

// Summary says what an overlay brings.
type Summary struct {
	PlayServices bool `json:"play_services,omitempty"`
	CameraHAL    bool `json:"camera_hal,omitempty"`
	// Bridge is one of Bridges, or "".
	Bridge string `json:"bridge,omitempty"`
	// Certificates are the subjects of the roots.
	Certificates []string `json:"certificates,omitempty"`
}

// Plan is an overlay that was read through and found usable.
type Plan struct {
	Summary
	// Roots are left to the caller, because their names depend on the image.
	Roots []Certificate
	// Size is how many bytes Write will count.
	Size int64

	sources []source
	tally   tally
}

// Read checks the whole overlay.
func (d Dir) Read(ctx context.Context) (*Plan, error) { return Stack{d}.Read(ctx) }

func (p *Plan) scan(ctx context.Context, s source) (err error) {
	defer func() {
		if ctx.Err() != nil {
			err = ctx.Err()
		} else if err != nil {
			err = refuse(s.name, err)
		}
	}()
	if info, err := os.Stat(s.path); err == nil && info.Mode().IsRegular() && isCertificate(s.name) {
		return p.addRoots(entry{open: func() (io.ReadCloser, error) { return os.Open(s.path) }})
	}
	used := false
	err = p.tally.walk(ctx, s, func(e entry) error {
		used = true
		if isRoot(e) {
			return p.addRoots(e)
		}
		p.note(e.name)
		p.Size += e.size
		return copyEntry(io.Discard, e) // which checks a zip's sums
	})
	if err == nil && !used {
		return errors.New("it has no files in a folder named system, system_ext, product, vendor, odm or prebuilts; " +
			"an installer for a recovery, such as Open GApps or LiteGapps, must be unpacked into such folders, while MindTheGapps works as it is")
	}
	p.sources = append(p.sources, s)
	return err
}

// isRoot reports whether an entry is a certificate among the system's roots.
func isRoot(e entry) bool { return path.Dir(e.name) == Roots && e.mode.IsRegular() && !e.hard }

func (p *Plan) note(name string) {
	dir, base := path.Split(name)
	if strings.Contains(dir, "/priv-app/") && strings.Contains(strings.ToLower(name), "gmscore") && endsIn(base, ".apk") {
		p.PlayServices = true
	}
	// A provider is a program; a HAL of the older kind is a library that one loads.
	if strings.HasSuffix(dir, "/hw/") && (strings.Contains(base, "camera.provider") || strings.HasPrefix(base, "camera.")) {
		p.CameraHAL = true
	}
	if dir == "system/lib64/" || dir == "system/lib/" {
		if rank := slices.Index(Bridges(), base); rank >= 0 && (p.Bridge == "" || rank < slices.Index(Bridges(), p.Bridge)) {
			p.Bridge = base
		}
	}
}

// Write writes the overlay's files, and tells progress how many bytes are done.
// It writes no folders, so those of the image keep their modes, and its links
// to folders stay links.
func (p *Plan) Write(ctx context.Context, w *tar.Writer, progress func(done int64)) error {
	var again tally // the files may have changed since they were read
	done := int64(0)
	for _, s := range p.sources {
		err := again.walk(ctx, s, func(e entry) error {
			if isRoot(e) {
				return nil
			}
			progress(done)
			done += e.size
			if err := w.WriteHeader(header(e)); err != nil {
				return err
			}
			return copyEntry(w, e)
		})
		if err != nil {
			return refuse(s.name, err)
		}
	}
	return nil
}

func copyEntry(w io.Writer, e entry) error {
	if e.size == 0 {
		return nil
	}
	r, err := e.open()
	if err == nil {
		defer r.Close()
		_, err = io.Copy(w, r)
	}
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return damaged(err)
	}
	return err
}

// header gives a file the modes that Android's own have. Archives often lose
// them, and init skips a script that anyone but its owner may write.
func header(e entry) *tar.Header {
	// Android rescans a system app only if its time has changed.
	h := &tar.Header{Name: e.name, Mode: 0o644, Size: e.size, Linkname: e.link, ModTime: time.Now()}
	if e.mode&0o111 != 0 && !strings.Contains(e.name, "/etc/") || strings.Contains(e.name, "/bin/") || strings.Contains(e.name, "/xbin/") {
		h.Mode = 0o755
	}
	switch {
	case e.hard:
		h.Typeflag = tar.TypeLink
	case e.mode.Type() == fs.ModeSymlink:
		h.Typeflag, h.Mode = tar.TypeSymlink, 0o777
	default:
		h.Linkname = ""
	}
	return h
}

// A tally holds all the sources of an overlay to its limits, and to each other.
type tally struct {
	entries int
	size    int64
	// placed says of each file so far whether it is a symbolic link.
	placed map[string]bool
}

// walk visits the files and links of a source that belong in the image, by their names there.
func (t *tally) walk(ctx context.Context, s source, visit func(entry) error) error {
	if t.placed == nil {
		t.placed = map[string]bool{}
	}
	return s.walk(func(e entry) error {
		t.entries++
		t.size += min(max(e.size, 0), maxSize+1)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case t.entries > maxEntries:
			return api.Errorf(api.CodeTooLarge, "with it the overlay has more than %d files, which is the limit", maxEntries)
		case t.size > maxSize:
			return api.Errorf(api.CodeTooLarge, "with it the overlay unpacks to more than %d GiB, which is the limit", maxSize>>30)
		}
		name, err := place(e.name)
		if err != nil || name == "" || e.mode.IsDir() {
			return err
		}
		e.name = name
		if e, err = t.admit(e); err != nil {
			return fmt.Errorf("%.200q %w", name, err)
		}
		return visit(e)
	})
}

func (t *tally) admit(e entry) (entry, error) {
	symbolic := e.mode.Type() == fs.ModeSymlink && !e.hard
	for dir := path.Dir(e.name); dir != "."; dir = path.Dir(dir) {
		if _, taken := t.placed[dir]; taken {
			return e, fmt.Errorf("lies behind %.200q, which is a link or a file; put it where it is to end up", dir)
		}
	}
	switch {
	case e.hard:
		target, err := place(e.link)
		if isLink, known := t.placed[target]; err != nil || !known || isLink || target == e.name || path.Dir(target) == Roots {
			return e, errors.New("is a hard link to what is not a file of the overlay; pack it with `tar --hard-dereference`")
		}
		e.link, e.size = target, 0
	case symbolic:
		if e.link == "" || len(e.link) > maxPath || strings.ContainsRune(e.link, 0) {
			return e, errors.New("is a link to no possible path")
		}
		e.size = 0
	case !e.mode.IsRegular():
		return e, errors.New("is a device, a pipe or a socket; only files and links can be added")
	}
	t.placed[e.name] = symbolic
	return e, nil
}

// place returns where an entry goes in the image, or "" if it is no part of it,
// as an installer's scripts are not. One folder around it all is dropped.
func place(name string) (string, error) {
	parts := strings.Split(name, "/")
	if len(name) > maxPath || path.IsAbs(name) || slices.Contains(parts, "..") || strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("%.200q leads out of the archive, or is no possible path; get the archive from a source that you trust", name)
	}
	parts = strings.Split(path.Clean(name), "/")
	// A Mac's litter, and the names by which a layer deletes files.
	if slices.ContainsFunc(parts, func(part string) bool {
		return part == "__MACOSX" || part == ".DS_Store" || strings.HasPrefix(part, "._") || strings.HasPrefix(part, ".wh.")
	}) {
		return "", nil
	}
	for i := range min(2, len(parts)-1) {
		switch parts[i] {
		case "system", "system_ext", "product", "vendor", "odm":
			return path.Join(parts[i:]...), nil
		case "prebuilts": // as the translators are published
			return path.Join("system", path.Join(parts[i+1:]...)), nil
		}
	}
	return "", nil
}
