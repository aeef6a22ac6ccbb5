package simdroid

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/internal/simdroid/apps"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

const abi = "x86_64"

// sharedLibraries are those of a build without Google's apps.
var sharedLibraries = []string{
	"android.ext.shared", "android.test.base", "android.test.mock", "android.test.runner",
	"com.android.future.usb.accessory", "com.android.location.provider", "com.android.media.remotedisplay", "javax.obex", "org.apache.http.legacy",
}

// waivedLibraries are struck from a manifest since Android 12.
var waivedLibraries = []string{"android.net.ipsec.ike", "com.google.android.maps"}

func splitFile(split string) string {
	if split == "" {
		return "base.apk"
	}
	return "split_" + split + ".apk"
}

// staged is one file of an install.
type staged struct {
	*apk.Info
	path      string
	recorded  ui.App // if it is a recorded app
	signature signature
}

// install commits a session. Its errors begin with Android's code for them.
func (s *system) install(session *installSession) error {
	s.installing.Lock()
	defer s.installing.Unlock()
	files, err := s.fs.ReadDir(vfs.Root, session.dir())
	if err != nil || len(files) == 0 || len(files) > maxSplits {
		return errors.New("INSTALL_FAILED_INVALID_APK: No packages staged")
	}
	var parts []staged
	for _, file := range files {
		part, err := s.parse(file.Path)
		if err != nil {
			return err
		}
		if part.recorded != nil && len(files) > 1 { // refused before another is unpacked
			return errors.New("INSTALL_FAILED_INVALID_APK: A recorded app has no splits")
		}
		parts = append(parts, part)
	}
	slices.SortFunc(parts, func(a, b staged) int { return strings.Compare(a.Split, b.Split) })
	if err := checkParts(parts); err != nil {
		return err
	}
	if err := s.checkFit(session, parts); err != nil {
		return err
	}
	if err := s.place(session, parts); err != nil {
		return fmt.Errorf("INSTALL_FAILED_INSUFFICIENT_STORAGE: %w", err)
	}
	return nil
}

func (s *system) parse(name string) (staged, error) {
	info, _ := s.fs.Stat(vfs.Root, name)
	f, err := s.fs.Open(vfs.Root, name, vfs.Read)
	if err != nil {
		return staged{}, fmt.Errorf("INSTALL_FAILED_INTERNAL_ERROR: %w", err)
	}
	defer f.Close()
	part := staged{path: name}
	if part.Info, err = apk.Read(f, info.Size); errors.Is(err, apk.ErrNoManifest) {
		if part.recorded, err = recorded.Open(f, info.Size); err == nil {
			m := part.recorded.Manifest()
			part.Info = &apk.Info{Package: m.Package, VersionCode: m.VersionCode, Permissions: m.Permissions, Signed: true}
		}
	}
	switch {
	case errors.Is(err, apk.ErrNotZip):
		return staged{}, fmt.Errorf("INSTALL_PARSE_FAILED_NOT_APK: Failed to parse %s: Failed to load asset path %[1]s", name)
	case errors.Is(err, recorded.ErrNotRecorded):
		return staged{}, fmt.Errorf("INSTALL_PARSE_FAILED_UNEXPECTED_EXCEPTION: Failed to parse %s: AndroidManifest.xml", name)
	case err != nil:
		return staged{}, fmt.Errorf("INSTALL_PARSE_FAILED_MANIFEST_MALFORMED: Failed to parse %s: %w", name, err)
	case part.recorded == nil && apk.Verify(f, info.Size) != nil:
		return staged{}, fmt.Errorf("INSTALL_PARSE_FAILED_NO_CERTIFICATES: Failed to collect certificates from %s: digest of contents did not verify", name)
	}
	part.signature = s.signatureOf(part.Signing)
	return part, nil
}

