package client

import (
	"bytes"
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

// CameraStatus says what is fed to cameras and microphones.
func (c *Client) CameraStatus(ctx context.Context) (api.CameraStatus, error) {
	return get[api.CameraStatus](ctx, c, "/api/camera", nil)
}

// CameraPreview returns the JPEG that an Android's camera is being fed. It does not show that an app sees it.
func (c *Client) CameraPreview(ctx context.Context, id int) ([]byte, error) {
	var body bytes.Buffer
	if _, err := c.download(ctx, request{method: http.MethodGet, path: instancePath(id) + "/camera.jpg"}, &body, maxAnswerBytes); err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

// PlayCamera feeds Androids from a media file or from RTMP, across restarts, until StopCamera.
func (c *Client) PlayCamera(ctx context.Context, r api.PlayRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/camera/play", r)
}

// StopCamera leaves Androids' cameras black and their microphones silent.
func (c *Client) StopCamera(ctx context.Context, r api.CameraRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/camera/stop", r)
}

// Mic mutes or unmutes Androids.
func (c *Client) Mic(ctx context.Context, r api.MicRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/camera/mic", r)
}

// AttachCamera has Androids look at their video devices again. It fails on one that then lists no camera.
func (c *Client) AttachCamera(ctx context.Context, r api.CameraRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/camera/attach", r)
}

// InstallCameraHAL builds the camera overlay into the images of Androids, which use them from their next start.
func (c *Client) InstallCameraHAL(ctx context.Context, r api.CameraRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/camera/install-hal", r))
}

// StreamKey returns what a publisher of RTMP needs.
func (c *Client) StreamKey(ctx context.Context) (api.StreamKey, error) {
	return get[api.StreamKey](ctx, c, "/api/camera/key", nil)
}

// RotateStreamKey replaces the stream key, and cuts off the publisher.
func (c *Client) RotateStreamKey(ctx context.Context) (api.StreamKey, error) {
	return post[api.StreamKey](ctx, c, "/api/camera/key/rotate", nil)
}

// Media lists the media files.
func (c *Client) Media(ctx context.Context) (api.MediaList, error) {
	return get[api.MediaList](ctx, c, "/api/camera/sources", nil)
}

// AddMedia stores a video, a picture or a sound. Without replace, no other file may have its name.
func (c *Client) AddMedia(ctx context.Context, file Upload, replace bool) (api.MediaFile, error) {
	return upload[api.MediaFile](ctx, c, "/api/media", query{"replace": replace}, file)
}

// RemoveMedia deletes a media file that nothing plays, and lists the rest.
func (c *Client) RemoveMedia(ctx context.Context, name string) (api.MediaList, error) {
	return send[api.MediaList](ctx, c, http.MethodDelete, "/api/media/"+segment(name), nil)
}
