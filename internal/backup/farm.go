package backup

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	minPassphrase = 8
	maxPassphrase = 1024
	// maxWorkFactor is the age program's own. Its scrypt takes 256 MiB and about a second.
	maxWorkFactor = 18
	// maxDepth is how many parts the name of a member may have. It also ends a loop of links.
	maxDepth = 8
)

var workFactor = maxWorkFactor

// BackUpFarm starts a task that backs up what the farm keeps, apart from Androids' data.
func (s *Service) BackUpFarm(ctx context.Context, caller *auth.Caller, req api.FarmBackupRequest) (api.Task, error) {
	if err := caller.Require(api.ScopeAdmin, "back up the farm"); err != nil {
		return api.Task{}, err
	}
	switch secrets, n := *cmp.Or(req.IncludeSecrets, &s.opts.Config().Backup.IncludeSecrets), len(req.Passphrase); {
	case secrets && (n < minPassphrase || n > maxPassphrase):
		return api.Task{}, api.Errorf(api.CodeValidation, "a backup with secrets is encrypted, and takes a passphrase of %d to %d bytes", minPassphrase, maxPassphrase).With("field", "passphrase")
	case !secrets && n > 0:
		return api.Task{}, api.Errorf(api.CodeValidation, "passphrase: only a backup with secrets is encrypted; include them, or give none")
	}
	return s.startFarm(ctx, caller, api.BackupManual, req.Passphrase)
}

// startFarm includes secrets if there is a passphrase.
func (s *Service) startFarm(ctx context.Context, caller *auth.Caller, reason api.BackupReason, passphrase string) (api.Task, error) {
	spec := task.Spec{Kind: api.TaskBackup, Title: "back up the farm", Targets: []int{task.Farm}}
	return s.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		st := s.store()
		a, err := s.saveFarm(ctx, st, newManifest(caller, api.BackupOfFarm, reason), passphrase)
		if err != nil {
			return "", err
		}
		s.added(st)
		s.pruneAfter(ctx, st, a)
		job.Output = &api.Output{Backup: &api.BackupOutput{Archive: a.Name}}
		return madeDetail(a) + s.leftOut(a), nil
	})
}

// leftOut tells of the secrets that the farm has and a backup of it lacks.
func (s *Service) leftOut(a *archive.Archive) string {
	profiles, _ := s.opts.Profiles.List() // what cannot be read is no reason to fail a backup that is made
	secrets, _ := s.opts.Vault.List()
	if a.Encrypted() || len(profiles)+len(secrets) == 0 {
		return ""
	}
	return ", without the farm's VPN profiles and secrets, which --include-secrets adds"
}

func madeDetail(a *archive.Archive) string {
	detail := fmt.Sprintf("backed up as %s (%s)", a.Name, size(a.Size()))
	if a.Encrypted() {
		detail += ", with secrets; without its passphrase nobody can restore it"
	}
	return detail
}

func size(n int64) string { return humanize.IBytes(uint64(n)) }

func (s *Service) saveFarm(ctx context.Context, st archive.Store, m archive.Manifest, passphrase string) (*archive.Archive, error) {
	scratch, done, err := s.scratch(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	m.Schema = store.Schema()
	if err := copyDatabase(ctx, s.opts.DB, scratch.Path(databaseFile)); err != nil {
		return nil, fmt.Errorf("copying the database: %w", err)
	}
	settings, err := s.settingsText(passphrase != "")
	if err := cmp.Or(err, os.WriteFile(scratch.Path(settingsFile), settings, 0o600)); err != nil {
		return nil, err
	}

	name, folders := archive.FarmFile, keptFolders
	if passphrase != "" {
		name, folders = archive.SecretFarmFile, slices.Concat(keptFolders, secretFolders)
	}
	draft, err := st.Begin()
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	err = draft.Add(name, func(w io.Writer) error {
		sealed, err := encrypt(w, passphrase)
		if err != nil {
			return err
		}
		zipped := gzip.NewWriter(sealed)
		out := tar.NewWriter(zipped)
		for _, file := range []string{settingsFile, databaseFile} {
			err = cmp.Or(err, pack(ctx, out, os.DirFS(string(scratch)), file))
		}
		for _, folder := range folders {
			err = cmp.Or(err, pack(ctx, out, os.DirFS(string(s.opts.Home)), folder))
		}
		return cmp.Or(err, out.Close(), zipped.Close(), sealed.Close())
	})
	if err != nil {
		return nil, err
	}
	return draft.Commit(m)
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func encrypt(w io.Writer, passphrase string) (io.WriteCloser, error) {
	if passphrase == "" {
		return nopCloser{w}, nil
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, err
	}
	recipient.SetWorkFactor(workFactor)
	return age.Encrypt(w, recipient)
}

// isMember reports whether a name stays inside the folder that it is unpacked to,
// on every system. What begins with a dot is an editor's, git's, or a write under way.
func isMember(name string) bool {
	parts := strings.Split(name, "/")
	return fs.ValidPath(name) && len(parts) <= maxDepth && !strings.ContainsAny(name, "\\:\x00") &&
		!slices.ContainsFunc(parts, func(part string) bool { return part[0] == '.' || len(part) > 255 })
}

// pack adds a file, or those below a folder. It follows links, by which people keep flows elsewhere.
func pack(ctx context.Context, out *tar.Writer, home fs.FS, name string) error {
	if ctx.Err() != nil || !isMember(name) {
		return context.Cause(ctx)
	}
	switch info, err := fs.Stat(home, name); {
	case err != nil:
		return unlessGone(err)
	case info.IsDir():
		entries, err := fs.ReadDir(home, name)
		err = unlessGone(err)
		for _, entry := range entries {
			err = cmp.Or(err, pack(ctx, out, home, path.Join(name, entry.Name())))
		}
		return err
	case !info.Mode().IsRegular():
		return nil
	}
	f, err := home.Open(name)
	if err != nil {
		return unlessGone(err)
	}
	defer f.Close()
	info, err := f.Stat() // of what was opened: the name may have been replaced
	if err != nil {
		return err
	}
	if err := out.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}); err != nil {
		return err
	}
	if _, err = io.CopyN(out, f, info.Size()); errors.Is(err, io.EOF) {
		return api.Errorf(api.CodeConflict, "%s changed while it was read; try again", name)
	}
	return err
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
