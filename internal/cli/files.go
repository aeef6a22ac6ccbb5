package cli

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
)

func (a *app) pushCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "push SELECTOR FILE [REMOTE]",
		Short: "Copy a file to Androids",
		Long: `REMOTE is a file or a folder on the Android: /sdcard/Download/ if left out. FILE
is one file, or - for stdin. For a whole folder, use adb push with the address
that "sf ls" shows.`,
		Example: `sf push running photo.jpg
sf push 1 fixtures.db /data/local/tmp/test.db
sf push 1 - /sdcard/notes.txt < notes.txt`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			source, remote := args[1], optionalArg(args, 2, "/sdcard/Download/")
			switch {
			case source == stdio && strings.HasSuffix(remote, "/"):
				return api.Task{}, usagef("stdin has no name, so REMOTE must name the file, such as %sdata.bin", remote)
			case source != stdio && isDir(source):
				return api.Task{}, fmt.Errorf("%w, or copy all of it with `adb push` to the address that `sf ls` shows", folderError(source))
			}
			file, err := a.openUpload(ctx, source)
			if err != nil {
				return api.Task{}, err
			}
			defer file.Close()
			return a.farm.Push(ctx, args[0], file.Upload, client.PushOptions{Remote: remote, Mode: file.mode})
		}),
	}
}

func (a *app) galleryCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "gallery SELECTOR FILE",
		Short:   "Add a picture, video or sound to Androids' galleries",
		Long:    "It goes to Pictures, Movies or Music by its extension, and replaces a file of its name.",
		Example: `sf gallery running photo.jpg`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			file, err := a.openUpload(ctx, args[1])
			if err != nil {
				return api.Task{}, err
			}
			defer file.Close()
			return a.farm.Gallery(ctx, args[0], file.Upload)
		}),
	}
}

func (a *app) pullCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "pull ID REMOTE",
		Short: "Copy a file from an Android",
		Long:  "The file is written whole or not at all, by default under its own name in the\ncurrent folder.",
		Example: `sf pull 1 /sdcard/Download/report.pdf
sf pull 1 /sdcard/Download/report.pdf -o reports/
sf pull 1 /sdcard/app.log -o -`,
		PreRunE: func(*cobra.Command, []string) error { return a.checkOutput(output) },
		RunE: a.online(func(ctx context.Context, args []string) error {
			return a.download(output, path.Base(args[1]), func(w io.Writer) (int64, error) {
				return a.farm.Pull(ctx, atoi(args[0]), args[1], w)
			})
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` or folder to write, or - for stdout")
	return cmd
}

func (a *app) filesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "files ID [REMOTE]",
		Short: "List a folder of an Android",
		Long:  "REMOTE is /sdcard if left out.",
		Example: `sf files 1
sf files 1 /data/local/tmp`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			list, err := a.farm.Files(ctx, atoi(args[0]), optionalArg(args, 1, "/sdcard"))
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Files, list.Path+" is empty.", []string{"NAME", "SIZE", "MODE", "MODIFIED"}, func(f api.File) []any {
					if f.Dir {
						return []any{f.Name + "/", "-", f.Mode, when(f.Modified)}
					}
					return []any{f.Name, size(f.Size), f.Mode, when(f.Modified)}
				})
			})
		}),
	}
}
