package daemontest

import (
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// History returns an Android's log, as one text.
func (f *Farm) History(id int) string {
	f.t.Helper()
	return fmt.Sprint(Must(f.Logs(f.t.Context(), id, 200))(f.t))
}

// Recovers does something to an Android, and waits until it has booted again.
func (f *Farm) Recovers(id int, harm func()) {
	f.t.Helper()
	before := strings.Count(f.History(id), " booted}")
	harm()
	Eventually(f.t, "it has booted again", func() bool {
		return strings.Count(f.History(id), " booted}") > before && f.Android(id).State == api.StateBooted
	})
}

const keepsake = "/data/local/tmp/keepsake"

// Keep puts a word in an Android's data.
func (f *Farm) Keep(id int, word string) {
	f.t.Helper()
	f.Sh(id, "echo -n "+word+" >"+keepsake)
}

// Keeps checks the word in an Android's data, which is "" if it has none.
func (f *Farm) Keeps(id int, want string) {
	f.t.Helper()
	if got := f.Sh(id, "cat "+keepsake+"; true"); got != want {
		f.t.Errorf("Android %d has %q in its data, want %q", id, got, want)
	}
}

// Exit returns the address that an Android's calls come from, or "" if they fail. It takes a WAN of the lab's.
func (f *Farm) Exit(id int) string {
	f.t.Helper()
	answer := f.Sh(id, `printf 'GET / HTTP/1.0\r\nHost: address.test\r\n\r\n' | nc -w 3 -q 3 address.test 80; true`)
	_, body, _ := strings.Cut(answer, "\r\n\r\n")
	return strings.TrimSpace(body)
}
