package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/superfarm/superfarm/api"
)

// Windows lists the windows of scrcpy on the daemon's machine.
func (c *Client) Windows(ctx context.Context) (api.WindowList, error) {
	return get[api.WindowList](ctx, c, "/api/windows", nil)
}

// OpenWindows opens a window on the daemon's machine for each Android that has none.
func (c *Client) OpenWindows(ctx context.Context, r api.WindowRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/windows/open", r)
}

// TileWindows opens the Androids' windows anew, side by side.
func (c *Client) TileWindows(ctx context.Context, r api.GridRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/windows/grid", r)
}

// CloseWindows closes the Androids' windows.
func (c *Client) CloseWindows(ctx context.Context, r api.WindowRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/windows/close", r)
}

// CloseAllWindows closes the windows of all the Androids that the token reaches.
func (c *Client) CloseAllWindows(ctx context.Context) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/windows/close-all", nil)
}

// Listening says which Android the daemon's machine plays.
func (c *Client) Listening(ctx context.Context) (api.Listening, error) {
	return get[api.Listening](ctx, c, "/api/listen", nil)
}

// Listen plays an Android's sound on the daemon's machine, in place of any other's.
func (c *Client) Listen(ctx context.Context, id int) (api.Listening, error) {
	return post[api.Listening](ctx, c, "/api/listen/"+strconv.Itoa(id), nil)
}

// StopListening ends what Listen began.
func (c *Client) StopListening(ctx context.Context) (api.Listening, error) {
	return send[api.Listening](ctx, c, http.MethodDelete, "/api/listen", nil)
}
