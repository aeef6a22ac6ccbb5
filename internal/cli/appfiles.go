package cli

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/apk"
)

var libraryName = regexp.MustCompile(`^[A-Za-z]\w*((\.[A-Za-z]\w*)+(-\d+)?|-\d+)$`)

// inLibrary reports whether an argument names an app of the library, and not a
// file. What could only be meant as a file is one even if it is missing.
func inLibrary(arg string) bool {
	if info, err := os.Stat(arg); err == nil && !info.IsDir() {
		return false
	}
	return libraryName.MatchString(arg) && !slices.Contains([]string{".apk", ".apks", ".xapk", ".apkm", ".aab", ".zip", ".obb"}, strings.ToLower(filepath.Ext(arg)))
}

// peekAPK describes a file if it is one APK, or returns nil.
func peekAPK(path string) *apk.Info {
	stat, err := os.Stat(path)
	if err != nil || !stat.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	info, _ := apk.Read(f, stat.Size()) // the daemon says what is wrong with it
	return info
}

// groupAppFiles sorts files into apps. Splits join the base of their version,
// and a file such as main.1.PACKAGE.obb joins its package's.
func groupAppFiles(paths []string) (groups [][]string) {
	if len(paths) == 1 {
		return [][]string{paths}
	}
	infos := map[string]*apk.Info{}
	var loose []string
	for _, path := range paths {
		info := peekAPK(path)
		if infos[path] = info; info != nil && info.Split != "" || info == nil && filepath.Ext(path) == ".obb" {
			loose = append(loose, path)
		} else {
			groups = append(groups, []string{path})
		}
	}
	for _, path := range loose {
		i := slices.IndexFunc(groups, func(group []string) bool {
			first, own := infos[group[0]], infos[path]
			if first == nil || own == nil {
				return first != nil && strings.HasSuffix(path, "."+first.Package+".obb")
			}
			return first.Package == own.Package && first.VersionCode == own.VersionCode
		})
		if i < 0 {
			groups = append(groups, []string{path})
		} else {
			groups[i] = append(groups[i], path)
		}
	}
	return groups
}

// checkStrays refuses all the files if one may be a part of an app that it could
// not join. Else that app would go on without it, and replace a whole one.
func (a *app) checkStrays(ctx context.Context, groups [][]string) error {
	if len(groups) == 1 {
		return nil
	}
	for _, group := range groups {
		path := group[0]
		var err error
		switch info, extension := peekAPK(path), strings.ToLower(filepath.Ext(path)); {
		case info != nil && info.Split != "":
			err = api.Errorf(api.CodeValidation, "%s is a split of %.100s %d, whose base is not among the files", path, info.Package, info.VersionCode)
		case info == nil && extension == ".obb":
			err = api.Errorf(api.CodeValidation, "%s belongs to none of the APKs; its name must be like main.1.PACKAGE.obb", path)
		case info == nil && extension == ".apk":
			err = a.checkApp(ctx, path)
		}
		if err != nil {
			return fmt.Errorf("%w; nothing was sent", err)
		}
	}
	return nil
}

// openApp opens one file, or several as a zip that is made while it is sent.
func (a *app) openApp(ctx context.Context, paths []string) (upload, error) {
	if len(paths) == 1 {
		return a.openUpload(ctx, paths[0])
	}
	r, w := io.Pipe()
	go func() {
		archive := zip.NewWriter(w)
		for i, path := range paths {
			name := filepath.Base(path)
			if filepath.Ext(name) != ".obb" && !strings.EqualFold(filepath.Ext(name), ".apk") {
				name = fmt.Sprintf("%d.apk", i)
			}
			if err := storeFile(archive, name, path); err != nil {
				w.CloseWithError(err)
				return
			}
		}
		w.CloseWithError(archive.Close())
	}()
	name := fmt.Sprintf("%s and %s", filepath.Base(paths[0]), count(len(paths)-1, "other file"))
	return upload{Upload: client.Upload{Name: name, Body: r, Size: -1}, Closer: r}, nil
}

func storeFile(archive *zip.Writer, name, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	if err == nil {
		_, err = io.Copy(w, f)
	}
	return errors.Join(unreadable(path, err), f.Close())
}
