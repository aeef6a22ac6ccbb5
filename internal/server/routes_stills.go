package server

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/stills"
)

const (
	maxFrameWatch = 16 << 10
	// mjpegWidth is the width of a live view that asks for none.
	mjpegWidth = 720
	// mjpegPart follows each picture at once, because a browser shows one only when the next begins.
	mjpegPart = "--frame\r\nContent-Type: image/jpeg\r\n"
)

type frameQuery struct {
	OneAndroid
	Width  int     `query:"width" doc:"The setting stream.thumbnail_width if left out."`
	MaxAge float64 `query:"max_age" minimum:"0" maximum:"3600" doc:"A frame taken this many seconds ago will do."`
}

type mjpegQuery struct {
	OneAndroid
	Width int     `query:"width" doc:"720 if left out."`
	FPS   float64 `query:"fps" doc:"The setting stream.live_fps if left out."`
}

func (s *Server) addStillRoutes() {
	mountSocket(s, route{id: "frames", pattern: "GET /api/frames", scope: api.ScopeRead, audited: true, summary: "Watch screens over a WebSocket of JPEG frames"},
		protocol{messages: []any{api.FrameWatch{}}, listens: maxFrameWatch}, s.serveFrames)
	stream(s, route{id: "frame", pattern: "GET /api/instances/{id}/frame.jpg", scope: api.ScopeRead, produces: "image/jpeg", summary: "Get a small picture of the screen"},
		func(x *exchange, in *frameQuery) error {
			jpeg, err := s.Stills.Frame(x.r.Context(), x.caller, in.ID, in.Width, time.Duration(in.MaxAge*float64(time.Second)))
			if err == nil {
				_, err = x.w.Write(jpeg)
			}
			return err
		})
	stream(s, route{
		id: "mjpeg", pattern: "GET /api/instances/{id}/stream.mjpg", scope: api.ScopeRead, audited: true,
		produces: "multipart/x-mixed-replace; boundary=frame", summary: "Watch the screen as Motion JPEG",
	}, s.serveMJPEG)
}

func (s *Server) serveFrames(ctx context.Context, k *socket, _ *none) error {
	viewer, err := s.Stills.View(ctx, k.caller)
	if err != nil {
		return err
	}
	defer viewer.Close()
	ctx, stop := context.WithCancelCause(ctx)
	heard := make(chan struct{})
	go func() { defer close(heard); stop(hearWatches(ctx, k, viewer)) }()
	defer func() { stop(nil); <-heard }()
	for {
		u, err := viewer.Next(ctx)
		if err == nil {
			err = sendFrame(ctx, k, u)
		}
		if err != nil {
			return err
		}
	}
}

func hearWatches(ctx context.Context, k *socket, viewer *stills.Viewer) error {
	for {
		m, err := k.receive(ctx)
		if err != nil {
			return err
		}
		var watch api.FrameWatch
		if json.Unmarshal(m.data, &watch) != nil {
			return api.Errorf(api.CodeBadRequest, `a message to this socket is JSON such as {"ids": [1, 2], "width": 240, "fps": 1}`)
		}
		if err := viewer.Watch(watch); err != nil {
			return err
		}
	}
}

func sendFrame(ctx context.Context, k *socket, u stills.Update) error {
	if u.Err != nil {
		why := failure.Describe(u.Err)
		return k.send(ctx, api.StreamError{Type: "error", ID: u.ID, Code: why.Code, Message: why.Message})
	}
	return k.write(ctx, websocket.MessageBinary, append(binary.BigEndian.AppendUint32(nil, uint32(u.ID)), u.JPEG...))
}

// serveMJPEG fails if there is no first picture, and ends when there is no next.
func (s *Server) serveMJPEG(x *exchange, in *mjpegQuery) error {
	ctx, cancel := s.tenure(x)
	defer cancel(nil)
	viewer, err := s.Stills.View(ctx, x.caller)
	if err != nil {
		return err
	}
	defer viewer.Close()
	err = viewer.Watch(api.FrameWatch{IDs: []int{in.ID}, Width: cmp.Or(in.Width, mjpegWidth), FPS: cmp.Or(in.FPS, s.Config().Stream.LiveFPS)})
	if err != nil {
		return err
	}
	for opening := mjpegPart; ; opening = "" {
		u, err := viewer.Next(ctx)
		if err = cmp.Or(err, u.Err); err != nil && opening != "" {
			return err
		}
		if err == nil {
			_, err = fmt.Fprintf(x.w, "%sContent-Length: %d\r\n\r\n%s\r\n%s", opening, len(u.JPEG), u.JPEG, mjpegPart)
		}
		if err != nil || http.NewResponseController(x.w).Flush() != nil {
			return nil // the answer has begun, and can only end
		}
	}
}
