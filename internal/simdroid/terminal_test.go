package simdroid_test

import (
	"io"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

func TestTerminal(t *testing.T) {
	_, conn := simtest.Boot(t)
	stream, err := conn.Open(t.Context(), "shell,v2,TERM=xterm,pty:")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	const prompt, rub = "simdroid:/ $ ", "\b \b"
	packets := adb.NewShellReader(stream)
	next := func() (adb.ShellID, string) {
		id, err := packets.Next()
		if err != nil {
			t.Fatal(err)
		}
		data, _ := io.ReadAll(packets)
		return id, string(data)
	}
	for _, turn := range []struct{ size, keys, want string }{
		{"", "", prompt},
		{"", "stty size; echo $COLUMNS\r", "\r\n0 0\r\n80\r\n" + prompt},
		{"30x100,0x0\x00", "stty size; echo $COLUMNS\r", "\r\n30 100\r\n100\r\n" + prompt},
		{"nonsense", "\x1b[A\r", "stty size; echo $COLUMNS\r\n30 100\r\n100\r\n" + prompt},
		{"", "é\x7fno\x15echo a bc \x17d\r", "é" + rub + "no" + rub + rub + "echo a bc " + rub + rub + rub + "d\r\na d\r\n" + prompt},
		{"", "\x1b[A\x1b[A\x1bOB\x1b[D\x1b[1;5C\x1b[3~e\r", "echo a de\r\na de\r\n" + prompt},
		{"", "logcat -s A -v raw & log -t A $((6*7)); wait\r", "42\r\n"},
		{"", "\x03", "^C\r\n130|" + prompt},
		{"", strings.Repeat("\x03", 500), prompt},
	} {
		if turn.size != "" {
			_ = adb.WriteShellPacket(stream, adb.ShellResize, []byte(turn.size)) // reading fails too
		}
		_ = adb.WriteShellPacket(stream, adb.ShellStdin, []byte(turn.keys))
		for seen := ""; !strings.Contains(seen, turn.want); {
			id, data := next()
			if seen += data; id != adb.ShellStdout {
				t.Fatalf("after %q: got %q and packet %d; want %q", turn.keys, seen, id, turn.want)
			}
		}
	}
	_ = adb.WriteShellPacket(stream, adb.ShellStdin, []byte("\rsh -c 'exit 9'\r\x04"))
	for id, data := next(); id != adb.ShellExit || data != "\x09"; id, data = next() {
		if id == adb.ShellExit {
			t.Fatalf("the shell exits with %q, want 9", data)
		}
	}
}
