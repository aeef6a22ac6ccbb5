package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) cameraCommand() *cobra.Command {
	on := func(selector string) api.CameraRequest {
		return api.CameraRequest{InputTarget: api.InputTarget{Selector: selector}}
	}
	return group(&cobra.Command{
		Use:   "camera",
		Short: "Feed cameras and microphones from files or RTMP",
		Long: `An app sees the picture only in a container, on a host with v4l2loopback, and with
a camera HAL that you supply. sf camera status and sf doctor say what is missing.`,
		Example: `sf camera play tag:qa ./code.png --mirror=false
sf camera status
sf camera stop`,
	}, a.cameraStatusCommand(), a.cameraPlayCommand(), &cobra.Command{
		Use:   "stop [SELECTOR]",
		Short: "Leave cameras black and microphones silent",
		Example: `sf camera stop 3
sf camera stop`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.StopCamera(ctx, on(optionalArg(args, 0, "all")))
		}),
	}, &cobra.Command{
		Use:   "mic SELECTOR mute|unmute|solo",
		Short: "Mute or unmute microphones",
		Long:  "A muted Android gets silence. Solo unmutes these Androids and mutes all others.",
		Example: `sf camera mic all mute
sf camera mic 2 solo`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.Mic(ctx, api.MicRequest{InputTarget: on(args[0]).InputTarget, Mode: api.MicMode(strings.ToLower(args[1]))})
		}),
	}, a.cameraPreviewCommand(), a.mediaLsCommand(), a.mediaAddCommand(), a.mediaRmCommand(), a.cameraKeyCommand(), &cobra.Command{
		Use:   "install-hal SELECTOR",
		Short: "Build your camera overlay into Androids' images",
		Long: `It takes the folder overlays/camera/VERSION of the farm's home, or the setting
media.camera.hal_overlay. All Androids of that version get it at their next start.`,
		Example: `sf camera install-hal tag:qa`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.InstallCameraHAL(ctx, on(args[0]))
		}),
	}, &cobra.Command{
		Use:     "attach SELECTOR",
		Short:   "Have Androids look for their cameras again",
		Long:    "It is for an Android that booted while the daemon could not write to its video device.",
		Example: `sf camera attach running`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.AttachCamera(ctx, on(args[0]))
		}),
	})
}

func (a *app) cameraPlayCommand() *cobra.Command {
	var sound string
	cmd := &cobra.Command{
		Use:   "play SELECTOR FILE|rtmp",
		Short: "Loop a video, show a picture, or pass on a live stream",
		Long: `A FILE is the name of one of the farm's media files, or else a file here, which is
uploaded first. It plays across restarts, until sf camera stop.`,
		Example: `sf camera play 1 ./code.png --mirror=false
sf camera play tag:calls face.mp4 --sound greeting.wav
sf camera play running rtmp`,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return notEmpty(cmd, "sound") },
	}
	cmd.RunE = a.quick(func(ctx context.Context, args []string) (_ api.Results, err error) {
		req := api.PlayRequest{InputTarget: api.InputTarget{Selector: args[0]}, Mirror: given(cmd.Flags(), "mirror", cmd.Flags().GetBool)}
		if req.Source, err = a.mediaName(ctx, args[1]); err != nil {
			return api.Results{}, err
		}
		if req.Sound, err = a.mediaName(ctx, sound); err != nil {
			return api.Results{}, err
		}
		return a.farm.PlayCamera(ctx, req)
	})
	cmd.Flags().StringVar(&sound, "sound", api.SoundSource, "what the microphone gets: source, none or a `FILE`")
	cmd.Flags().Bool("mirror", false, "flip the picture or, with =false, leave text and QR codes readable (default the setting media.camera.mirror)")
	return cmd
}

func (a *app) cameraStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show what each Android is fed, and why no app may see it",
		Example: `sf camera status`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			status, err := a.farm.CameraStatus(ctx)
			if err != nil {
				return err
			}
			return a.answer(status, func() {
				listing(a, status.Cameras, "No Androids.", []string{"ID", "SOURCE", "SOUND", "STATE", "FRAMES", "DEVICE", "MIC"}, a.cameraRow)
				a.explainCameras(status)
			})
		}),
	}
}

func (a *app) cameraRow(c api.Camera) []any {
	colour, source, mic := term.Dim, c.Source, "-"
	switch c.State {
	case api.FeedPlaying:
		colour = term.Green
	case api.FeedFailed:
		colour = term.Red
	}
	if source != "" && c.Mirror {
		source += " (mirrored)"
	}
	if c.Muted {
		mic = "muted"
	} else if c.Source != "" || c.MicOpen {
		mic = "unmuted"
	}
	if c.MicOpen {
		mic += ", being read"
	}
	return []any{c.ID, orDash(source), orDash(c.Sound), a.Out.Paint(colour, orDash(string(c.State))), c.Frames, orDash(c.Device), mic}
}

func (a *app) explainCameras(status api.CameraStatus) {
	if !status.Available {
		a.notef("Nothing can play: %s", status.Reason)
	}
	remark := func(of func(api.Camera) (lead, text string)) {
		var ids []int
		remarks := map[int][2]string{}
		for _, c := range status.Cameras {
			if lead, text := of(c); text != "" {
				ids, remarks[c.ID] = append(ids, c.ID), [2]string{lead, text}
			}
		}
		for _, c := range clusters(ids, func(id int) [2]string { return remarks[id] }) {
			a.notef("%s: %s %s", androids(c.ids), c.key[0], c.key[1])
		}
	}
	remark(func(c api.Camera) (string, string) {
		if c.State == api.FeedFailed {
			return "failed:", c.Detail
		}
		return "waiting", c.Detail
	})
	remark(func(c api.Camera) (string, string) { return "no app sees a picture:", c.Unseen })
	switch rtmp := status.RTMP; {
	case rtmp.Publishing:
		a.notef("RTMP: a stream is being published to %s.", rtmp.URL)
	case rtmp.Listening:
		a.notef("RTMP: listening at %s; `sf camera key` shows the stream key.", rtmp.URL)
	}
	if status.RTMP.Problem != "" {
		a.notef("RTMP: %s", status.RTMP.Problem)
	}
}

func (a *app) cameraPreviewCommand() *cobra.Command {
	return a.pictureCommand("camera", "JPEG", ".jpg", (*client.Client).CameraPreview, &cobra.Command{
		Use:     "preview ID",
		Short:   "Save the picture that an Android's camera is being fed",
		Long:    "This needs no video device, and does not show that an app sees the picture.",
		Example: `sf camera preview 1 -o fed.jpg`,
	})
}

func (a *app) cameraKeyCommand() *cobra.Command {
	var rotate bool
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Print the stream key for RTMP",
		Example: `sf camera key
sf camera key --rotate`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			get := a.farm.StreamKey
			if rotate {
				get = a.farm.RotateStreamKey
			}
			key, err := get(ctx)
			if err != nil {
				return err
			}
			return a.answer(key, func() {
				a.Out.Linef("%s", key.Key)
				a.notef("Publish H.264 to %s/KEY while an Android plays rtmp.", key.URL)
			})
		}),
	}
	cmd.Flags().BoolVar(&rotate, "rotate", false, "replace it first, which cuts off the publisher")
	return cmd
}
