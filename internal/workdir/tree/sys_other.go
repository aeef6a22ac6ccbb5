//go:build !linux && !darwin

package tree

import (
	"io/fs"
	"os"

	"github.com/superfarm/superfarm/api"
)

const (
	asFile = iota
	asFolder
	asNew
	asPassage
)

var errUnsupported error = api.Errorf(api.CodeUnavailable, "workdirs need a daemon on Linux or macOS")

func openAt(*os.File, string, int, fs.FileMode) (*os.File, error) { return nil, errUnsupported }
func lookAt(*os.File, string) (status, error)                     { return status{}, errUnsupported }
func lookOpen(*os.File) (status, error)                           { return status{}, errUnsupported }
func mkdirAt(*os.File, string) error                              { return errUnsupported }
func removeAt(*os.File, string, api.PathKind) error               { return errUnsupported }
func renameAt(*os.File, string, string, bool) error               { return errUnsupported }
