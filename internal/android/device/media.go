package device

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

const (
	// sharedStorage is /sdcard as the media store spells it.
	sharedStorage = "/storage/emulated/0"
	mediaFiles    = "content://media/external/file"
	scanPatience  = 10 * time.Second
)

// MediaFolder returns where a picture, video or sound belongs. It goes by the
// name's extension, as Android's scanner does.
func MediaFolder(name string) (string, error) {
	for folder, extensions := range map[string]string{
		"Pictures": ".jpg .jpeg .png .gif .webp .bmp .heic .heif .avif .dng",
		"Movies":   ".mp4 .m4v .mov .3gp .mkv .webm .avi .ts",
		"Music":    ".mp3 .m4a .aac .ogg .opus .wav .flac .amr .mid",
	} {
		if slices.Contains(strings.Fields(extensions), strings.ToLower(path.Ext(name))) && !strings.HasPrefix(name, ".") {
			return "/sdcard/" + folder + "/", nil
		}
	}
	return "", api.Errorf(api.CodeValidation, "a gallery does not show %.80q: give a picture, video or sound with its usual extension, such as .jpg, .mp4 or .mp3, and no dot in front; `sf push` copies any file", name)
}

// ScanMedia has the media store take in a file under /sdcard, and waits until it
// lists it. It reports false if the store cannot be asked.
func (d *Device) ScanMedia(ctx context.Context, file string) (confirmed bool, err error) {
	what := "add " + printable(file) + " to the gallery"
	file = strings.Replace(file, "/sdcard", sharedStorage, 1)
	if err := d.scan(ctx, what, file); err != nil {
		return false, err
	}
	query := command(what, "content", "query", "--uri", mediaFiles, "--projection", "_id", "--where", "_data='"+strings.ReplaceAll(file, "'", "''")+"'")
	answered, err := poll(ctx, scanPatience, func() (bool, error) {
		out, err := d.shell(ctx, query)
		_, confirmed = field(string(out.Stdout), "Row:")
		return confirmed || !strings.Contains(out.all(), "No result found"), err
	})
	if err == nil && !answered {
		err = api.Errorf(api.CodeCommandFailed, "could not %s: the file is there, but the media store has not listed it after %s; a file named .nomedia in its folder would hide it", what, scanPatience)
	}
	return confirmed, err
}

// RemoveMedia deletes a file under /sdcard, and has the media store forget it.
func (d *Device) RemoveMedia(ctx context.Context, file string) error {
	what := "remove " + printable(file)
	file = strings.Replace(file, "/sdcard", sharedStorage, 1)
	if err := d.do(ctx, command(what, "rm", "-f", file)); err != nil {
		return err
	}
	return d.scan(ctx, what, file)
}

// scan uses the store's own call from Android 11 on, which is done when it
// returns. Before that there is only the broadcast, which all versions still take.
func (d *Device) scan(ctx context.Context, what, file string) error {
	p, err := d.known(ctx)
	if err != nil {
		return err
	}
	line := adb.Quote("am", "broadcast", "-a", "android.intent.action.MEDIA_SCANNER_SCAN_FILE", "-d", (&url.URL{Scheme: "file", Path: file}).String())
	if p.SDK >= 30 {
		// content exits with 0 whatever happens.
		line = adb.Quote("content", "call", "--uri", "content://media", "--method", "scan_file", "--arg", file) + " | grep Result: || " + line
	}
	return d.do(ctx, call{what: what, line: line, timeout: appTimeout})
}
