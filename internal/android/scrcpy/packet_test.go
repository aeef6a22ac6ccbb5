package scrcpy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os/exec"
	"reflect"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/lab"
)

// aVideo is laid out as Streamer.java writes one: the codec, a session, the parameter sets and two pictures.
const aVideo = "68323634" + "80000000 00000168 000002d0" + "4000000000000000 00000008 00000001 6742c01f" +
	"20000000000f4240 00000005 0000000165" + "0000000000100590 00000005 0000000141"

func readAll(r io.Reader, codec uint32) (packets []Packet, err error) {
	for reader := newReader(r, codec, asIs); ; {
		p, err := reader.Next()
		if err != nil {
			return packets, err
		}
		packets = append(packets, p)
	}
}

func TestReadsUpstreamsPackets(t *testing.T) {
	got, err := readAll(bytes.NewReader(unhex(aVideo+"80000001 000002d0 00000168")), codecH264)
	want := []Packet{
		{Width: 360, Height: 720},
		{Config: true, Data: unhex("000000016742c01f")},
		{Key: true, PTS: time.Second, Data: unhex("0000000165")},
		{PTS: 1050 * time.Millisecond, Data: unhex("0000000141")},
		{Width: 720, Height: 360},
	}
	if !errors.Is(err, io.EOF) || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRefusesWhatNoServerSends(t *testing.T) {
	for name, c := range map[string]struct {
		codec  uint32
		stream string
		want   error
	}{
		"disabled":         {codecRaw, "00000000", ErrDisabled},
		"misconfigured":    {codecRaw, "00000001", ErrDisabled},
		"another codec":    {codecH264, "68323635", ErrProtocol},
		"no width":         {codecH264, "68323634 80000000 00000000 000002d0", ErrProtocol},
		"a huge screen":    {codecH264, "68323634 80000000 00004001 000002d0", ErrProtocol},
		"a sound's size":   {codecRaw, "00726177 80000000 00000168 000002d0", ErrProtocol},
		"a huge packet":    {codecH264, "68323634 0000000000000000 01000001", ErrProtocol},
		"a huge config":    {codecH264, "68323634 4000000000000000 00010001", ErrProtocol},
		"a packet cut off": {codecH264, "68323634 0000000000000000 00000002 00", io.ErrUnexpectedEOF},
	} {
		if got, err := readAll(bytes.NewReader(unhex(c.stream)), c.codec); !errors.Is(err, c.want) || got != nil {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestPacketsSurviveAnySplitAndAnyCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stream, ends := []byte("h264"), []int{}
		want := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Packet {
			if rapid.Bool().Draw(t, "session") {
				return Packet{Width: rapid.IntRange(1, maxSide).Draw(t, "width"), Height: rapid.IntRange(1, maxSide).Draw(t, "height")}
			}
			return Packet{
				Config: rapid.Bool().Draw(t, "config"), Key: rapid.Bool().Draw(t, "key"),
				PTS: time.Duration(rapid.Int64Range(0, maxPTS).Draw(t, "pts")) * time.Microsecond, Data: append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "data")...),
			}
		})).Draw(t, "packets")
		for _, p := range want {
			head, size := uint64(p.PTS.Microseconds())|uint64(flag(p.Config))<<62|uint64(flag(p.Key))<<61, len(p.Data)
			if p.Width > 0 {
				head, size = 1<<63|uint64(p.Width), p.Height
			}
			stream = append(append32(binary.BigEndian.AppendUint64(stream, head), size), p.Data...)
			ends = append(ends, len(stream))
		}
		cut := rapid.IntRange(0, len(stream)).Draw(t, "cut")
		whole, _ := slices.BinarySearch(ends, cut+1)
		got, _ := readAll(iotest.OneByteReader(bytes.NewReader(stream[:cut])), codecH264)
		if len(got) != whole || whole > 0 && !reflect.DeepEqual(got, want[:whole]) {
			t.Fatalf("got %+v", got)
		}
	})
}

func FuzzPackets(f *testing.F) {
	f.Add(unhex(aVideo))
	f.Fuzz(func(t *testing.T, data []byte) {
		packets, _ := readAll(bytes.NewReader(data), codecH264)
		read := 4
		for _, p := range packets {
			if read += 12 + len(p.Data); read > len(data) || p.PTS < 0 || max(p.Width, p.Height) > maxSide {
				t.Fatalf("%+v", p)
			}
		}
	})
}

func TestCodecNamesWhatFFmpegEncodes(t *testing.T) {
	ffmpeg := lab.Program(t, "ffmpeg")
	for want, settings := range map[string][]string{"avc1.42c01f": {"baseline", "3.1"}, "avc1.640028": {"high", "4.0"}} {
		video, err := exec.CommandContext(t.Context(), ffmpeg, "-v", "error", "-f", "lavfi", "-i", "color=s=64x64", "-frames:v", "1",
			"-c:v", "libx264", "-profile:v", settings[0], "-level", settings[1], "-f", "h264", "-").Output()
		if got, _ := Codec(video); err != nil || got != want {
			t.Errorf("got %q (%v), want %s", got, err, want)
		}
	}
}

func TestCodecLooksNoFurtherThanThePicture(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := func(kind byte) []byte {
			start := rapid.SampledFrom([][]byte{{0, 0, 1}, {0, 0, 0, 1}}).Draw(t, "start")
			return slices.Concat(start, []byte{kind}, rapid.SliceOfN(rapid.ByteMin(2), 3, 20).Draw(t, "body"))
		}
		var data []byte
		want := true
		for _, kind := range rapid.SliceOf(rapid.SampledFrom([]byte{0x09, 0x06, 0x68, 0x65, 0x41})).Draw(t, "before") {
			data, want = append(data, unit(kind)...), want && kind != 0x65 && kind != 0x41
		}
		if name, ok := Codec(append(data, unhex("000001 674d401e")...)); ok != want || ok && name != "avc1.4d401e" {
			t.Fatalf("got %q, %v", name, ok)
		}
	})
}

func FuzzCodec(f *testing.F) {
	f.Add(unhex("000000016742c01f"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if name, ok := Codec(data); ok != (len(name) == len("avc1.42c01f")) || ok && !bytes.Contains(data, unhex(name[5:])) {
			t.Fatalf("got %q, %v", name, ok)
		}
	})
}
