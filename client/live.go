package client

import (
	"context"
	"iter"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/superfarm/superfarm/api"
)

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
		k, err := c.openSocket(ctx, path, nil)
		if err != nil {
			yield(Chunk[Info]{}, err)
			return
		}
		defer k.close()
		var info Info
		for {
			data, err := k.next(&info)
			if err != nil {
				yield(Chunk[Info]{}, err)
				return
			}
			if data != nil && !yield(Chunk[Info]{info, data}, nil) {
				return
			}
		}
	}
}

// Input is an open input socket. One goroutine may call Next while others call Send.
type Input struct{ socket *socket }

// InputNews is a notice of an input socket or, with Failed, what went wrong while
// it stays open: on the Android with that ID or, if the ID is 0, with one event.
type InputNews struct {
	api.InputNotice
	Failed error
}

// OpenInput connects to the Androids that a selector picks, until Close or the end
// of ctx. A refusal of the selector is the first error of Next.
func (c *Client) OpenInput(ctx context.Context, selector string) (*Input, error) {
	k, err := c.openSocket(ctx, "/api/input/live", query{"selector": selector})
	if err != nil {
		return nil, err
	}
	return &Input{k}, nil
}

// Send sends events to every Android, and does not wait for them to land.
func (in *Input) Send(events ...api.LiveInput) error {
	k := in.socket
	for _, event := range events {
		if err := wsjson.Write(k.ctx, k.Conn, event); err != nil {
			return k.client.broken(k.ctx, err)
		}
	}
	return nil
}

// Next waits for news. An error is final.
func (in *Input) Next() (InputNews, error) {
	var message struct {
		api.InputNotice
		Code    api.Code `json:"code"`
		Message string   `json:"message"`
	}
	if _, err := in.socket.next(&message); err != nil {
		return InputNews{}, err
	}
	news := InputNews{InputNotice: message.InputNotice}
	if news.Type == "error" {
		news.Failed = api.Errorf(message.Code, "%s", message.Message)
	}
	return news, nil
}

// Close ends the socket. What was sent still arrives, and every finger and key is then let go.
func (in *Input) Close() error {
	defer in.socket.close()
	return in.socket.Close(websocket.StatusNormalClosure, "")
}
