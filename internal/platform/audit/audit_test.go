package audit

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

var key = []byte("the farm's key")

// small holds four of add's entries in a file.
var small = Options{MaxBytes: 700, Keep: 2}

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func add(t fataler, l *Log, n int) {
	t.Helper()
	for range n {
		must(t, l.Append(api.AuditEntry{Actor: "owner", Method: "POST", Path: "/api/x"}))
	}
}

func verdict(t fataler, l *Log) api.AuditVerdict {
	t.Helper()
	v, err := l.Verify()
	must(t, err)
	return v
}

func read(t fataler, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func write(t fataler, path string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(path, data, 0o600))
}

func TestListAndVerifyAcrossRotation(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	l := Open(dir, key, small)
	if v := verdict(t, l); v != (api.AuditVerdict{OK: true}) {
		t.Fatalf("a new log: %+v", v)
	}
	add(t, l, 30)
	all, err := l.List(0, false)
	must(t, err)
	if len(all) != 10 || all[0].Seq != 21 || all[9].Seq != 30 || all[9].Actor != "owner" || all[9].Time.IsZero() {
		t.Fatalf("List = %+v", all)
	}
	if v := verdict(t, l); v != (api.AuditVerdict{OK: true, Entries: 10, Head: all[9].Hash}) {
		t.Errorf("verdict = %+v", v)
	}
	if three, err := l.List(3, false); err != nil || len(three) != 3 || three[0].Seq != 28 {
		t.Errorf("List(3) = %+v, %v", three, err)
	}
	if files, _ := filepath.Glob(filepath.Join(dir, "audit.log*")); len(files) != 3 {
		t.Errorf("files = %q", files)
	}
	if v := verdict(t, Open(dir, []byte("another"), small)); v.OK || !strings.Contains(v.Problem, "key") {
		t.Errorf("with another key: %+v", v)
	}
}

func TestAnonymousFloodPushesNothingOut(t *testing.T) {
	l := Open(t.TempDir(), key, small)
	add(t, l, 2)
	for range 100 {
		must(t, l.AppendAnonymous(api.AuditEntry{Method: "POST", Path: "/api/x", Status: 401}))
	}
	flood, err := l.List(0, true)
	must(t, err)
	if v := verdict(t, l); !v.OK || v.Entries != 2 || len(flood) > 12 || flood[len(flood)-1].Seq != 100 {
		t.Errorf("verdict %+v, with %d anonymous entries", v, len(flood))
	}
}

func TestEveryFieldIsBounded(t *testing.T) {
	l := Open(t.TempDir(), key, Options{})
	long := strings.Repeat("<", 1<<16)
	huge := api.AuditEntry{Actor: long, Scope: long, Caller: long, Address: long, Method: long, Path: long, Task: long, Detail: long, Hash: long,
		Status: math.MinInt, Androids: slices.Repeat([]int{math.MinInt}, 5000)}
	must(t, errors.Join(l.Append(huge), l.Append(huge), l.Append(api.AuditEntry{Seq: 9, Path: "/a?token=x", Caller: "a\n\x1b\xff\u202eb"})))
	got, err := l.List(0, false)
	must(t, err)
	if len(got[0].Path) != 200 || !strings.HasPrefix(got[0].Detail, "(and 4000 more Androids)") || got[2].Path != "/a" || got[2].Caller != "a����b" || got[2].Seq != 3 {
		t.Errorf("entries = %.300v", got)
	}
	if v := verdict(t, l); !v.OK || v.Entries != 3 {
		t.Errorf("verdict = %+v", v)
	}
}

