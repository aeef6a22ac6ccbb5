package client

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/superfarm/superfarm/api"
)

// maxLiveMessage is more than the largest picture that the daemon passes on.
const maxLiveMessage = 32 << 20

// StreamCapabilities says how screens can be watched.
func (c *Client) StreamCapabilities(ctx context.Context) (api.StreamCapabilities, error) {
	return get[api.StreamCapabilities](ctx, c, "/api/stream/capabilities", nil)
}

// Chunk is a piece of a video or of sound, and the description that holds for it.
type Chunk[Info any] struct {
	Info Info
	Data []byte
}

// Video yields an Android's screen, one picture of H.264 in Annex B form at a
// time, from a key frame on. The last pair has the error that ended the stream.
func (c *Client) Video(ctx context.Context, id int) iter.Seq2[Chunk[api.VideoInfo], error] {
	return chunks[api.VideoInfo](ctx, c, instancePath(id)+"/h264")
}

// Audio yields an Android's sound. The last pair has the error that ended the stream.
func (c *Client) Audio(ctx context.Context, id int) iter.Seq2[Chunk[api.AudioInfo], error] {
	return chunks[api.AudioInfo](ctx, c, instancePath(id)+"/audio")
}

func chunks[Info any](ctx context.Context, c *Client, path string) iter.Seq2[Chunk[Info], error] {
	return func(yield func(Chunk[Info], error) bool) {
		ctx, stop := c.watch(ctx)
		defer stop()
		conn, err := c.dial(ctx, path)
		if err != nil {
			yield(Chunk[Info]{}, err)
			return
		}
		defer conn.CloseNow() //nolint:errcheck // the stream is over either way
		conn.SetReadLimit(maxLiveMessage)
		var info Info
		for {
			kind, data, err := conn.Read(ctx)
			switch {
			case err != nil:
				err = c.broken(ctx, err)
			case kind == websocket.MessageText:
				_, err = c.decodeNotice(data, &info)
			case !yield(Chunk[Info]{info, data}, nil):
				return
			}
			if err != nil {
				yield(Chunk[Info]{}, err)
				return
			}
		}
	}
}

// decodeNotice reads a socket's JSON message into v, or returns the error that it is.
func (c *Client) decodeNotice(data []byte, v any) (failed api.StreamError, err error) {
	if err = json.Unmarshal(data, &failed); err == nil && failed.Type == "error" {
		return failed, &api.Error{Code: failed.Code, Message: failed.Message}
	} else if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return api.StreamError{}, fmt.Errorf("%s does not answer like a Super Farm daemon; check the address (%w)", c.base, err)
	}
	return api.StreamError{}, nil
}

// Input is an open input socket. One goroutine may call Next while others call Send.
type Input struct {
	client *Client
	conn   *websocket.Conn
}

// InputNews is a notice of an input socket or, with Failed, what went wrong while
// it stays open: on the Android with that ID or, if the ID is 0, with one event.
type InputNews struct {
	api.InputNotice
	Failed error
}

// OpenInput connects to the Androids that a selector picks. A refusal of the selector is the first error of Next.
func (c *Client) OpenInput(ctx context.Context, selector string) (*Input, error) {
	conn, err := c.dial(ctx, "/api/input/live"+query{"selector": selector}.encode())
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxLiveMessage)
	return &Input{client: c, conn: conn}, nil
}

// Send sends events to every Android, and does not wait for them to land.
func (in *Input) Send(ctx context.Context, events ...api.LiveInput) error {
	for _, event := range events {
		if err := wsjson.Write(ctx, in.conn, event); err != nil {
			return in.client.broken(ctx, err)
		}
	}
	return nil
}

// Next waits for news. An error is final, as is the end of ctx.
func (in *Input) Next(ctx context.Context) (news InputNews, err error) {
	_, data, err := in.conn.Read(ctx)
	if err != nil {
		return news, in.client.broken(ctx, err)
	}
	failed, err := in.client.decodeNotice(data, &news.InputNotice)
	if err != nil && (failed.ID != 0 || failed.Event) {
		return InputNews{InputNotice: api.InputNotice{Type: "error", ID: failed.ID}, Failed: err}, nil
	}
	return news, err
}

// Close ends the socket. What was sent still arrives, and every finger and key is then let go.
func (in *Input) Close() error { return in.conn.Close(websocket.StatusNormalClosure, "") }
