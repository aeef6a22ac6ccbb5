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

// Install streams an APK of size bytes to the package manager, replacing any
// installed version. It needs no room for a copy, and is bounded by ctx only.
func (d *Device) Install(ctx context.Context, apk io.Reader, size int64, opts InstallOptions) error {
	const what = "install the app"
	if size <= 0 {
		return api.Errorf(api.CodeValidation, "could not %s: the APK is empty", what)
	}
	argv := []string{"cmd", "package", "install", "-r", "-t"} // -t: what Android Studio builds is test-only
	if opts.Grant {
		argv = append(argv, "-g")
	}
	if opts.Downgrade {
		argv = append(argv, "-d")
	}
	src := &source{r: &exactly{r: apk, left: size}}
	line := adb.Quote(append(argv, "-S", strconv.FormatInt(size, 10))...)
	out, err := d.capture(ctx, call{line: line, stdin: src, limit: 64 << 10}, func() {})
	if srcErr := src.failure(); srcErr != nil && ctx.Err() == nil {
		return localError(what, srcErr)
	}
	if err != nil {
		return lost(ctx, what, err)
	}
	said := out.all()
	if _, ok := field(said, "Success"); ok {
		return nil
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
	return failure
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
		return "it is one part of a split app; install a universal APK"
	case "NOT_APK", "INVALID_APK":
		return "the file is not a whole, plain APK"
	case "USER_RESTRICTED":
		return `the phone refused; turn on "Install via USB" in Developer options and accept the prompt on its screen`
	case "VERIFICATION_FAILURE":
		return `the phone's app verifier refused it; turn off "Verify apps over USB" in Developer options`
	case "DUPLICATE_PERMISSION", "CONFLICTING_PROVIDER":
		return "another installed app declares the same permission or provider; uninstall that one first"
	case "MISSING_SHARED_LIBRARY":
		return "it needs a system library that this Android lacks, often one of Google's"
	}
	if strings.Contains(said, "not enough space") {
		return noRoom
	}
	return ""
}

const noRoom = "the Android has too little free storage; remove apps or files"
