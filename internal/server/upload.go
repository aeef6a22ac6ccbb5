package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/control"
)

// These bound the fields around a multipart upload's file.
const (
	maxFormFields = 16
	maxFormField  = 64 << 10
)

// UploadQuery is the query of every upload. It is exported as OneAndroid is.
type UploadQuery struct {
	Selector string `query:"selector" doc:"In a multipart body it may also be a field, best before the file."`
	Filename string `query:"filename" doc:"For a raw body."`
}

// upload returns the file that a request carries, as a raw body or as the first
// file of a form. A field before that file fills the string of its name.
func (x *exchange) upload(params *UploadQuery, fields map[string]*string) (control.Upload, error) {
	if kind, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type")); kind != "multipart/form-data" {
		return control.Upload{Name: params.Filename, Size: x.r.ContentLength, Body: x.r.Body, Abort: x.body.abort}, nil
	}
	parts, err := x.r.MultipartReader()
	if err != nil {
		return control.Upload{}, api.Errorf(api.CodeBadRequest, "the form cannot be read: %w", err)
	}
	f := &form{parts: parts, fields: map[string]*string{"selector": &params.Selector}}
	maps.Copy(f.fields, fields)
	if f.file, err = f.nextFile(); err != nil {
		return control.Upload{}, err
	}
	if f.file == nil {
		return control.Upload{}, api.Errorf(api.CodeValidation, "the form holds no file")
	}
	return control.Upload{Name: cmp.Or(params.Filename, f.file.FileName()), Size: -1, Body: f, Abort: x.body.abort}, nil
}

// uploadFor is upload for a file that goes to Androids. If a form has not filled
// every field before its file, that waits on the disk while the rest is read.
func (s *Server) uploadFor(ctx context.Context, params *UploadQuery, fields map[string]*string) (control.Upload, error) {
	x := exchangeOf(ctx)
	upload, err := x.upload(params, fields)
	f, isForm := upload.Body.(*form)
	if err != nil || !isForm {
		return upload, err
	}
	for _, value := range f.fields {
		f.waits = f.waits || *value == ""
	}
	if !f.waits {
		return upload, nil
	}
	f.strict = params.Selector == ""
	spooled, err := s.Control.Spool(upload, control.Limit{MiB: x.cfg.MaxUploadMB, Setting: "server.max_upload_mb"})
	if err != nil {
		return control.Upload{}, err
	}
	context.AfterFunc(x.r.Context(), spooled.Discard)
	upload.Body, upload.Size = io.NewSectionReader(spooled, 0, spooled.Size), spooled.Size
	return upload, nil
}

// form reads the file of a multipart form.
type form struct {
	parts  *multipart.Reader
	fields map[string]*string
	file   *multipart.Part
	// waits says that nothing is done with the file until the fields after it are known.
	waits bool
	// strict says that an unknown field is refused after the file too, where it may be a misspelt selector.
	strict bool
	end    error
}

// nextFile fills the fields up to the next file. It returns nil at the form's end.
func (f *form) nextFile() (*multipart.Part, error) {
	for range maxFormFields {
		part, err := f.parts.NextPart()
		if errors.Is(err, io.EOF) {
			return nil, nil
		}
		if err != nil {
			return nil, api.Errorf(cmp.Or(api.CodeOf(err), api.CodeBadRequest), "the form cannot be read: %w", err)
		}
		if part.FileName() != "" {
			return part, nil
		}
		into, late := f.fields[part.FormName()], f.file != nil && !f.waits
		value, err := io.ReadAll(io.LimitReader(part, maxFormField+1))
		switch {
		case f.file != nil && into == nil && !f.strict, late && *into == string(value):
		case late:
			return nil, api.Errorf(api.CodeValidation, "the form's field %.40q comes too late, after a file that is already on its way; put it before the file, or in the query", part.FormName())
		case into == nil || err != nil || len(value) > maxFormField:
			return nil, api.Errorf(api.CodeValidation, "the form's field %.40q is unknown, too long or cut off; options go in the query", part.FormName())
		default:
			*into = string(value)
		}
	}
	return nil, api.Errorf(api.CodeValidation, "the form has %d fields or more in a row; options go in the query", maxFormFields)
}

// Read ends the file only once the fields after it have been read, so that one
// which would have sent it elsewhere fails the upload.
func (f *form) Read(p []byte) (int, error) {
	if f.end != nil {
		return 0, f.end
	}
	n, err := f.file.Read(p)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = api.Errorf(api.CodeBadRequest, "the form ends in the middle of its file")
	case errors.Is(err, io.EOF):
		_, rest := f.nextFile()
		err = cmp.Or(rest, err)
	}
	f.end = err
	return n, err
}
