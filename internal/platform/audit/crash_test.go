package audit

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

var busy = Options{MaxBytes: 2000, Keep: 1000}

// TestMain doubles as a writer for a test to kill.
func TestMain(m *testing.M) {
	if dir := os.Getenv("AUDIT_TEST_WRITER"); dir != "" {
		l := Open(dir, key, busy)
		for range 2000 {
			fmt.Println(l.Append(api.AuditEntry{Method: "CLI"}))
		}
		return
	}
	m.Run()
}

func TestKilledWritersLeaveASoundLog(t *testing.T) {
	dir := t.TempDir()
	l := Open(dir, key, busy)
	acknowledged := 0
	for round := range 8 {
		var writers []*exec.Cmd
		var outputs []*bufio.Scanner
		for range 3 {
			cmd := exec.CommandContext(t.Context(), os.Args[0])
			cmd.Env = append(os.Environ(), "AUDIT_TEST_WRITER="+dir)
			out, err := cmd.StdoutPipe()
			must(t, err)
			must(t, cmd.Start())
			writers, outputs = append(writers, cmd), append(outputs, bufio.NewScanner(out))
		}
		for i, cmd := range writers {
			for n := 0; outputs[i].Scan(); n++ {
				if acknowledged++; outputs[i].Text() != "<nil>" {
					t.Errorf("a writer said %s", outputs[i].Text())
				}
				if n == round {
					_ = cmd.Process.Kill() // unless it has finished
				}
			}
			_ = cmd.Wait()
			if v := verdict(t, l); !v.OK || v.Entries < acknowledged {
				t.Fatalf("after %d entries: %+v", acknowledged, v)
			}
		}
	}
}

// Each step leaves the files as a writer does that dies at one point of its work.
func TestDeathBetweenAnyTwoWritesIsNotTampering(t *testing.T) {
	newDir := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		l := Open(newDir(), key, Options{MaxBytes: 1 << 20, Keep: 2})
		c, want := l.named, int64(1)
		add(t, l, 1)
		// start does what a writer does before it changes the log.
		start := func(t *rapid.T) (seal, *part) {
			s, p, err := c.catchUp()
			must(t, err)
			return s, p
		}
		t.Repeat(map[string]func(*rapid.T){
			"live": func(t *rapid.T) {
				add(t, l, 1)
				want++
			},
			"die in a line, or before the seal": func(t *rapid.T) {
				s, p := start(t)
				add(t, l, 1)
				must(t, c.updateSeal(s))
				full := int64(len(read(t, c.path)))
				size := rapid.OneOf(rapid.Int64Range(p.size, full), rapid.Int64Range(full-2, full)).Draw(t, "size")
				must(t, os.Truncate(c.path, size))
				if size >= full-1 {
					want++
				}
			},
			"die after the rename": func(t *rapid.T) {
				if s, p := start(t); p.size > 0 {
					must(t, os.Rename(c.path, c.numbered(s.Current)))
				}
			},
			"die before deleting the oldest": func(t *rapid.T) {
				if s, p := start(t); p.size > 0 && s.Oldest < s.Current {
					oldest := read(t, c.numbered(s.Oldest))
					_, err := c.rotate(s)
					must(t, err)
					write(t, c.numbered(s.Oldest), oldest)
				}
			},
			"": func(t *rapid.T) {
				v := verdict(t, l)
				entries, err := l.List(0, false)
				must(t, err)
				if !v.OK || v.Entries != len(entries) || !slices.ContainsFunc(entries, func(e api.AuditEntry) bool { return e.Seq == want && e.Hash == v.Head }) {
					t.Fatalf("want the last entry to be %d: %+v\n%+v", want, v, entries)
				}
			},
		})
	})
}
