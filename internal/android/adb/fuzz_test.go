package adb

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"
)

// canned is a device, or a stream, that has one answer to everything.
type canned struct {
	io.Reader
	io.Writer
	features Features
}

func answering(data []byte, features ...string) canned {
	return canned{bytes.NewReader(data), io.Discard, features}
}

func (c canned) Features() Features                           { return c.features }
func (c canned) Open(context.Context, string) (Stream, error) { return c, nil }
func (c canned) Close() error                                 { return nil }

// wantKind fails on an error that a caller could not classify, or show.
func wantKind(t *testing.T, err error) {
	t.Helper()
	known := errors.Is(err, ErrProtocol) || errors.Is(err, ErrClosed) || errors.As(err, new(*SyncError))
	if err != nil && (!known || strings.ContainsFunc(err.Error(), unicode.IsControl)) {
		t.Errorf("got the error %q", err)
	}
}

func wire(command, arg0, arg1 uint32, data string) []byte {
	return append(dialect{}.appendHeader(nil, message{command, arg0, arg1, &buffer{data: []byte(data)}}), data...)
}

func FuzzMessages(f *testing.F) {
	f.Add(slices.Concat(wire(cmdOpen, 1, 0, "echo:"), wire(cmdWrite, 1, 1, "x"), wire(cmdOkay, 1, 1, ""), wire(cmdClose, 0, 1, "")))
	f.Fuzz(func(t *testing.T, data []byte) {
		near, p := pipe(t)
		p.drain()
		go func() {
			_, _ = p.Write(data)
			p.Close()
		}()
		host := &Host{mux: newMux(near, dialect{maxPayload: minPayload})}
		wantKind(t, host.Serve(t.Context(), serving(func(_ context.Context, s Stream) { echo(s) })))
		if m := host.mux; len(m.streams) != 0 || m.buffered != 0 || m.accepted != 0 {
			t.Errorf("left over: %d streams, %d bytes, %d handlers", len(m.streams), m.buffered, m.accepted)
		}
	})
}

func FuzzBanner(f *testing.F) {
	f.Add("device::ro.product.model=x;features=cmd,delayed_ack,cmd\x00")
	f.Fuzz(func(t *testing.T, text string) {
		if _, features := parseBanner([]byte(text)); len(features) > len(serviceFeatures) || features.Has("delayed_ack") {
			t.Errorf("features = %v", features)
		}
		encoded := Banner{text, text, text, Features{text + "?", "cmd"}}.encode()
		if state, features := parseBanner(encoded); state != "device" || !slices.Equal(features, Features{"cmd"}) || len(encoded) > minPayload {
			t.Errorf("the banner is %q", encoded)
		}
	})
}

func FuzzDeviceList(f *testing.F) {
	f.Add("a b  device usb:1 product:p model:m device:d transport_id:1\nc no permissions (x)\n")
	f.Fuzz(func(t *testing.T, list string) {
		for _, d := range parseDevices(list) {
			if d.Serial == "" || (d.Err() == nil) != (d.State == "device") {
				t.Errorf("%+v", d)
			}
		}
	})
}

func FuzzPublicKey(f *testing.F) {
	f.Add([]byte(testKeys()[0].Public().String()))
	f.Fuzz(func(t *testing.T, file []byte) {
		key, err := ParsePublicKey(file)
		if err != nil {
			return
		}
		if again, err := ParsePublicKey([]byte(key.String())); !key.Equal(again) {
			t.Errorf("%q does not read back: %v", key, err)
		}
	})
}

func FuzzShellOutput(f *testing.F) {
	f.Add([]byte("\x01\x02\x00\x00\x00hi\x02\x00\x00\x00\x00\x03\x01\x00\x00\x00\x07"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, feature := range []string{"shell_v2", "none"} {
			var output bytes.Buffer
			_, err := Shell(t.Context(), answering(data, feature), Command{Stdout: &output, Stderr: &output})
			if wantKind(t, err); output.Len() > len(data) {
				t.Errorf("%d bytes came out of %d", output.Len(), len(data))
			}
		}
	})
}

