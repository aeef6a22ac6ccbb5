package uia2

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/lab"
)

// The line that runs the server, under the real adbd and Android's shell. Its
// `am` waits for a force-stop, and like Android's instrumentation no signal ends it.
func TestTheServerEndsWithItsStream(t *testing.T) {
	const dir = "/data/local/tmp/"
	adbd := lab.ADBD(t, lab.Mksh, lab.Stub("setprop", `echo "log=$2" >>`+dir+"calls"), lab.Stub("getprop", "cat "+dir+"sdk"), lab.Stub("am", `cd `+dir+`; echo $1 $3 >>calls
		case $1 in instrument) trap '' HUP; until rm end 2>/dev/null; do sleep 0.02; done; echo crashed;; *) : >end;; esac`))
	await := func(want string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			calls, _ := os.ReadFile(adbd.Path(dir + "calls"))
			if got := strings.Join(strings.Fields(string(calls)), " "); got == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("the calls were %q, want %q", got, want)
			}
		}
	}
	for _, c := range []struct {
		sdk, flag string
		end       func(*Server, adb.Conn)
		calls     string
	}{
		{"33", "--no-hidden-api-checks", func(s *Server, _ adb.Conn) { s.Stop(t.Context()) }, "force-stop log="},
		{"28", "--no-hidden-api-checks", func(_ *Server, conn adb.Conn) { conn.Close() }, "force-stop log="},
		// Someone else ended it, and may have started their own since.
		{"27", "-e", func(s *Server, _ adb.Conn) { _ = os.WriteFile(adbd.Path(dir+"end"), nil, 0o600); <-s.done }, "log="},
	} {
		conn, err := adb.Dial(t.Context(), adbd.Address, adb.Options{})
		if err != nil {
			t.Fatal(err)
		}
		_ = os.Remove(adbd.Path(dir + "calls"))
		if err := os.WriteFile(adbd.Path(dir+"sdk"), []byte(c.sdk), 0o644); err != nil {
			t.Fatal(err)
		}
		s := Launch(conn)
		await("log=S instrument " + c.flag)
		c.end(s, conn)
		s.Stop(t.Context())
		await("log=S instrument " + c.flag + " " + c.calls)
		conn.Close()
	}
}
