package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) mediaLsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list", "sources"},
		Short:   "List the farm's media files",
		Example: `sf camera ls`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Media(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Files, "No media files; `sf camera add FILE` uploads one.", []string{"NAME", "HOLDS", "SIZE", "PLAYING"}, func(f api.MediaFile) []any {
					return []any{f.Name, orDash(mediaContents(f)), size(f.Size), orDash(idList(f.Playing))}
				})
				for _, f := range list.Files {
					if f.Problem != "" {
						a.notef("%s", f.Problem)
					}
				}
			})
		}),
	}
}

func mediaContents(f api.MediaFile) string {
	text := string(f.Kind)
	if f.Kind == api.MediaVideo && f.HasSound {
		text += " with sound"
	}
	if f.Width > 0 {
		text += fmt.Sprintf(", %dx%d", f.Width, f.Height)
	}
	if f.Seconds > 0 {
		text += ", " + took(time.Duration(f.Seconds*float64(time.Second)))
	}
	return text
}

func (a *app) mediaAddCommand() *cobra.Command {
	var (
		name    string
		replace bool
	)
	cmd := &cobra.Command{
		Use:   "add FILE...",
		Short: "Upload videos, pictures or sounds",
		Example: `sf camera add face.mp4 greeting.wav
sf camera add build/code.png --name login.png --replace`,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if name != "" && len(args) > 1 || name == "" && slices.Contains(args, stdio) {
				return usagef("--name is for one file, and stdin needs it")
			}
			return notEmpty(cmd, "name")
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			var added api.MediaList
			for _, path := range args {
				file, err := a.addMedia(ctx, path, name, replace)
				if err != nil {
					return err
				}
				added.Files = append(added.Files, file)
			}
			return a.answer(added, func() {})
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "keep it under this `NAME`")
	cmd.Flags().BoolVar(&replace, "replace", false, "replace a file of that name, also on the Androids that play it")
	return cmd
}

func (a *app) addMedia(ctx context.Context, path, name string, replace bool) (api.MediaFile, error) {
	file, err := a.openUpload(ctx, path)
	if err != nil {
		return api.MediaFile{}, err
	}
	defer file.Close()
	file.Name = cmp.Or(name, file.Name)
	added, err := a.farm.AddMedia(ctx, file.Upload, replace)
	if err == nil {
		a.donef("Added %s: %s", added.Name, mediaContents(added))
	}
	return added, err
}

// mediaName returns the name of the farm's media file that a word stands for,
// after uploading it if it is a path, or a file here that the farm lacks.
func (a *app) mediaName(ctx context.Context, word string) (string, error) {
	if filepath.Base(word) == word {
		if _, missing := os.Stat(word); missing != nil || slices.Contains([]string{api.SourceRTMP, api.SoundSource, api.SoundNone}, word) {
			return word, nil //nolint:nilerr // the daemon judges it
		}
		list, err := a.farm.Media(ctx)
		if err != nil || slices.ContainsFunc(list.Files, func(f api.MediaFile) bool { return f.Name == word }) {
			return word, err
		}
	}
	added, err := a.addMedia(ctx, word, "", false)
	return added.Name, err
}

func (a *app) mediaRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm NAME...",
		Aliases: []string{"remove", "delete"},
		Short:   "Delete media files that nothing plays",
		Example: `sf camera rm face.mp4`,
		RunE: a.online(func(ctx context.Context, args []string) (err error) {
			var rest api.MediaList
			for _, name := range args {
				if rest, err = a.farm.RemoveMedia(ctx, name); err != nil {
					return err
				}
				a.donef("Removed %s", name)
			}
			return a.answer(rest, func() {})
		}),
	}
}
