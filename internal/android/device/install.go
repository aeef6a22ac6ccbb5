package device

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

// InstallOptions says how to install an app.
type InstallOptions struct {
	// Grant gives the app all its runtime permissions.
	Grant bool
	// Downgrade lets an older version replace a newer one.
	Downgrade bool
}

func (o InstallOptions) command(verb string, size int64) string {
	argv := []string{"cmd", "package", verb, "-r", "-t"} // -t: what Android Studio builds is test-only
	if o.Grant {
		argv = append(argv, "-g")
	}
	if o.Downgrade {
		argv = append(argv, "-d")
	}
	return adb.Quote(append(argv, "-S", strconv.FormatInt(size, 10))...)
}

const installing = "install the app"

// Install streams an APK of size bytes to the package manager, replacing any
// installed version. It needs no room for a copy, and is bounded by ctx only.
func (d *Device) Install(ctx context.Context, apk io.Reader, size int64, opts InstallOptions) error {
	if size <= 0 {
		return api.Errorf(api.CodeValidation, "could not %s: the APK is empty", installing)
	}
	_, err := d.installStep(ctx, opts.command("install", size), &exactly{r: apk, left: size})
	return err
}

// Split is one APK of an app.
type Split struct {
	Content io.Reader
	Size    int64
}

// InstallSplits is Install for all the APKs of an app, in one session: the
// installed version changes only once the last has arrived.
func (d *Device) InstallSplits(ctx context.Context, splits []Split, opts InstallOptions) (err error) {
	if len(splits) == 1 {
		return d.Install(ctx, splits[0].Content, splits[0].Size, opts)
	}
	var total int64
	for _, split := range splits {
		total += split.Size
	}
	said, err := d.installStep(ctx, opts.command("install-create", total), nil)
	if err != nil {
		return err
	}
	session := number(between(said, "[", "]"))
	if session <= 0 {
		return unreadable(installing, Output{})
	}
	defer func() {
		if err != nil {
			d.abandon(ctx, session)
		}
	}()
	for i, split := range splits {
		// Android names the files itself, after their manifests.
		line := fmt.Sprintf("cmd package install-write -S %d %d %d.apk -", split.Size, session, i)
		if _, err := d.installStep(ctx, line, &exactly{r: split.Content, left: split.Size}); err != nil {
			return err
		}
	}
	_, err = d.installStep(ctx, fmt.Sprint("cmd package install-commit ", session), nil)
	return err
}

// abandon frees what a session holds, which Android would keep for days. It
// goes past the caller's access, since a cancel ends that.
func (d *Device) abandon(ctx context.Context, session int) {
	own := *d
	own.opener, own.access = d.own, nil
	_ = own.do(context.WithoutCancel(ctx), call{line: fmt.Sprint("cmd package install-abandon ", session), timeout: cleanupTimeout})
}

// installStep runs one command of an install, and returns what follows its "Success".
func (d *Device) installStep(ctx context.Context, line string, content io.Reader) (string, error) {
	const what = installing
	c, src := call{line: line, limit: 64 << 10}, &source{r: content}
	if content != nil {
		c.stdin = src
	}
	out, err := d.capture(ctx, c, func() {})
	if srcErr := src.failure(); srcErr != nil && ctx.Err() == nil {
		return "", localError(what, srcErr)
	}
	if err != nil {
		return "", lost(ctx, what, err)
	}
	said := out.all()
	if rest, ok := field(said, "Success"); ok {
		return rest, nil
	}
	// How newer Androids end an install that worked, when the app's profile for the compiler is faulty.
	if _, ok := field(said, "Completed with warning(s)"); ok {
		return "", nil
	}
	code := installCode(said)
	advice := installAdvice(code, said)
	if code == "INSTALL_FAILED_NO_MATCHING_ABIS" {
		if p, err := d.known(ctx); err == nil {
			advice += ", which runs " + strings.Join(p.ABIs, ", ")
		}
		advice += "; build the app for it"
	}
	failure := failed(what, out)
	if advice != "" {
		failure.Message = fmt.Sprintf("could not %s: %s (%s)", what, advice, gist(said))
	}
	if code != "" {
		failure = failure.With("reason", "install_rejected").With("install_code", code)
	}
	return "", failure
}

// installCode returns the INSTALL_ constant that the package manager named, or "".
func installCode(said string) string {
	i := strings.Index(said, "INSTALL_")
	if i < 0 {
		return ""
	}
	rest := strings.TrimLeft(said[i:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")
	return said[i : len(said)-len(rest)]
}

func installAdvice(code, said string) string {
	switch strings.TrimPrefix(strings.TrimPrefix(code, "INSTALL_FAILED_"), "INSTALL_PARSE_FAILED_") {
	case "NO_MATCHING_ABIS":
		return "it has no native code for this Android's processor"
	case "OLDER_SDK":
		return "it needs a newer Android than this one"
	case "DEPRECATED_SDK_VERSION":
		return "it targets an Android too old for this one to accept; raise its targetSdk or use an older Android"
	case "VERSION_DOWNGRADE":
		return "a newer version is installed; allow a downgrade, which works for debuggable apps, or uninstall it first"
	case "UPDATE_INCOMPATIBLE", "INCONSISTENT_CERTIFICATES":
		return "the installed version is signed with another key; uninstall it first"
	case "NO_CERTIFICATES":
		return "it is not signed, or was changed after signing; sign it with apksigner"
	case "INSUFFICIENT_STORAGE":
		return noRoom
	case "MISSING_SPLIT":
		return "a split that it requires is missing; get its whole bundle, or a universal APK"
	case "NOT_APK", "INVALID_APK":
		return "the file is not a whole, plain APK"
	case "SHARED_USER_INCOMPATIBLE", "UID_CHANGED":
		return "it shares a user id with an app, or the system, that is signed with another key"
	case "PERMISSION_MODEL_DOWNGRADE":
		return "it targets an Android before 6, and the installed version does not; uninstall that first"
	case "MANIFEST_MALFORMED", "BAD_MANIFEST", "UNEXPECTED_EXCEPTION":
		return "this Android does not accept its manifest; build it again"
	case "INSTALL_GRANT_RUNTIME_PERMISSIONS":
		return `the phone does not let adb grant permissions; give --no-grant, or turn on "USB debugging (Security settings)" in Developer options`
	case "ABORTED":
		return "the install was called off on the device; accept the prompt on its screen"
	case "USER_RESTRICTED":
		return `the phone refused; turn on "Install via USB" in Developer options and accept the prompt on its screen`
	case "VERIFICATION_FAILURE":
		return `the phone's app verifier refused it; turn off "Verify apps over USB" in Developer options`
	case "DUPLICATE_PERMISSION", "CONFLICTING_PROVIDER":
		return "another installed app declares the same permission or provider; uninstall that one first"
	case "MISSING_SHARED_LIBRARY":
		return "it needs a system library that this Android lacks, often one of Google's"
	}
	if strings.Contains(said, "not enough space") || strings.Contains(said, "ENOSPC") || strings.Contains(said, "Failed to allocate") {
		return noRoom
	}
	return ""
}

const noRoom = "the Android has too little free storage; remove apps or files"
