package backup_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup"
	"github.com/superfarm/superfarm/internal/backup/archive"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	backup.Hurry()
	dt.Main(m)
}

type rig struct {
	*dt.Farm
	t *testing.T
}

func start(t *testing.T, settings ...string) rig { return rig{dt.Start(t, settings...), t} }

// marked makes a stopped Android whose /sdcard/mark holds text.
func (r rig) marked(text string, spec api.Spec) int {
	r.t.Helper()
	id := dt.Must(r.Create(r.t.Context(), api.CreateRequest{Runtime: api.RuntimeSim, Template: spec}))(r.t).Instances[0].ID
	r.Do(api.ActionStart, fmt.Sprint(id))
	r.Do(api.ActionStop, fmt.Sprint(id))
	r.setMark(id, text)
	return id
}

func (r rig) markPath(id int) string {
	return r.Home.Path("volumes", r.Android(id).DataVolume, "media", "0", "mark")
}

func (r rig) setMark(id int, text string) {
	lab.Check(r.t, os.WriteFile(r.markPath(id), []byte(text), 0o600))
}

func (r rig) wantMark(id int, want string) {
	r.t.Helper()
	if got, err := os.ReadFile(r.markPath(id)); string(got) != want {
		r.t.Errorf("Android %d has the mark %.40q (%v), want %.40q", id, got, err, want)
	}
}

func (r rig) backUp(id int) string {
	r.t.Helper()
	return r.Done(r.BackUp(r.t.Context(), fmt.Sprint(id))).Output[id].Backup.Archive
}

func (r rig) backUpFarm(passphrase string) string {
	r.t.Helper()
	return r.Done(r.BackUpFarm(r.t.Context(), api.FarmBackupRequest{IncludeSecrets: new(passphrase != ""), Passphrase: passphrase})).Outcome.Backup.Archive
}

func (r rig) list() []api.Backup { return dt.Must(r.Backups(r.t.Context(), ""))(r.t).Backups }

func names(list []api.Backup) (all []string) {
	for _, b := range list {
		all = append(all, b.Archive)
	}
	return all
}

func (r rig) wantListed(want ...string) {
	r.t.Helper()
	if got := names(r.list()); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		r.t.Errorf("the backups are %q, want %q", got, want)
	}
}

// wantTidy fails if anything half done is left.
func (r rig) wantTidy() {
	r.t.Helper()
	for _, pattern := range []string{"backups/.partial*", "run/backup/*"} {
		if left, _ := filepath.Glob(r.Home.Path(pattern)); len(left) > 0 {
			r.t.Errorf("left behind: %q", left)
		}
	}
}

func (r rig) restore(req api.RestoreRequest) api.Task {
	r.t.Helper()
	return r.Done(r.RestoreBackup(r.t.Context(), req))
}

// failure returns the code and the words of a request that is refused, or of its task's one failure.
func (r rig) failure(started api.Task, err error) string {
	r.t.Helper()
	if err != nil {
		return fmt.Sprint(api.CodeOf(err), ": ", err)
	}
	t := r.Ended(started, nil)
	for _, id := range t.Failed {
		return fmt.Sprint(t.Results[id].Code, ": ", t.Results[id].Detail)
	}
	return fmt.Sprint(cmp.Or(t.Code, "no failure"), ": ", t.Message)
}

func holds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}

func (r rig) path(name string, file ...string) string {
	return r.Home.Path(append([]string{"backups", name}, file...)...)
}

// copyFrom copies a backup's folder in from another farm.
func (r rig) copyFrom(other rig, name string) {
	lab.Check(r.t, os.CopyFS(r.path(name), os.DirFS(other.path(name))))
}

// rot flips a bit in the middle of a file.
func rot(t *testing.T, path string) {
	data := dt.Must(os.ReadFile(path))(t)
	data[len(data)/2] ^= 1
	lab.Check(t, os.WriteFile(path, data, 0o600))
}

// forge gives a backup's files other contents, with checksums to match, as anyone can.
func (r rig) forge(name string, files map[string][]byte, edit func(*archive.Manifest)) {
	var m archive.Manifest
	lab.Check(r.t, json.Unmarshal(dt.Must(os.ReadFile(r.path(name, "manifest.json")))(r.t), &m))
	for i, f := range m.Files {
		if data, given := files[f.Name]; given {
			lab.Check(r.t, os.WriteFile(r.path(name, f.Name), data, 0o600))
			m.Files[i].Size, m.Files[i].SHA256 = int64(len(data)), fmt.Sprintf("%x", sha256.Sum256(data))
		}
	}
	if edit != nil {
		edit(&m)
	}
	_ = os.Remove(r.path(name, "check.json")) // if there is one
	lab.Check(r.t, os.WriteFile(r.path(name, "manifest.json"), dt.Must(json.Marshal(m))(r.t), 0o600))
}

type member struct {
	tar.Header
	data []byte
}

func file(name, text string) member { return member{tar.Header{Name: name, Mode: 0o600}, []byte(text)} }

func link(name, to string) member {
	return member{Header: tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: to}}
}

func tarGz(t *testing.T, members ...member) []byte {
	var out bytes.Buffer
	zipped := dt.Must(gzip.NewWriterLevel(&out, gzip.BestSpeed))(t)
	w := tar.NewWriter(zipped)
	for _, m := range members {
		m.Size = int64(len(m.data))
		lab.Check(t, w.WriteHeader(&m.Header))
		dt.Must(w.Write(m.data))(t)
	}
	lab.Check(t, cmp.Or(w.Close(), zipped.Close()))
	return out.Bytes()
}

func membersOf(t *testing.T, tarGz []byte) (all []member) {
	for in := tar.NewReader(dt.Must(gzip.NewReader(bytes.NewReader(tarGz)))(t)); ; {
		h, err := in.Next()
		if err != nil {
			return all
		}
		all = append(all, member{*h, dt.Must(io.ReadAll(in))(t)})
	}
}

// headerOnly is tarGz for a member whose content never comes.
func headerOnly(t *testing.T, m member) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	lab.Check(t, cmp.Or(tar.NewWriter(zipped).WriteHeader(&m.Header), zipped.Close()))
	return out.Bytes()
}
