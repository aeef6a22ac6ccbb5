package helpers

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// maxFile is above the size of any pinned file or archive.
const maxFile = 32 << 20

// Add stores a pinned file, or the files of a pinned archive, and returns their
// helper. Content decides, and name is only for messages. size is -1 if not known.
func (s *Service) Add(caller *auth.Caller, name string, size int64, body io.Reader) (api.Helper, error) {
	if err := caller.Require(api.ScopeAdmin, "change helpers"); err != nil {
		return api.Helper{}, err
	}
	name = cmp.Or(name, "the file")
	tooLarge := api.Errorf(api.CodeTooLarge, "%.100q is larger than %d MiB, and so than any helper; `sf helpers ls` names their files", name, maxFile>>20)
	if size > maxFile {
		return api.Helper{}, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(body, maxFile+1))
	if err != nil {
		return api.Helper{}, err
	} else if len(data) > maxFile {
		return api.Helper{}, tooLarge
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(data))
	var pinned []string
	for _, h := range table() {
		if sum == h.archive {
			err := s.unpack(h, data)
			return s.view(h), err
		}
		for _, p := range h.files {
			if sum == p.sha256 {
				err := s.store(h, p, bytes.NewReader(data))
				return s.view(h), err
			}
		}
		pinned = append(pinned, h.name+" "+h.version)
	}
	return api.Helper{}, api.Errorf(api.CodeRefused, "%.100q was refused: no pinned file has its SHA-256, %s. It is damaged, or not of %s; "+
		"`sf helpers ls --json` gives each file's address and hash", name, sum, strings.Join(pinned, " or "))
}

func (s *Service) unpack(h helper, archive []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	for entries := tar.NewReader(unzipped); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, p := range h.files {
			if path.Base(entry.Name) == p.name {
				if err := s.store(h, p, entries); err != nil {
					return err
				}
			}
		}
	}
}