func TestTamperingIsFoundAndStaysFound(t *testing.T) {
	const oldest, middle, current, sealFile = "audit.log.000001", "audit.log.000002", "audit.log", "audit.seal"
	type files map[string][]string
	for name, c := range map[string]struct {
		tamper  func(f files)
		file    string
		line    int
		problem string
	}{
		"edit":              {func(f files) { f[middle][1] = strings.Replace(f[middle][1], "owner", "other", 1) }, middle, 2, "entry 6 was edited"},
		"edit the last":     {func(f files) { f[current][2] = strings.Replace(f[current][2], "/x", "/longer", 1) }, current, 3, "entry 11 was edited"},
		"remove":            {func(f files) { f[current] = slices.Delete(f[current], 1, 2) }, current, 2, "entry 10 is missing"},
		"reorder":           {func(f files) { slices.Reverse(f[middle]) }, middle, 1, "moved"},
		"repeat":            {func(f files) { f[current] = append(f[current], f[current][2]) }, current, 4, "inserted"},
		"insert":            {func(f files) { f[oldest] = slices.Insert(f[oldest], 2, "{\"seq\":3,\"ti\n") }, oldest, 3, "no entry"},
		"blank line":        {func(f files) { f[current] = append(f[current], "\n") }, current, 4, "no entry"},
		"giant line":        {func(f files) { f[current] = append(f[current], strings.Repeat("x", 5*maxLine)) }, current, 4, "no entry"},
		"forge, unended":    {func(f files) { f[current] = append(f[current], `{"seq":12,"actor":"x"}`) }, current, 4, "forged"},
		"torn in the past":  {func(f files) { f[middle] = append(f[middle], `{"seq"`) }, middle, 5, "cut short"},
		"cut the head":      {func(f files) { f[oldest] = f[oldest][2:] }, oldest, 1, "entries 1 to 2 are missing"},
		"cut the tail":      {func(f files) { f[current] = f[current][:2] }, current, 3, "end was cut off: entry 11"},
		"cut into the tail": {func(f files) { f[current][2] = f[current][2][:40] }, current, 3, "end was cut off"},
		"empty":             {func(f files) { f[current] = nil }, current, 1, "entries 9 to 11"},
		"move between files": {func(f files) {
			f[oldest], f[middle] = append(f[oldest], f[middle][0]), f[middle][1:]
		}, oldest, 5, "another file"},
		"delete the current": {func(f files) { delete(f, current) }, current, 0, "deleted"},
		"delete the oldest":  {func(f files) { delete(f, oldest) }, oldest, 0, "deleted"},
		"delete the seal":    {func(f files) { delete(f, sealFile); f[current] = f[current][:1] }, sealFile, 0, "seal was deleted"},
		"edit the seal":      {func(f files) { f[sealFile][0] = strings.Replace(f[sealFile][0], `"seq":11`, `"seq":10`, 1) }, sealFile, 0, "seal was changed"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			l := Open(dir, key, small)
			add(t, l, 11)
			if v := verdict(t, l); !v.OK {
				t.Fatalf("before tampering: %+v", v)
			}
			f := files{}
			for _, name := range []string{oldest, middle, current, sealFile} {
				f[name] = slices.Collect(strings.Lines(string(read(t, filepath.Join(dir, name)))))
				must(t, os.Remove(filepath.Join(dir, name)))
			}
			c.tamper(f)
			for name, lines := range f {
				write(t, filepath.Join(dir, name), []byte(strings.Join(lines, "")))
			}
			if v := verdict(t, l); v.OK || v.File != filepath.Join(dir, c.file) || v.Line != c.line || !strings.Contains(v.Problem, c.problem) {
				t.Errorf("verdict = %+v", v)
			}
			// These are enough to rotate every one of those files out.
			for i := range 20 {
				if add(t, l, 1); verdict(t, l).OK {
					t.Fatalf("%d more entries laundered it", i+1)
				}
			}
			if last, err := l.List(1, false); err != nil || len(last) != 1 || last[0].Seq < 20 {
				t.Errorf("the log stopped recording: %+v, %v", last, err)
			}
		})
	}
}

func TestDeletingTheLogsFolderIsFound(t *testing.T) {
	dir := home.Dir(t.TempDir())
	l, err := ForHome(dir, config.Default())
	must(t, err)
	add(t, l, 2)
	must(t, os.RemoveAll(dir.Logs()))
	for range 2 {
		if v := verdict(t, l); v.OK {
			t.Fatalf("verdict = %+v", v)
		}
		add(t, l, 1)
	}
}

func TestAnyChangedByteIsFound(t *testing.T) {
	l := Open(t.TempDir(), key, Options{})
	add(t, l, 3)
	intact := read(t, l.named.path)
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Clone(intact)
		data[rapid.IntRange(0, len(data)-1).Draw(t, "offset")] ^= rapid.ByteMin(1).Draw(t, "bits")
		if write(t, l.named.path, data); verdict(t, l).OK {
			t.Fatalf("passed:\n%s", data)
		}
	})
}

func FuzzAnyLogTakesAnEntry(f *testing.F) {
	f.Add([]byte("{\"seq\":1}\n{\"seq\":9223372036854775807,\"hash\":\""+strings.Repeat("a", 64)+"\"}\n"), []byte(nil))
	f.Add([]byte("\n\n{\"se"), []byte("{}"))
	f.Fuzz(func(t *testing.T, log, sealed []byte) {
		l := Open(t.TempDir(), key, Options{})
		write(t, l.named.path, log)
		write(t, l.named.sealPath, sealed)
		add(t, l, 1)
		if last, err := l.List(1, false); err != nil || len(last) != 1 || last[0].Path != "/api/x" || verdict(t, l).OK {
			t.Fatal(last, err)
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	l := Open(b.TempDir(), key, Options{})
	for b.Loop() {
		add(b, l, 1)
	}
}

func ExampleLog_Verify() {
	dir, _ := os.MkdirTemp("", "audit")
	defer os.RemoveAll(dir)
	l := Open(dir, []byte("key"), Options{})
	_ = l.Append(api.AuditEntry{Actor: "local:ada", Method: "CLI", Path: "token --rotate"})
	_ = os.Truncate(filepath.Join(dir, "audit.log"), 0)
	v, _ := l.Verify()
	fmt.Println(v.OK, v.Problem)
	// Output: false the log's end was cut off: entry 1 is missing
}
