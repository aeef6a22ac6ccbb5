package adbport_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/lab"
)

// scrcpy makes its connections one after another without waiting, and takes the
// first for video, the second for sound and the third for control.
func TestSocketsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	lab.Program(t, "ffmpeg")
	f, adb := dt.Start(t), lab.ADBServer(t)
	f.Boot(1)
	f.Trust(adb, api.TrustRequest{Name: "viewer"})
	adb.Connect(t, f.Android(1).Serial)
	adb.Run(t, "push", lab.WriteFile(t, t.TempDir(), "server.jar", string(simdroid.ScrcpyServer())), "/data/local/tmp/")
	listener := dt.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	defer listener.Close()
	deadline := time.Now().Add(time.Minute)
	lab.Check(t, listener.SetDeadline(deadline))
	adb.Run(t, "reverse", "localabstract:scrcpy_00000001", fmt.Sprint("tcp:", listener.Addr().(*net.TCPAddr).Port))
	forwarded := "127.0.0.1:" + strings.TrimSpace(adb.Run(t, "forward", "tcp:0", "localabstract:scrcpy_00000002"))

	const server = "CLASSPATH=/data/local/tmp/server.jar app_process / com.genymobile.scrcpy.Server 4.1 cleanup=false audio_codec=raw "
	for range 8 {
		reverse := adb.Command("shell", server+"scid=1 video=false")
		lab.Check(t, reverse.Start())
		sound, control := dt.Must(listener.Accept())(t), dt.Must(listener.Accept())(t)
		wantRoles(t, sound, control, deadline)
		lab.Check(t, reverse.Wait())

		// Only the first connection is waited for, so that one must be the video's.
		forward := adb.Command("shell", server+"scid=2 tunnel_forward=true max_size=16 send_device_meta=false")
		lab.Check(t, forward.Start())
		dial := func() net.Conn { return dt.Must(net.Dial("tcp", forwarded))(t) }
		var video net.Conn
		dt.Eventually(t, "the server listens", func() bool {
			video = dial()
			if _, err := video.Read(make([]byte, 1)); err != nil {
				video.Close()
				return false
			}
			return true
		})
		sound, control = dial(), dial()
		wantRoles(t, sound, control, deadline)
		video.Close()
		lab.Check(t, forward.Wait())
	}
}

// wantRoles checks that the one socket has sound, and the other acknowledges a clipboard.
func wantRoles(t *testing.T, sound, control net.Conn, deadline time.Time) {
	t.Helper()
	defer sound.Close()
	defer control.Close()
	lab.Check(t, control.SetDeadline(deadline))
	lab.Check(t, sound.SetDeadline(deadline))
	const sequence = "\x00\x00\x00\x00\x00\x00\x00\x07"
	dt.Must(io.WriteString(control, "\x09"+sequence+"\x00\x00\x00\x00\x00"))(t)
	if got := dt.Must(io.ReadAll(io.LimitReader(control, 9)))(t); string(got) != "\x01"+sequence {
		t.Fatalf("the last socket is not the one for control: it says %q", got)
	}
	if got := dt.Must(io.ReadAll(io.LimitReader(sound, 68)))(t); !strings.Contains(string(got), "\x00raw") {
		t.Fatalf("the socket before it has no sound: %q", got)
	}
}
