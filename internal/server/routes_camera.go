package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type mediaUpload struct {
	Filename string `query:"filename" doc:"The name to keep it under. A form's file has one already."`
	Replace  bool   `query:"replace" doc:"Put it in the place of a file of that name."`
}

type mediaName struct {
	Name string `path:"name"`
}

func (s *Server) addCameraRoutes() {
	m := s.Media
	handle(s, route{id: "camera-status", pattern: "GET /api/camera", scope: api.ScopeRead, summary: "See what is fed to cameras and microphones"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.CameraStatus, error) {
			return m.Status(caller)
		})
	stream(s, route{id: "camera-preview", pattern: "GET /api/instances/{id}/camera.jpg", scope: api.ScopeRead, produces: "image/jpeg", summary: "Get the picture that is fed to a camera"},
		func(x *exchange, in *OneAndroid) error {
			jpeg, err := m.Preview(x.caller, in.ID)
			if err == nil {
				_, err = x.w.Write(jpeg)
			}
			return err
		})
	post(s, operate("play-camera", "camera/play", "Feed cameras and microphones from a file or from RTMP"), m.Play)
	post(s, operate("stop-camera", "camera/stop", "Stop feeding them"), m.Stop)
	post(s, operate("mic", "camera/mic", "Mute or unmute microphones"), m.Mic)
	post(s, operate("attach-camera", "camera/attach", "Have Androids look for their cameras again"), m.Attach)
	postTask(s, route{id: "install-hal", pattern: "POST /api/camera/install-hal", scope: api.ScopeAdmin, summary: "Build the camera overlay into Androids' images"}, m.InstallHAL)

	handle(s, route{id: "stream-key", pattern: "GET /api/camera/key", scope: api.ScopeAdmin, secret: true, audited: true, summary: "Get the stream key for RTMP"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.StreamKey, error) { return m.Key(caller) })
	handle(s, route{id: "rotate-stream-key", pattern: "POST /api/camera/key/rotate", scope: api.ScopeAdmin, secret: true, summary: "Replace the stream key"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.StreamKey, error) {
			return m.RotateKey(caller)
		})

	handle(s, route{id: "list-media", pattern: "GET /api/camera/sources", scope: api.ScopeRead, summary: "List media files"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.MediaList, error) {
			return m.Files(ctx, caller)
		})
	handle(s, route{id: "add-media", pattern: "POST /api/media", scope: api.ScopeOperate, upload: true, summary: "Add a media file"},
		func(ctx context.Context, caller *auth.Caller, in *mediaUpload) (api.MediaFile, error) {
			upload, err := exchangeOf(ctx).upload(&UploadQuery{Filename: in.Filename}, nil)
			if err != nil {
				return api.MediaFile{}, err
			}
			return m.AddFile(ctx, caller, upload.Name, upload.Size, upload.Body, in.Replace)
		})
	handle(s, route{id: "remove-media", pattern: "DELETE /api/media/{name}", scope: api.ScopeOperate, summary: "Delete a media file"},
		func(ctx context.Context, caller *auth.Caller, in *mediaName) (api.MediaList, error) {
			return m.RemoveFile(ctx, caller, in.Name)
		})
}
