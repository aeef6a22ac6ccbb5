package client

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"net/http"

	"github.com/coder/websocket/wsjson"

	"github.com/superfarm/superfarm/api"
)

// Thumbnail returns a JPEG of an Android's screen. A width of 0 is the setting stream.thumbnail_width.
func (c *Client) Thumbnail(ctx context.Context, id, width int) ([]byte, error) {
	var body bytes.Buffer
	r := request{method: http.MethodGet, path: instancePath(id) + "/frame.jpg", query: query{"width": width}}
	if _, err := c.download(ctx, r, &body, maxAnswerBytes); err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

// Frame is an Android's new picture, or why it has none for now.
type Frame struct {
	ID   int
	JPEG []byte
	Err  error
}

// Frames yields the screens of Androids whenever they change. The last pair has
// the error that ended the stream, which may be that of ctx.
func (c *Client) Frames(ctx context.Context, watch api.FrameWatch) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		k, err := c.openSocket(ctx, "/api/frames", nil)
		if err != nil {
			yield(Frame{}, err)
			return
		}
		defer k.close()
		_ = wsjson.Write(k.ctx, k.Conn, watch) // the read that follows says why not
		for {
			var frame Frame
			var trouble api.StreamError
			data, err := k.next(&trouble)
			if len(data) > 4 {
				frame = Frame{ID: int(binary.BigEndian.Uint32(data)), JPEG: data[4:]}
			} else if err == nil {
				frame = Frame{ID: trouble.ID, Err: api.Errorf(trouble.Code, "%s", trouble.Message)}
			}
			if !yield(frame, err) || err != nil {
				return
			}
		}
	}
}