// checkParts checks that the files, sorted by split, make one app.
func checkParts(parts []staged) error {
	base := parts[0]
	name := regexp.MustCompile(`^[A-Za-z]\w*(\.[A-Za-z]\w*)*$`)
	for i, part := range parts {
		switch {
		case !name.MatchString(part.Package) || len(part.Package) > 200 || !strings.Contains(part.Package, ".") && part.Package != "android":
			return errors.New("INSTALL_PARSE_FAILED_BAD_PACKAGE_NAME: Invalid manifest package")
		case part.Split != "" && !name.MatchString(part.Split):
			return errors.New("INSTALL_PARSE_FAILED_BAD_PACKAGE_NAME: Invalid manifest split")
		case !part.Signed:
			return fmt.Errorf("INSTALL_PARSE_FAILED_NO_CERTIFICATES: Failed to collect certificates from %s: Attempt to get length of null array", part.path)
		case part.Package != base.Package:
			return fmt.Errorf("INSTALL_FAILED_INVALID_APK: %s package %s inconsistent with %s", part.path, part.Package, base.Package)
		case part.VersionCode != base.VersionCode:
			return fmt.Errorf("INSTALL_FAILED_INVALID_APK: %s version code %d inconsistent with %d", part.path, part.VersionCode, base.VersionCode)
		case !slices.Equal(part.signature.Keys, base.signature.Keys):
			return fmt.Errorf("INSTALL_FAILED_INVALID_APK: %s signatures are inconsistent", part.path)
		case i > 0 && part.Split == parts[i-1].Split:
			return fmt.Errorf("INSTALL_FAILED_INVALID_APK: Split %s was defined multiple times", orNull(part.Split))
		}
	}
	if base.Split != "" {
		return errors.New("INSTALL_FAILED_INVALID_APK: Full install must include a base package")
	}
	if base.NeedsSplits && len(parts) == 1 {
		return fmt.Errorf("INSTALL_FAILED_MISSING_SPLIT: Missing split for %s", base.Package)
	}
	return nil
}

// checkFit checks that the app can run here, and may replace what is installed.
func (s *system) checkFit(session *installSession, parts []staged) error {
	base := parts[0]
	record := s.store.get().Packages[base.Package]
	mayDowngrade := session.downgrade && (record.Debuggable || !s.Faults().NoRoot)
	switch old, replaces := s.app(base.Package); {
	case base.recorded != nil && old.Home:
		return errors.New("INSTALL_FAILED_DUPLICATE_PACKAGE: A recording cannot replace the home screen; record another app")
	case base.recorded != nil:
		return s.checkMemory(base) // a recording has no version or processor that could be wrong
	case base.MinSDK > s.sdk:
		return fmt.Errorf("INSTALL_FAILED_OLDER_SDK: Requires newer sdk version #%d (current version is #%d)", base.MinSDK, s.sdk)
	case old.System && !isServerPackage(base.Package) || old.Home || base.Package == "android" || !base.signature.succeeds(record.Signature):
		return fmt.Errorf("INSTALL_FAILED_UPDATE_INCOMPATIBLE: Existing package %s signatures do not match newer version; ignoring!", base.Package)
	case replaces && base.VersionCode < old.VersionCode && !mayDowngrade:
		return fmt.Errorf("INSTALL_FAILED_VERSION_DOWNGRADE: Downgrade detected: Update version code %d is older than current %d", base.VersionCode, old.VersionCode)
	}
	return s.checkNeeds(session, parts)
}

// checkNeeds checks what the app and this version ask of each other.
func (s *system) checkNeeds(session *installSession, parts []staged) error {
	base := parts[0]
	var abis []string
	for _, part := range parts {
		abis = append(abis, part.ABIs...)
	}
	leastTarget := since(s, 35, 24, since(s, 34, 23, 0))
	lacking := slices.DeleteFunc(slices.Clone(base.Libraries), func(name string) bool {
		return slices.Contains(sharedLibraries, name) || s.sdk >= 31 && slices.Contains(waivedLibraries, name)
	})
	switch {
	case base.TargetSDK < leastTarget && !session.lowTarget && !base.TestOnly:
		return fmt.Errorf("INSTALL_FAILED_DEPRECATED_SDK_VERSION: App package must target at least SDK version %d, but found %d", leastTarget, base.TargetSDK)
	case s.sdk >= 30 && base.TargetSDK >= 30 && base.signature.Scheme == apk.SchemeJAR:
		return fmt.Errorf("INSTALL_PARSE_FAILED_NO_CERTIFICATES: No signature found in package of version 2 or newer for package %s", base.Package)
	case base.TestOnly && !session.testing:
		return errors.New("INSTALL_FAILED_TEST_ONLY: Failed to install test-only apk. Did you forget to add -t?")
	case abis != nil && !slices.Contains(abis, abi):
		return errors.New("INSTALL_FAILED_NO_MATCHING_ABIS: Failed to extract native libraries, res=-113")
	case len(lacking) > 0:
		return fmt.Errorf("INSTALL_FAILED_MISSING_SHARED_LIBRARY: Package %s requires unavailable shared library %s; failing!", base.Package, lacking[0])
	}
	return nil
}

