package simdroid

import (
	"context"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

const (
	sharedStorage = "/storage/emulated/0"
	actionScan    = "android.intent.action.MEDIA_SCANNER_SCAN_FILE"
	maxScanned    = 20000
)

// mediaKind returns the table that lists a file besides "file", or "".
func mediaKind(name string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".jpg", ".jpeg", ".png", ".gif", ".webp", ".bmp", ".heic", ".heif", ".avif", ".dng":
		return "images"
	case ".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".ts":
		return "video"
	case ".mp3", ".m4a", ".aac", ".ogg", ".opus", ".wav", ".flac", ".amr", ".mid":
		return "audio"
	}
	return ""
}

// scanFile has the media store take in a file, or forget one that is gone.
func (s *system) scanFile(name string) (file string, ok bool) {
	info, err := s.fs.Stat(vfs.Root, path.Join("/", name))
	s.installing.Lock()
	defer s.installing.Unlock()
	if err != nil || !strings.HasPrefix(info.Path, sharedStorage+"/") || len(s.scanned) >= maxScanned {
		delete(s.scanned, name)
		return "", false
	}
	if s.scanned == nil {
		s.scanned = map[string]bool{}
	}
	s.scanned[info.Path] = true
	return info.Path, true
}

func (s *system) receiveBroadcast(in intent) {
	if link, err := url.Parse(in.Data); err == nil && in.Action == actionScan && link.Scheme == "file" {
		s.scanFile(link.Path)
	}
}

// mediaFiles lists what the store knows: the files that the boot's scan found, and those scanned since.
func (s *system) mediaFiles(dir string) (files []string) {
	entries, _ := s.fs.ReadDir(vfs.Root, dir)
	for _, e := range entries {
		s.installing.Lock()
		known := s.scanned[e.Path] || e.ModTime.Unix() < s.booted.Unix()
		s.installing.Unlock()
		if e.Mode.IsDir() {
			files = append(files, s.mediaFiles(e.Path)...)
		} else if known {
			files = append(files, e.Path)
		}
	}
	return files
}

// content reaches the media store, the only provider here. Like Android's, it
// exits with 0 whatever happens.
func (s *system) content(_ context.Context, p *shell.Proc) int {
	r, options := newRequest(p, p.Args[1:]), map[string]string{}
	for option := r.option(); option != ""; option = r.option() {
		options[option] = r.optional()
	}
	authority, table, _ := strings.Cut(strings.TrimPrefix(options["--uri"], "content://"), "/")
	fail := func(exception string) int {
		return p.Fail(0, "Error while accessing provider:%s\n%s", authority, exception)
	}
	switch call := r.verb == "call" && options["--method"] == "scan_file"; {
	case r.verb != "call" && r.verb != "query":
		p.Printf("usage: adb shell content [subcommand] [options]\n\n[ERROR] Unsupported operation: %s\n", r.verb)
	case authority != "media" || !s.ready():
		return fail("java.lang.IllegalStateException: Could not find provider: " + authority)
	case r.verb == "query":
		if exception := s.queryMedia(p, table, options["--projection"], options["--where"]); exception != "" {
			return fail(exception)
		}
	case call && s.sdk == 29: // there the file comes in the extras
		return fail("java.lang.NullPointerException: Attempt to invoke virtual method on a null object reference")
	case call && s.sdk >= 30:
		if file, ok := s.scanFile(options["--arg"]); ok {
			p.Printf("Result: Bundle[{android.intent.extra.STREAM=content://media/external_primary/file/%d}]\n", hash(file))
		} else {
			p.Printf("Result: Bundle[{android.intent.extra.STREAM=null}]\n")
		}
	default:
		return fail("java.lang.UnsupportedOperationException: Unsupported call: " + options["--method"])
	}
	return 0
}

var mediaCondition = regexp.MustCompile(`^(_data|_display_name) ?= ?'((?:[^']|'')*)'$`)

// queryMedia knows three columns and one kind of condition. It returns an exception, or "".
func (s *system) queryMedia(p *shell.Proc, table, projection, where string) string {
	condition := mediaCondition.FindStringSubmatch(where)
	if where != "" && condition == nil {
		return "android.database.sqlite.SQLiteException: syntax error"
	}
	if projection == "" {
		projection = "_id:_data:_display_name"
	}
	_, table, _ = strings.Cut(strings.TrimSuffix(table, "/media"), "/")
	rows := 0
	for _, file := range s.mediaFiles(sharedStorage) {
		row := map[string]string{"_id": strconv.Itoa(int(hash(file))), "_data": file, "_display_name": path.Base(file)}
		if table != "file" && table != mediaKind(file) || condition != nil && row[condition[1]] != strings.ReplaceAll(condition[2], "''", "'") {
			continue
		}
		var cells []string
		for name := range strings.SplitSeq(projection, ":") {
			if row[name] == "" {
				return "java.lang.IllegalArgumentException: Invalid column " + name
			}
			cells = append(cells, name+"="+row[name])
		}
		p.Printf("Row: %d %s\n", rows, strings.Join(cells, ", "))
		rows++
	}
	if rows == 0 {
		p.Printf("No result found.\n")
	}
	return ""
}
