package client

import (
	"context"
	"io"
	"io/fs"
	"math"
	"net/http"
	"strconv"

	"github.com/superfarm/superfarm/api"
)

// Upload is a file on its way to the daemon. It is streamed, never held in
// memory, and not read at all if the daemon refuses the request.
type Upload struct {
	Name string    // the file's name, without its folder
	Body io.Reader // an *os.File is the fastest; the caller closes it
	Size int64     // how many bytes Body has, or -1 if that is not known
}

// PushOptions adjusts Push.
type PushOptions struct {
	Remote string      // a file or a folder; /sdcard/Download/ if empty
	Mode   fs.FileMode // the new file's permissions; the daemon's choice if 0
}

// Push copies a file to the selected Androids.
func (c *Client) Push(ctx context.Context, selector string, file Upload, o PushOptions) (api.Task, error) {
	q := query{"selector": selector, "remote": o.Remote}
	if perm := o.Mode.Perm(); perm != 0 {
		q["mode"] = strconv.FormatUint(uint64(perm), 8)
	}
	return task(upload[api.TaskAnswer](ctx, c, "/api/files/push", q, file))
}

// Gallery adds a picture, video or sound to the galleries of the selected Androids.
func (c *Client) Gallery(ctx context.Context, selector string, file Upload) (api.Task, error) {
	return task(upload[api.TaskAnswer](ctx, c, "/api/files/gallery", query{"selector": selector}, file))
}

// Pull copies a file of an Android to w, and returns how many bytes it wrote.
// After an error, those are only a part of the file.
func (c *Client) Pull(ctx context.Context, id int, path string, w io.Writer) (int64, error) {
	r := request{method: http.MethodGet, path: instancePath(id) + "/files/pull", query: query{"path": path}}
	return c.download(ctx, r, w, math.MaxInt64)
}

// Files lists a folder of an Android.
func (c *Client) Files(ctx context.Context, id int, path string) (api.FileList, error) {
	return get[api.FileList](ctx, c, instancePath(id)+"/files", query{"path": path})
}
