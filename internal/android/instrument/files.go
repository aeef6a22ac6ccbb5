package instrument

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
)

// The limits on the files that are fetched after one process.
const (
	MaxFile  = 32 << 20
	MaxFiles = 500
	// maxEntries and maxDepth bound the search of one folder.
	maxEntries = 5000
	maxDepth   = 8
	pullTime   = 2 * time.Minute // for one file
)

// coverageFile is what the coverage data of a process is kept as.
const coverageFile = "coverage.ec"

// folders are where a process's tests leave files.
type folders struct {
	runner *Runner
	device *device.Device
	output string
	// before is what the folders of Runner.Pull held, which is not ours to delete.
	before map[string]adb.FileInfo
	// after has, for each new file, the test after which it was first seen.
	after map[string]Test
}

// watchFiles empties the folder for the tests' output, and notes what the others hold.
func (r *Runner) watchFiles(ctx context.Context, d *device.Device) (*folders, error) {
	// The package's name is in a path that is deleted.
	if err := device.CheckPackage(r.Target); err != nil {
		return nil, err
	}
	// As Gradle chooses it: the one place that both the app and the shell may use.
	const script = `dir=/sdcard/Android/media/$1/additional_test_output
[ "$(getprop ro.build.version.sdk)" -ge 29 ] || dir=/sdcard/Android/data/$1/files/test_data
rm -rf "$dir"; mkdir -p "$dir"; echo "$dir"`
	limited, cancel := context.WithTimeoutCause(ctx, startTime, api.Errorf(api.CodeTimeout, "the Android did not answer within %s; restart it", startTime))
	defer cancel()
	out, err := d.Run(limited, device.Command{Argv: []string{"sh", "-c", script, "sh", r.Target}, Limit: maxNoise})
	if err != nil {
		return nil, err
	}
	dir := strings.TrimSpace(string(out.Stdout))
	if device.CheckRemote(dir) != nil {
		return nil, api.Errorf(api.CodeCommandFailed, "could not prepare the folder for the tests' files: the Android said %.200q", string(out.Stderr)+string(out.Stdout))
	}
	f := &folders{runner: r, device: d, output: dir, before: map[string]adb.FileInfo{}, after: map[string]Test{}}
	for _, dir := range r.Pull {
		found, _ := f.walk(ctx, dir) // collect meets the same trouble, and says so
		maps.Copy(f.before, found)
	}
	return f, nil
}

func (f *folders) args() map[string]string {
	args := map[string]string{"additionalTestOutputDir": f.output}
	if f.runner.Coverage {
		// Not in the app's own folder, which only run-as of a debuggable app could read.
		args["coverage"], args["coverageFile"] = "true", path.Join(f.output, coverageFile)
	}
	return args
}

// walk returns the plain files below a folder, by path. It follows no link.
func (f *folders) walk(ctx context.Context, root string) (map[string]adb.FileInfo, error) {
	found, seen := map[string]adb.FileInfo{}, 0
	var trouble error
	for depth, dirs := 0, []string{root}; len(dirs) > 0; depth++ {
		var below []string
		for _, dir := range dirs {
			entries, err := f.device.List(ctx, dir)
			if err != nil && api.CodeOf(err) != api.CodeNotFound {
				trouble = err
			}
			for _, entry := range entries {
				switch seen++; {
				case seen > maxEntries || depth > maxDepth:
					return found, fmt.Errorf("%s was searched only in part: the limit is %d files, %d folders deep", root, maxEntries, maxDepth)
				case entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/"):
				case entry.Mode.IsDir():
					below = append(below, path.Join(dir, entry.Name))
				case entry.Mode.IsRegular():
					found[path.Join(dir, entry.Name)] = entry
				}
			}
		}
		dirs = below
	}
	return found, trouble
}

func (f *folders) all() []string { return append([]string{f.output}, f.runner.Pull...) }

func (f *folders) isNew(file string, info adb.FileInfo) bool {
	old := f.before[file]
	return old.Size != info.Size || !old.ModTime.Equal(info.ModTime)
}

// credit gives a test that has just ended the files that no earlier one has.
func (f *folders) credit(ctx context.Context, t Test) {
	for _, dir := range f.all() {
		found, _ := f.walk(ctx, dir) // as above
		for file, info := range found {
			if _, taken := f.after[file]; !taken && f.isNew(file, info) {
				f.after[file] = t
			}
		}
	}
}

// collect keeps what the process wrote. A file that cannot be had changes no
// verdict, and is noted in a test's output.
func (f *folders) collect(ctx context.Context, t Transcript, results []Result, o Observer) {
	last, kept, covered := &results[len(results)-1], 0, false
	for i, dir := range f.all() {
		found, err := f.walk(ctx, dir)
		if err != nil {
			last.note("%v", err)
		}
		for _, file := range slices.Sorted(maps.Keys(found)) {
			info := found[file]
			if !f.isNew(file, info) {
				continue
			}
			f.before[file] = info // a folder may be inside another
			name, owner := strings.TrimPrefix(file, path.Clean(dir)), last
			if i > 0 {
				name = path.Join(path.Base(dir), name)
			}
			if file == path.Join(f.output, coverageFile) {
				covered = true
			} else if owner, kept = f.author(results, file), kept+1; kept > MaxFiles {
				owner.note("%s was not kept: the limit is %d files for one process", file, MaxFiles)
				continue
			}
			if data, err := f.pull(ctx, file, info); err != nil {
				owner.note("%s was not kept: %v", file, err)
			} else {
				owner.attach(o, strings.TrimPrefix(name, "/"), data)
			}
		}
	}
	if f.runner.Coverage && !covered && t.Fault == nil {
		o.Complain("no coverage data was written; build the app with enableAndroidTestCoverage, or leave out --coverage")
	}
}

// author returns the test after which a file was first seen. Tests can be
// quicker than that look, so a file named after one is that one's.
func (f *folders) author(results []Result, file string) *Result {
	best, most := len(results)-1, 0
	for i, r := range results {
		score, name := 0, path.Base(file)
		if f.after[file] == r.Test {
			score++
		}
		if method := r.root().Method; len(method) > 3 && strings.Contains(name, method) {
			score += 4 * len(method)
			if strings.Contains(name, r.Class[strings.LastIndexByte(r.Class, '.')+1:]) {
				score += 2
			}
		}
		if score > most {
			best, most = i, score
		}
	}
	return &results[best]
}

var errTooLarge = fmt.Errorf("the limit is %d MiB for one file", MaxFile>>20)

func (f *folders) pull(ctx context.Context, file string, info adb.FileInfo) ([]byte, error) {
	if info.Size > MaxFile {
		return nil, errTooLarge
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pullTime, errors.New("the Android did not send it in time"))
	defer cancel()
	var data cappedBuffer
	_, err := f.device.Pull(ctx, file, &data)
	return data.kept.Bytes(), err
}

// cappedBuffer stops a file that is larger than it was listed as.
type cappedBuffer struct{ kept bytes.Buffer }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.kept.Len()+len(p) > MaxFile {
		return 0, errTooLarge
	}
	return b.kept.Write(p)
}

func (r *Result) attach(o Observer, name string, data []byte) {
	if file, err := o.Keep(r.Test, name, data); err != nil {
		r.note("%s was not kept: %v", name, err)
	} else {
		r.Artifacts = append(r.Artifacts, file)
	}
}

func (r *Result) note(format string, args ...any) {
	if len(r.Output) < 2*maxValue {
		r.Output += fmt.Sprintf(format, args...) + "\n"
	}
}
