package server

import (
	"cmp"
	"errors"
	"io"
	"mime"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/control"
)

// These bound what may precede a multipart upload's file.
const (
	maxFormFields = 16
	maxFormField  = 64 << 10
)

// UploadQuery is the query of every upload. It is exported as OneAndroid is.
type UploadQuery struct {
	Selector string `query:"selector" doc:"In a multipart body it may also be a field before the file."`
	Filename string `query:"filename" doc:"For a raw body."`
}

// upload returns the file that a request carries, as a raw body or as the first
// file of a form. A field before that file fills the string of its name.
func (x *exchange) upload(params *UploadQuery, fields map[string]*string) (control.Upload, error) {
	if kind, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type")); kind != "multipart/form-data" {
		return control.Upload{Name: params.Filename, Size: x.r.ContentLength, Body: x.r.Body, Abort: x.body.abort}, nil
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
			return control.Upload{Name: cmp.Or(params.Filename, part.FileName()), Size: -1, Body: formFile{part}, Abort: x.body.abort}, nil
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