// checkMemory keeps the recorded apps, which are held unpacked in the host's
// memory, to a quarter of the storage's size.
func (s *system) checkMemory(app staged) error {
	limit, total := s.config.Storage/4, recorded.Weight(app.recorded)
	for pkg, other := range s.store.get().Packages {
		if pkg != app.Package {
			total += other.Weight
		}
	}
	if total > limit {
		return fmt.Errorf("INSTALL_FAILED_INSUFFICIENT_STORAGE: Recorded apps may take %s of memory together", humanize.IBytes(uint64(limit)))
	}
	return nil
}

// place moves the files into a folder of their own. The app is installed from
// the moment that the state names that folder.
func (s *system) place(session *installSession, parts []staged) error {
	base, now := parts[0], time.Now()
	app := installed{
		Dir: "/data/app/" + base.Package + "-" + rand.Text()[:22] + "==", UID: firstAppUID, Installed: now, Updated: now,
		Recorded: base.recorded != nil, Weight: recorded.Weight(base.recorded),
		Label: base.Label, VersionName: base.VersionName, VersionCode: base.VersionCode,
		MinSDK: base.MinSDK, TargetSDK: base.TargetSDK, Launcher: base.LaunchActivity, Activities: base.Activities, Permissions: base.Permissions,
		Instrumentations: base.Instrumentations, Debuggable: base.Debuggable, Signature: base.signature,
	}
	for _, other := range s.store.get().Packages {
		app.UID = max(app.UID, other.UID+1)
	}
	old, replaces := s.store.get().Packages[base.Package]
	if replaces {
		app.UID, app.Installed = old.UID, old.Installed
	}
	err := s.fs.Mkdir(vfs.Root, app.Dir)
	for _, part := range parts {
		if part.Split != "" {
			app.Splits = append(app.Splits, part.Split)
		}
		if err == nil {
			err = s.fs.Rename(vfs.Root, part.path, app.Dir+"/"+splitFile(part.Split))
		}
	}
	if err == nil {
		err = s.store.update(func(st *state) {
			st.Packages[base.Package] = app
			for _, permission := range base.Permissions {
				if session.grant {
					st.Grants[base.Package+"/"+permission] = true
				}
			}
		})
	}
	if err != nil {
		s.logFailure("PackageManager", s.fs.RemoveAll(vfs.Root, app.Dir))
		return err
	}
	if replaces {
		s.logFailure("PackageManager", s.fs.RemoveAll(vfs.Root, old.Dir))
	}
	if app.Recorded {
		s.ui.Install(base.recorded)
	} else {
		s.ui.Install(app.placeholder(base.Package))
	}
	return nil
}

func (app installed) placeholder(pkg string) ui.App {
	return apps.Placeholder(ui.Manifest{
		Package: pkg, Label: app.Label, VersionName: app.VersionName, VersionCode: app.VersionCode,
		Launcher: app.Launcher, Activities: app.Activities, Permissions: app.Permissions,
	})
}

// loadPackages brings back the user's apps at boot, and removes what an
// interrupted install left behind.
func (s *system) loadPackages() {
	kept := map[string]bool{}
	for pkg, app := range s.store.get().Packages {
		if kept[app.Dir] = true; !app.Recorded {
			s.ui.Install(app.placeholder(pkg))
		} else if part, err := s.parse(app.Dir + "/base.apk"); part.recorded != nil {
			s.ui.Install(part.recorded)
		} else {
			s.Log('W', "PackageManager", systemServerPID, fmt.Sprintf("Failed to scan %s: %v", app.Dir, err))
		}
	}
	dirs, _ := s.fs.ReadDir(vfs.Root, "/data/app")
	for _, dir := range dirs {
		if !kept[dir.Path] {
			s.logFailure("PackageManager", s.fs.RemoveAll(vfs.Root, dir.Path))
		}
	}
}

// restoreBuiltin brings back the app, if any, that a removed one had replaced.
func (s *system) restoreBuiltin(pkg string) {
	if isServerPackage(pkg) {
		s.shipServer(pkg)
	}
	for _, app := range apps.Builtin() {
		if app.Manifest().Package == pkg {
			s.ui.Install(app)
		}
	}
}
