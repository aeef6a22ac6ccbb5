package scrcpy

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"image"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

func asIs(err error) error { return err }

// The values and the bytes are those that scrcpy 4.1 holds its own two sides to,
// in test_control_msg_serialize.c and ControlMessageReaderTest.java.
func TestMessagesHaveUpstreamsBytes(t *testing.T) {
	screen := image.Pt(1080, 1920)
	hello, as := hex.EncodeToString([]byte("hello, world!")), func(n int) string { return strings.Repeat("61", n) }
	for name, c := range map[string]struct {
		message Message
		want    string
	}{
		"key":       {Key{Action: Up, Code: 66, Repeat: 5, Meta: 0x41}, "00 01 00000042 00000005 00000041"},
		"text":      {Text("hello, world!"), "01 0000000d" + hello},
		"UTF-8":     {Text("testé"), "01 00000006 74657374c3a9"},
		"long text": {Text(strings.Repeat("a", 300)), "01 0000012c" + as(300)},
		"touch": {
			Touch{Action: Down, Pointer: 0x1234567887654321, Position: Position{image.Pt(100, 200), screen}, Pressure: 1, ActionButton: 1, Buttons: 1},
			"02 00 1234567887654321 00000064 000000c8 0438 0780 ffff 00000001 00000001",
		},
		"touch of a negative pointer": {
			Touch{Action: Down, Pointer: math.MaxUint64 - 41, Position: Position{image.Pt(100, 200), screen}, Pressure: 1, ActionButton: 1, Buttons: 1},
			"02 00 ffffffffffffffd6 00000064 000000c8 0438 0780 ffff 00000001 00000001",
		},
		"scroll":          {Scroll{Position{image.Pt(260, 1026), screen}, 16, -16, 1}, "03 00000104 00000402 0438 0780 7fff 8000 00000001"},
		"scroll one way":  {Scroll{Position{image.Pt(260, 1026), screen}, 0, -16, 1}, "03 00000104 00000402 0438 0780 0000 8000 00000001"},
		"get clipboard":   {GetClipboard{Copy: true}, "08 01"},
		"set clipboard":   {SetClipboard{0x0102030405060708, true, "hello, world!"}, "09 0102030405060708 01 0000000d" + hello},
		"whole clipboard": {SetClipboard{0x0102030405060708, true, strings.Repeat("a", 1<<18-14)}, "09 0102030405060708 01 0003fff2" + as(1<<18-14)},
		"rotate":          {Rotate{}, "0b"},
		"reset video":     {ResetVideo{}, "11"},
	} {
		var socket bytes.Buffer
		if err := newControl(&socket, asIs).Send(c.message); err != nil || !bytes.Equal(socket.Bytes(), unhex(c.want)) {
			t.Errorf("%s: got %.40x (%v), want %.40x", name, socket.Bytes(), err, unhex(c.want))
		}
	}
}

// These are from test_device_msg_deserialize.c and DeviceMessageWriterTest.java.
func TestRepliesFromUpstreamsBytes(t *testing.T) {
	big := strings.Repeat("a", 1<<18-5)
	stream := unhex("00 00000003 414243" + "02 002a 0005 0102030405" + "01 0102030405060708" + "00 00000008 61c3a9c3bb6fc3a7" + "00 0003fffb" + hex.EncodeToString([]byte(big)))
	control := newControl(readOnly{iotest.HalfReader(bytes.NewReader(stream))}, asIs)
	for i, want := range []Reply{{Clipboard: "ABC"}, {Ack: 0x0102030405060708}, {Clipboard: "aéûoç"}, {Clipboard: big}} {
		if got, err := control.Receive(); err != nil || got != want {
			t.Fatalf("reply %d: got %d %.20q, %v", i, got.Ack, got.Clipboard, err)
		}
	}
	if _, err := control.Receive(); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
	for _, bad := range []string{"03", "00 0003fffc", "00 ffffffff"} {
		if _, err := newControl(bytes.NewBuffer(unhex(bad)), asIs).Receive(); !errors.Is(err, ErrProtocol) {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

type readOnly struct{ io.Reader }

func (readOnly) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestALongTextIsCutBetweenCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(0, 400, -1).Draw(t, "text")
		b := Text(text).appendTo(nil)
		sent := string(b[5:])
		if int(binary.BigEndian.Uint32(b[1:])) != len(sent) || !utf8.ValidString(sent) || !strings.HasPrefix(text, sent) ||
			len(sent) > MaxText || len(sent) < min(len(text), MaxText-utf8.UTFMax+1) {
			t.Fatalf("sent %q", sent)
		}
	})
}

func TestAWheelSurvivesFixedPoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		notches := rapid.Float64().Draw(t, "notches")
		// As the server reads it.
		got := float64(int16(binary.BigEndian.Uint16(Scroll{Up: notches}.appendTo(nil)[15:]))) / (1 << 15) * 16
		if math.Abs(got-min(max(notches, -16), 16)) > 0.001 {
			t.Fatalf("got %v", got)
		}
	})
}

func FuzzReplies(f *testing.F) {
	f.Add(unhex("00 00000003 41ff43 01 0000000000000001 02 002a 0001 01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		control := newControl(bytes.NewBuffer(data), asIs)
		for n := 0; ; n++ {
			reply, err := control.Receive()
			if err != nil {
				return
			}
			if !utf8.ValidString(reply.Clipboard) || n*5 >= len(data) {
				t.Fatalf("reply %d of %d bytes: %+v", n, len(data), reply)
			}
		}
	})
}
