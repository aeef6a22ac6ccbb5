package scrcpyd_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	jar     = "/data/local/tmp/server.jar"
	command = "CLASSPATH=" + jar + " app_process / com.genymobile.scrcpy.Server "

	sessionFlag, configFlag, keyFlag = 1 << 63, 1 << 62, 1 << 61
)

// phone is a small Android that holds the jar, and a client that knows only bytes.
type phone struct {
	testing.TB
	*simdroid.Android
	ctx  context.Context // ends if the test hangs
	conn adb.Conn

	video, audio, control adb.Stream
	ended                 chan string // the last server's output and exit code
}

func boot(t testing.TB, options ...func(*simdroid.Config)) *phone {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	p := &phone{TB: t, ctx: ctx}
	p.Android, p.conn = simtest.Boot(t, slices.Insert(options, 0, func(c *simdroid.Config) { c.Width, c.Height, c.DPI = 360, 640, 160 })...)
	context.AfterFunc(ctx, func() { p.conn.Close() })
	p.push(simdroid.ScrcpyServer())
	return p
}

func (p *phone) push(file []byte) {
	p.Helper()
	_, err := adb.Shell(p.ctx, p.conn, adb.Command{Line: "cat >" + jar, Stdin: bytes.NewReader(file)})
	p.check(err)
}

func (p *phone) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// sh returns a command's output, and its exit code in brackets unless that is 0.
func (p *phone) sh(line string) string {
	var out strings.Builder
	if code, err := adb.Shell(p.ctx, p.conn, adb.Command{Line: line, Stdout: &out, Stderr: &out}); code != 0 || err != nil {
		fmt.Fprintf(&out, "[%d]", code)
	}
	return out.String()
}

// await repeats a command until it prints want.
func (p *phone) await(line, want string) {
	p.Helper()
	for last := ""; ; {
		got := p.sh(line)
		if strings.Contains(got, want) {
			return
		}
		if !shell.Sleep(p.ctx, 5*time.Millisecond) {
			p.Fatalf("%s never printed %q: %s", line, want, last)
		}
		last = got
	}
}

func (p *phone) wantIn(got string, wants ...string) {
	p.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			p.Errorf("want %q in %q", want, got)
		}
	}
}

func (p *phone) launch(options string) {
	ended := make(chan string, 1)
	p.ended = ended
	go func() { ended <- p.sh(command + "4.1 scid=2a tunnel_forward=true cleanup=false " + options) }()
}

func (p *phone) dial() adb.Stream {
	p.Helper()
	for {
		socket, err := p.conn.Open(p.ctx, "localabstract:scrcpy_0000002a")
		if err == nil {
			return socket
		}
		if !shell.Sleep(p.ctx, time.Millisecond) || len(p.ended) > 0 {
			p.Fatalf("%v: %s", err, <-p.ended)
		}
	}
}

// start starts a server with the sockets that parts names, and reads its greeting.
func (p *phone) start(parts, options string) {
	p.Helper()
	var sockets []*adb.Stream
	for i, name := range []string{"video", "audio", "control"} {
		if strings.Contains(parts, name) {
			sockets = append(sockets, []*adb.Stream{&p.video, &p.audio, &p.control}[i])
		} else {
			options += " " + name + "=false"
		}
	}
	p.launch(options)
	for i, socket := range sockets {
		if *socket = p.dial(); i == 0 {
			p.expect(*socket, "\x00")
		}
	}
	p.expect(*sockets[0], "Simulated Android"+strings.Repeat("\x00", 47))
}

func (p *phone) read(r io.Reader, n int) []byte {
	p.Helper()
	b := make([]byte, n)
	_, err := io.ReadFull(r, b)
	p.check(err)
	return b
}

func (p *phone) expect(r io.Reader, want string) {
	p.Helper()
	if got := p.read(r, len(want)); string(got) != want {
		p.Fatalf("got %q, want %q", got, want)
	}
}

type packet struct {
	head uint64      // the flags and the time
	size image.Point // of a session
	data []byte
}

func (p *phone) packet(r io.Reader) packet {
	p.Helper()
	header := p.read(r, 12)
	head, last := binary.BigEndian.Uint64(header), int(binary.BigEndian.Uint32(header[8:]))
	if head&sessionFlag != 0 {
		return packet{head: head, size: image.Pt(int(uint32(head)), last)}
	}
	return packet{head: head, data: p.read(r, last)}
}

// send writes a control message. A string in it goes after its length.
func (p *phone) send(kind byte, fields ...any) {
	p.Helper()
	b := []byte{kind}
	for _, field := range fields {
		if text, ok := field.(string); ok {
			b = append(binary.BigEndian.AppendUint32(b, uint32(len(text))), text...)
			continue
		}
		var err error
		b, err = binary.Append(b, binary.BigEndian, field)
		p.check(err)
	}
	_, err := p.control.Write(b)
	p.check(err)
}

const down, up, move, cancel byte = 0, 1, 2, 3

func (p *phone) touch(action byte, pointer int64, at, size image.Point) {
	p.Helper()
	p.send(2, action, pointer, int32(at.X), int32(at.Y), uint16(size.X), uint16(size.Y), uint16(0xffff), int32(0), int32(0))
}

func (p *phone) tap(at, size image.Point) {
	p.Helper()
	p.touch(down, -2, at, size)
	p.touch(up, -2, at, size)
}

func (p *phone) key(code, meta int32) {
	p.Helper()
	p.send(0, down, code, int32(0), meta)
	p.send(0, up, code, int32(0), meta)
}

// settle returns when the server has obeyed all that was sent. It empties the clipboard.
func (p *phone) settle() {
	p.Helper()
	p.send(9, int64(7), false, "")
	p.expect(p.control, "\x01\x00\x00\x00\x00\x00\x00\x00\x07")
}

const dump = "uiautomator dump /dev/stdout"

// find returns the middle of the element whose attributes hold text.
func (p *phone) find(text string) image.Point {
	p.Helper()
	screen := p.sh(dump)
	_, rest, _ := strings.Cut(screen, text)
	_, rest, _ = strings.Cut(rest, "bounds=")
	var r image.Rectangle
	if _, err := fmt.Sscanf(rest, `"[%d,%d][%d,%d]`, &r.Min.X, &r.Min.Y, &r.Max.X, &r.Max.Y); err != nil {
		p.Fatalf("%s is not on the screen: %s", text, screen)
	}
	return r.Min.Add(r.Max).Div(2)
}
