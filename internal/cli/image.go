package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) imageCommands() []*cobra.Command {
	return []*cobra.Command{group(&cobra.Command{
		Use:   "image",
		Short: "Pull, build and accept the images of Android",
		Example: `sf image pull 13
sf image build 13 --add MindTheGapps-13.0.0-x86_64.zip --add proxy-ca.pem`,
	}, a.imageLsCommand(), a.imagePullCommand(), a.imageBuildCommand(), a.imageAcceptCommand())}
}

func (a *app) imageLsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the image of each version, and the others that are pinned",
		Example: `sf image ls`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Images(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Images, "No images.", []string{"IMAGE", "ANDROID", "STATE", "DIGEST", "SIZE", "HOLDS", "OVERLAY"}, a.imageRow)
				for _, img := range list.Images {
					if img.State == api.ImageChanged {
						a.notef("%s was %s; if you trust the new one, run: sf image accept %s %s", img.Name, api.ShortDigest(img.Pinned), img.Name, api.ShortDigest(img.Digest))
					} else if img.Outdated {
						a.notef("The image of Android %s is behind its overlay or its base; run: sf image build %s", img.Version, img.Version)
					}
				}
			})
		}),
	}
}

func (a *app) imageRow(img api.Image) []any {
	colour, bytes, holds := term.Red, "", ""
	switch img.State {
	case api.ImageReady:
		colour = term.Green
	case api.ImageAbsent:
		colour = term.Dim
	}
	if img.State != api.ImageAbsent {
		bytes = size(img.Size)
	}
	if img.Contents != nil {
		holds = strings.Join(img.Contents.Extras(), ", ")
	}
	return []any{
		img.Name, orDash(img.Version), a.Out.Paint(colour, img.State), orDash(api.ShortDigest(img.Digest)),
		orDash(bytes), orDash(holds), orDash(strings.Join(img.Overlay, ", ")),
	}
}

func (a *app) imagePullCommand() *cobra.Command {
	var update bool
	cmd := &cobra.Command{
		Use:   "pull VERSION",
		Short: "Get a version's image now, not at its first start",
		Long: `The image is pinned at its first use. If --update brings another, Androids are
refused it until you run sf image accept.`,
		Example: `sf image pull 13
sf image pull 13 --update`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.EnsureImage(ctx, args[0], update)
		}),
	}
	cmd.Flags().BoolVar(&update, "update", false, "ask the registry even if the image is here")
	return cmd
}

func (a *app) imageBuildCommand() *cobra.Command {
	var add, remove []string
	cmd := &cobra.Command{
		Use:   "build VERSION",
		Short: "Add Play services, an ARM translator or CA certificates to a version",
		Long: `It layers the folder overlays/android/VERSION of the farm's home on redroid, as
the image superfarm/android:VERSION, which Androids use from their next start.
You supply the files: sf downloads none. With the last one removed, Androids go
back to redroid as it is.`,
		Example: `sf image build 13 --add MindTheGapps-13.0.0-x86_64.zip
sf image build 13 --add libhoudini.zip --add proxy-ca.pem
sf image build 13 --remove proxy-ca.pem`,
		PreRunE: func(*cobra.Command, []string) error {
			if slices.Contains(add, stdio) || slices.Contains(add, "") || slices.Contains(remove, "") {
				return usagef("--add and --remove each take the name of a file")
			}
			for i, path := range add {
				if slices.ContainsFunc(add[:i], func(other string) bool { return other != path && filepath.Base(other) == filepath.Base(path) }) {
					return usagef("two files are named %s, and one would replace the other; rename one", filepath.Base(path))
				}
			}
			return nil
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			if err := a.changeOverlay(ctx, args[0], add, remove); err != nil {
				return err
			}
			t, err := begin(ctx, a.farm.BuildImage, args[0])
			if err != nil {
				return err
			}
			return a.finishTask(ctx, t, a.showResults)
		}),
	}
	cmd.Flags().StringArrayVar(&add, "add", nil, "put this `FILE`, an archive or a certificate, in the overlay first")
	cmd.Flags().StringArrayVar(&remove, "remove", nil, "delete the file of this `NAME` from the overlay first")
	return cmd
}

// changeOverlay adds before it removes, so that a file which is refused costs none that was there.
func (a *app) changeOverlay(ctx context.Context, version string, add, remove []string) error {
	for _, path := range add {
		file, err := a.openUpload(ctx, path)
		if err != nil {
			return err
		}
		_, err = a.farm.AddToOverlay(ctx, version, file.Upload)
		file.Close()
		if err != nil {
			return err
		}
		a.notef("Added %s to the overlay.", file.Name)
		remove = slices.DeleteFunc(remove, func(name string) bool { return name == file.Name }) // it was replaced
	}
	for _, name := range remove {
		if _, err := a.farm.RemoveFromOverlay(ctx, version, name); err != nil {
			return err
		}
		a.notef("Removed %s from the overlay.", name)
	}
	return nil
}

func (a *app) imageAcceptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "accept IMAGE [DIGEST]",
		Short: "Let Androids use an image that has changed",
		Long: `IMAGE is an image's name or a version of Android. With a DIGEST, it is accepted
only if that is what the name stands for now.`,
		Example: `sf image accept 13
sf image accept redroid/redroid:13.0.0-latest 5a42a569ee1d`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			moved, err := a.farm.AcceptImage(ctx, api.AcceptImageRequest{Image: args[0], Digest: optionalArg(args, 1, "")})
			if err != nil {
				return err
			}
			return a.answer(moved, func() {
				if moved.Previous == moved.Digest {
					a.notef("%s has not changed: it is %s.", moved.Image, api.ShortDigest(moved.Digest))
				} else {
					a.donef("Accepted %s as %s, in place of %s", moved.Image, api.ShortDigest(moved.Digest), api.ShortDigest(moved.Previous))
				}
			})
		}),
	}
}
