package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

// DamageError is what is wrong with an archive itself, as against a failure to read it.
type DamageError struct{ error }

// Damaged returns the refusal of an archive, whose chain holds a DamageError.
func (a *Archive) Damaged(why error) error {
	return api.Errorf(api.CodeValidation, "the backup %s is damaged: %w; take another, or copy it here again", a.Name, DamageError{why})
}

// Usable refuses an archive that is Broken.
func (a *Archive) Usable() error {
	switch {
	case a.Broken == nil:
		return nil
	case errors.Is(a.Broken, errNewer):
		return api.Errorf(api.CodeRefused, "cannot read the backup %s: %w; upgrade sf", a.Name, a.Broken)
	}
	return a.Damaged(a.Broken)
}

// Read hands one of its files to use. If that is not as the manifest says, the
// reader fails in place of its last bytes, and so does Read, whatever use returns.
func (a *Archive) Read(ctx context.Context, name string, use func(io.Reader) error) error {
	i := slices.IndexFunc(a.Files, func(f File) bool { return f.Name == name })
	if err := a.Usable(); err != nil {
		return err
	} else if i < 0 {
		return a.Damaged(fmt.Errorf("it has no %s", name))
	}
	f, err := os.Open(filepath.Join(a.dir, name))
	if err != nil {
		return fmt.Errorf("cannot read the backup %s: %w", a.Name, withoutPath(err))
	}
	defer f.Close()
	r := &checked{ctx: ctx, archive: a, want: a.Files[i], file: f, sum: sha256.New(), left: a.Files[i].Size}
	if err = use(r); err == nil {
		_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, r, make([]byte, min(r.left+1, bufferSize))) // r keeps the error
	}
	if r.err != nil && !errors.Is(r.err, io.EOF) {
		return r.err
	}
	return err
}

type checked struct {
	ctx     context.Context //nolint:containedctx // a Reader takes none
	archive *Archive
	want    File
	file    io.Reader
	sum     hash.Hash
	left    int64
	err     error
}

func (c *checked) Read(p []byte) (int, error) {
	if c.err == nil {
		c.err = context.Cause(c.ctx)
	}
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.file.Read(p[:min(int64(len(p)), c.left)])
	c.sum.Write(p[:n])
	switch c.left -= int64(n); {
	case c.left == 0 && hex.EncodeToString(c.sum.Sum(nil)) == c.want.SHA256:
		c.err = io.EOF
		return n, nil
	case c.left == 0 || err == io.EOF:
		c.err = c.archive.Damaged(fmt.Errorf("its %s does not match its checksum", c.want.Name))
	case err != nil:
		c.err = fmt.Errorf("cannot read the backup %s: %w", c.archive.Name, withoutPath(err))
	default:
		return n, nil
	}
	return 0, c.err
}

// Verify checks every file against the manifest.
func (a *Archive) Verify(ctx context.Context) error {
	err := a.Usable()
	for _, f := range a.Files {
		if err == nil {
			err = a.Read(ctx, f.Name, func(io.Reader) error { return nil })
		}
	}
	return err
}

// Remember stores a verdict beside the archive. Matching checksums do not clear
// one whose contents failed a deep check, nor take the place of one that passed.
func (a *Archive) Remember(check api.BackupCheck) error {
	if old := a.Check; old != nil && old.Deep && !check.Deep && check.OK {
		check.OK, check.Deep, check.Detail = old.OK, true, old.Detail
	}
	a.Check = &check
	text, err := json.Marshal(check)
	if err != nil {
		return err
	}
	path := filepath.Join(a.dir, checkFile)
	if _, err := a.stat(checkFile); err != nil {
		_ = os.Remove(path) // a link, which the write would follow
	}
	return atomicfile.Write(path, append(text, '\n'), 0o600)
}
