package cli

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	maxRecordingBytes   = 256 << 20
	maxRecordingEntries = 100_000
)

func (a *app) simCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "sim",
		Short: "Give simulated Androids apps and faults",
		Example: `sf sim add tag:demo droidbot-output/
sf sim faults`,
	}, &cobra.Command{
		Use:   "add SELECTOR PATH",
		Short: "Install a recorded app on simulated Androids",
		Long: `PATH is a folder that DroidBot wrote, an app model, or one screen dump. The app
plays back what was recorded, so that flows can be tried without a device. Of a
folder, only .json, .yaml, .yml, .js and .xml files are sent: 256 MiB at most.`,
		Example: `sf sim add tag:demo droidbot-output/
sf sim add 1 window_dump.xml`,
		RunE: a.installation(func(ctx context.Context, args []string) (api.Installation, error) {
			return a.addSimApp(ctx, args[0], args[1])
		}),
	}, &cobra.Command{
		Use:   "faults",
		Short: "List the ways a simulated Android can misbehave",
		Example: `sf sim faults
sf set 1 sim.faults=slow=200ms,drop=0.05`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.SimFaults(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Faults, "No faults.", []string{"FAULT", "EFFECT"}, func(f api.SimFault) []any { return []any{f.Example, f.Summary} })
				a.notef("Set them with: sf set SELECTOR sim.faults=FAULT,FAULT")
			})
		}),
	})
}

func (a *app) addSimApp(ctx context.Context, expression, source string) (api.Installation, error) {
	if !isDir(source) {
		file, err := a.openUpload(ctx, source)
		if err != nil {
			return api.Installation{}, err
		}
		defer file.Close()
		return a.farm.AddSimApp(ctx, expression, file.Upload)
	}
	dir, err := filepath.Abs(source)
	if err != nil {
		return api.Installation{}, err
	}
	data, err := zipRecording(ctx, os.DirFS(dir))
	if err != nil {
		return api.Installation{}, prefixed(source, err)
	}
	return a.farm.AddSimApp(ctx, expression, client.Upload{Name: filepath.Base(dir) + ".zip", Body: bytes.NewReader(data), Size: int64(len(data))})
}

// zipRecording packs the files of a folder that may describe an app. Pictures,
// which are most of a recording, stay behind.
func zipRecording(ctx context.Context, folder fs.FS) ([]byte, error) {
	names, err := recordingFiles(ctx, folder)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range names {
		data, err := fs.ReadFile(folder, name)
		if err != nil {
			return nil, unreadable(name, err)
		}
		w, err := archive.Create(name)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(data); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return packed.Bytes(), err
}

func recordingFiles(ctx context.Context, folder fs.FS) (names []string, err error) {
	var entries, total int64
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case err != nil:
			return unreadable(name, err)
		case entries > maxRecordingEntries:
			return fmt.Errorf("the folder is %w: the limit is %d entries; name the recording's own folder", textfile.ErrTooLarge, maxRecordingEntries)
		case name != "." && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), "."),
			!slices.Contains([]string{".json", ".yaml", ".yml", ".js", ".xml"}, strings.ToLower(path.Ext(name))):
			return ctx.Err()
		}
		info, err := fs.Stat(folder, name)
		if err != nil || !info.Mode().IsRegular() {
			return unreadable(name, err)
		}
		if total += info.Size(); total > maxRecordingBytes {
			return fmt.Errorf("the recording is %w: the limit is %s", textfile.ErrTooLarge, size(maxRecordingBytes))
		}
		names = append(names, name)
		return nil
	})
	if err == nil && len(names) == 0 {
		err = api.Errorf(api.CodeValidation, "the folder has no .json, .yaml, .yml, .js or .xml file; name the folder that DroidBot wrote")
	}
	return names, err
}
