package archive

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

var (
	key = []byte("key")
	now = time.Date(2027, 1, 1, 3, 30, 0, 0, time.UTC)
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stored(t testing.TB, s Store) *Archive { return storedAt(t, s, now) }

func storedAt(t testing.TB, s Store, at time.Time) *Archive {
	d, err := s.Begin()
	check(t, err)
	defer d.Discard()
	check(t, d.AddBytes(FarmFile, []byte("contents")))
	a, err := d.Commit(Manifest{Kind: api.BackupOfFarm, Created: at})
	check(t, err)
	return a
}

func TestAnyChangeToAManifestBreaksItsSeal(t *testing.T) {
	a := stored(t, Store{Dir: t.TempDir(), Key: key})
	text, err := a.readSmall(manifestFile)
	check(t, err)
	if _, sealed, err := decode(text, []byte("another")); !a.Sealed || sealed || err != nil {
		t.Fatalf("sealed: %v, and under another key %v, %v", a.Sealed, sealed, err)
	}
	if _, sealed, err := decode([]byte("\uFEFF"+strings.ReplaceAll(string(text), "\n", "\r\n")), key); !sealed {
		t.Errorf("as Windows saves it: %v", err)
	}
	rapid.Check(t, func(t *rapid.T) {
		changed := slices.Clone(text)
		changed[rapid.IntRange(0, len(text)-1).Draw(t, "at")] ^= rapid.ByteRange(1, 255).Draw(t, "by")
		if _, sealed, _ := decode(changed, key); sealed && strings.ReplaceAll(string(changed), "\r", "\n") != string(text) {
			t.Fatalf("sealed: %s", changed)
		}
	})
}

func TestBackupsOfOneSecondGetNamesOfTheirOwn(t *testing.T) {
	s := Store{Dir: t.TempDir(), Key: key}
	if a, b := stored(t, s), stored(t, s); a.Name != "farm/20270101-033000" || b.Name != "farm/20270101-033001" {
		t.Errorf("got %s and %s", a.Name, b.Name)
	}
}

func TestAWrongClockDoesNotMakeTheLastBackupAnOldOne(t *testing.T) {
	s := Store{Dir: t.TempDir(), Key: key}
	for _, at := range []time.Time{now, now.AddDate(10, 0, 0), now.Add(time.Hour), time.Unix(0, 0)} {
		last := storedAt(t, s, at)
		all := s.In("farm")
		surplus := Surplus(all, 1, now, func(*Archive) bool { return true })
		if all[0].Name != last.Name || !slices.Equal(surplus, all[1:]) {
			t.Errorf("after %s, %s is kept", last.Name, all[0].Name)
		}
	}
}

func TestAnUploadTakesNoOtherBackupsName(t *testing.T) {
	s := Store{Dir: t.TempDir(), Key: []byte("another")}
	ours := stored(t, s)
	if a, err := s.Unpack(bytes.NewReader(packed(t)), 1<<20); err != nil || a.Name == ours.Name || a.Sealed || len(s.In("farm")) != 2 {
		t.Fatalf("got %+v, %v", a, err)
	}
	if _, err := s.Unpack(bytes.NewReader(packed(t)), 1<<20); api.CodeOf(err) != api.CodeConflict {
		t.Errorf("the same again: %v", err)
	}
}

func TestASweepLeavesTheDraftsOfAnotherFarm(t *testing.T) {
	dir := t.TempDir()
	ours, err := Store{Dir: dir, Key: key}.Begin()
	check(t, err)
	theirs, err := Store{Dir: dir, Key: []byte("another")}.Begin()
	check(t, err)
	if check(t, ours.store.Sweep()); isFolder(ours.dir) || !isFolder(theirs.dir) {
		t.Errorf("ours is there: %v, theirs: %v", isFolder(ours.dir), isFolder(theirs.dir))
	}
}

func TestAReaderWithholdsTheEndOfAChangedFile(t *testing.T) {
	a := stored(t, Store{Dir: t.TempDir(), Key: key})
	check(t, os.WriteFile(filepath.Join(a.dir, FarmFile), []byte("Contents"), 0o600))
	var got []byte
	err := a.Read(t.Context(), FarmFile, func(r io.Reader) error {
		got, _ = io.ReadAll(r)
		return nil
	})
	if len(got) == len("contents") || err == nil || !strings.Contains(err.Error(), "does not match its checksum") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSurplusLeavesEnoughGoodOnesOfEachClass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []*Archive
		good, at := map[*Archive]bool{}, now
		for range rapid.IntRange(0, 16).Draw(t, "count") {
			at = at.Add(-time.Duration(rapid.IntRange(0, 300).Draw(t, "hours")) * time.Hour)
			a := &Archive{Manifest: Manifest{
				Created: at, Operator: rapid.Bool().Draw(t, "operator"),
				Reason: rapid.SampledFrom([]api.BackupReason{api.BackupManual, api.BackupScheduled, api.BeforeRestore}).Draw(t, "reason"),
			}}
			all, good[a] = append(all, a), rapid.IntRange(0, 3).Draw(t, "health") > 0
		}
		keep := rapid.IntRange(0, 4).Draw(t, "keep")
		surplus := Surplus(all, keep, now, func(a *Archive) bool { return good[a] })
		for i, a := range all {
			later, laterOfClass := 0, 0 // that are good, and stay
			for _, b := range all[:i] {
				if good[b] && !slices.Contains(surplus, b) && (a.Operator || !b.Operator) {
					if later++; b.Operator == a.Operator && b.Reason.Safety() == a.Reason.Safety() {
						laterOfClass++
					}
				}
			}
			want := keep > 0 && laterOfClass >= keep
			if a.Reason.Safety() {
				want = want || laterOfClass >= 3 || later > 0 && a.Created.Before(now.AddDate(0, 0, -30))
			}
			if got := slices.Contains(surplus, a); got != want || got && later == 0 {
				t.Fatalf("number %d goes: %v, want %v", i, got, want)
			}
		}
	})
}