func FuzzSyncAnswers(f *testing.F) {
	f.Add(appendStat(nil, "STA2", true, FileInfo{Size: 1}, nil))
	f.Add(append(appendStat(nil, "DENT", false, FileInfo{}, nil), "\x04\x00\x00\x00../xDONE\x00\x00\x00\x00"...))
	f.Add(append(textRecord("DATA", "x"), textRecord("FAIL", "\x1b[2J")...))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, features := range []Features{nil, {"stat_v2", "ls_v2"}} {
			_, statErr := Stat(t.Context(), answering(data, features...), "/x")
			files, listErr := List(t.Context(), answering(data, features...), "/x")
			_, pullErr := Pull(t.Context(), answering(data), "/x", io.Discard)
			_, pushErr := Push(t.Context(), answering(data), strings.NewReader("x"), "/x", 0, time.Time{})
			for _, err := range []error{statErr, listErr, pullErr, pushErr} {
				wantKind(t, err)
			}
			if slices.ContainsFunc(files, func(f FileInfo) bool { return strings.Contains(f.Name, "/") || f.Name == ".." }) {
				t.Errorf("List = %v", files)
			}
		}
	})
}

// oneFile is a SyncFS in which every path is the same file, unless it has a failure.
type oneFile struct {
	bytes.Buffer
	failure error
}

func (o *oneFile) Stat(string) (FileInfo, error)                      { return FileInfo{}, o.failure }
func (o *oneFile) Lstat(string) (FileInfo, error)                     { return FileInfo{}, o.failure }
func (o *oneFile) ReadDir(string) ([]FileInfo, error)                 { return nil, o.failure }
func (o *oneFile) Open(string) (io.ReadCloser, error)                 { return o, o.failure }
func (o *oneFile) Create(string, fs.FileMode) (io.WriteCloser, error) { return o, o.failure }
func (o *oneFile) Chtimes(string, time.Time) error                    { return nil }
func (o *oneFile) Remove(string) error                                { return nil }
func (o *oneFile) Close() error                                       { return nil }

func FuzzSyncRequests(f *testing.F) {
	f.Add(slices.Concat(textRecord("SEND", "/x,420"), textRecord("DATA", "x"), textRecord("DONE", ""), textRecord("RECV", "/x"), textRecord("LIS2", "/")))
	f.Fuzz(func(t *testing.T, data []byte) { wantKind(t, ServeSync(t.Context(), answering(data), new(oneFile))) })
}

func TestPushFramesAnyFileInAnyBuffers(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		data := noise(rapid.IntRange(0, 3*maxSyncData).Draw(r, "size"))
		records := &pushRecords{source: bytes.NewReader(data), pending: textRecord("SEND", "/x,420")}
		var sent bytes.Buffer
		must(io.CopyBuffer(writerFunc(sent.Write), records, make([]byte, rapid.IntRange(syncHeaderSize+1, 2*maxSyncData).Draw(r, "buffer"))))
		file := new(oneFile)
		if err := ServeSync(t.Context(), answering(sent.Bytes()), file); err != nil || !bytes.Equal(file.Bytes(), data) {
			r.Fatalf("%d bytes arrived, %v", file.Len(), err)
		}
	})
}

func TestSyncErrorsKeepTheirKind(t *testing.T) {
	for _, e := range errnos {
		c := pipeDevice(t, Features{"stat_v2"}, serving(func(ctx context.Context, s Stream) { _ = ServeSync(ctx, s, &oneFile{failure: e.is}) }))
		_, statErr := Stat(t.Context(), c, "/x")
		_, pushErr := Push(t.Context(), c, endless{}, "/x", 0, time.Time{})
		wantError(t, statErr, e.is)
		wantError(t, pushErr, e.is)
	}
	wantError(t, &SyncError{"couldn't create file: Read-only file system"}, fs.ErrPermission)
	if err := (&SyncError{"decompress failed"}); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		t.Errorf("%v has a kind that it does not name", err)
	}
}
