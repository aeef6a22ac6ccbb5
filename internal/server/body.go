package server

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/control"
)

const (
	maxJSON = 4 << 20
	// idleTimeout is how long a body may stand still, in either direction.
	idleTimeout = 30 * time.Second
	// maxFormFields and maxFormField bound what may precede a multipart upload's file.
	maxFormFields = 16
	maxFormField  = 64 << 10
)

// limitBody refuses a body that says it is too large, and cuts one that turns out to be.
func (x *exchange) limitBody() error {
	limit, tooLarge := int64(maxJSON), api.Errorf(api.CodeTooLarge, "the limit on a JSON body is %d MiB", maxJSON>>20)
	if x.route.upload {
		limit = int64(x.cfg.MaxUploadMB) << 20
		tooLarge = api.Errorf(api.CodeTooLarge, "the limit on an upload is %d MiB; the setting server.max_upload_mb raises it", x.cfg.MaxUploadMB)
	}
	if x.r.ContentLength > limit {
		return tooLarge
	}
	if x.r.ContentLength != 0 {
		x.r.Body = &requestBody{ReadCloser: http.MaxBytesReader(x.w.ResponseWriter, x.r.Body, limit), conn: http.NewResponseController(x.w), tooLarge: tooLarge}
	}
	return nil
}

// requestBody gives up on a sender who stalls, and words what goes wrong.
type requestBody struct {
	io.ReadCloser
	conn     *http.ResponseController
	tooLarge error
	ended    bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	_ = b.conn.SetReadDeadline(time.Now().Add(idleTimeout))
	n, err := b.ReadCloser.Read(p)
	_, cut := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		// From here net/http reads on, to notice a client who leaves.
		b.ended = true
		_ = b.conn.SetReadDeadline(time.Time{})
	case cut:
		err = b.tooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = api.Errorf(api.CodeBadRequest, "the request's body stood still for %s", idleTimeout)
	default:
		err = api.Errorf(api.CodeBadRequest, "the request's body broke off: %v", err)
	}
	return n, err
}

// bufferJSON reads the body of a route that takes JSON, whatever type the
// sender called it: `curl -d` calls it a form.
func (x *exchange) bufferJSON() error {
	if x.route.upload {
		return nil
	}
	text, err := io.ReadAll(x.r.Body)
	x.r.Body = io.NopCloser(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	x.r.Header.Set("Content-Type", "application/json")
	return err
}

// UploadQuery is the query of every upload. It is exported as OneAndroid is.
type UploadQuery struct {
	Selector string `query:"selector" doc:"In a multipart body it may also be a field before the file."`
	Filename string `query:"filename" doc:"For a raw body."`
}

// upload returns the file that a request carries, as a raw body or as the first
// file of a form. A field before that file fills the string of its name.
func (x *exchange) upload(params *UploadQuery, fields map[string]*string) (control.Upload, error) {
	if kind, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type")); kind != "multipart/form-data" {
		return control.Upload{Name: params.Filename, Size: x.r.ContentLength, Body: x.r.Body}, nil
	}
	form, err := x.r.MultipartReader()
	if err != nil {
		return control.Upload{}, api.Errorf(api.CodeBadRequest, "the form cannot be read: %w", err)
	}
	for range maxFormFields {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return control.Upload{}, api.Errorf(cmp.Or(api.CodeOf(err), api.CodeBadRequest), "the form cannot be read: %w", err)
		}
		if part.FileName() != "" {
			return control.Upload{Name: cmp.Or(params.Filename, part.FileName()), Size: -1, Body: formFile{part}}, nil
		}
		into := fields[part.FormName()]
		if part.FormName() == "selector" {
			into = &params.Selector
		}
		value, err := io.ReadAll(io.LimitReader(part, maxFormField+1))
		if into == nil || err != nil || len(value) > maxFormField {
			return control.Upload{}, api.Errorf(api.CodeValidation, "the form's field %.40q is unknown, too long or cut off; options go in the query", part.FormName())
		}
		*into = string(value)
	}
	return control.Upload{}, api.Errorf(api.CodeValidation, "the form holds no file")
}

// formFile words the error of a form that ends in the middle of its file.
type formFile struct{ io.Reader }

func (f formFile) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = api.Errorf(api.CodeBadRequest, "the form ends in the middle of its file")
	}
	return n, err
}