func packed(t testing.TB, more ...tar.Header) []byte {
	var out bytes.Buffer
	check(t, stored(t, Store{Dir: t.TempDir(), Key: key}).Pack(t.Context(), &out))
	out.Truncate(out.Len() - 1024) // its end
	w := tar.NewWriter(&out)
	for _, h := range more {
		check(t, w.WriteHeader(&h))
	}
	return out.Bytes()
}

func TestUnpackTakesOneWholeArchiveAndNothingElse(t *testing.T) {
	const folder = "farm/20270101-033000/"
	for want, data := range map[string][]byte{
		"":                     packed(t, tar.Header{Name: "farm/", Typeflag: tar.TypeDir}, tar.Header{Name: "./" + folder + checkFile}),
		"do not match":         bytes.Replace(packed(t), []byte("contents"), []byte("Contents"), 1),
		"manifest.json is mis": packed(t)[:1024],
		"cut off":              packed(t)[:515],
		"holds no file":        nil,
		`"../escaped" has no`:  packed(t, tar.Header{Name: "../escaped"}),
		`data.tar" has no`:     packed(t, tar.Header{Name: folder + "data.tar", Typeflag: tar.TypeSymlink, Linkname: "/etc/passwd"}),
		`tar.gz" has no`:       packed(t, tar.Header{Name: folder + FarmFile}),
		"larger than":          packed(t, tar.Header{Name: folder + "data.tar", Size: 1 << 30}),
	} {
		s := Store{Dir: t.TempDir(), Key: key}
		a, err := s.Unpack(bytes.NewReader(data), 1<<20)
		left, _ := os.ReadDir(s.Dir)
		if want == "" && (err != nil || !a.Sealed) || want != "" && (err == nil || !strings.Contains(err.Error(), want) || len(left) > 0) {
			t.Errorf("got %v, leaving %v; want %q", err, left, want)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(packed(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if a, err := (Store{Dir: t.TempDir(), Key: key}).Unpack(bytes.NewReader(data), 1<<20); err == nil {
			check(t, a.Verify(t.Context()))
		}
	})
}
