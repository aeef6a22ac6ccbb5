package scrcpyd

import (
	"encoding/binary"
	"fmt"
	"image"
	"io"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/codec"
)

// stream writes video or sound to a socket. It fails with errBrokenPipe.
type stream struct {
	*server
	socket io.Writer
}

func (s stream) write(b []byte) error {
	if _, err := s.socket.Write(b); err != nil {
		return errBrokenPipe
	}
	return nil
}

// begin names the codec in four bytes, with zeros before a shorter name.
func (s stream) begin(name string) error {
	if !s.streamMeta {
		return nil
	}
	return s.write(append(make([]byte, 4-len(name)), name...))
}

// disable takes the place of begin. If fatal, the client is to give up.
func (s stream) disable(fatal bool) {
	code := make([]byte, 4)
	if fatal {
		code[3] = 1
	}
	_ = s.write(code) // the stream is over either way
}

func (s stream) session(size image.Point) error {
	if !s.streamMeta {
		return nil
	}
	header, _ := binary.Append(nil, binary.BigEndian, []uint32{1 << 31, uint32(size.X), uint32(size.Y)})
	return s.write(header)
}

// packet sends what was captured at a time.
func (s stream) packet(p codec.Packet, at time.Time) error {
	if !s.frameMeta {
		return s.write(p.Data)
	}
	stamp := uint64(at.Sub(s.Booted).Microseconds())
	if p.Config {
		stamp = 1 << 62
	} else if p.Key {
		stamp |= 1 << 61
	}
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, stamp), uint32(len(p.Data)))
	if err := s.write(header); err != nil {
		return err
	}
	return s.write(p.Data)
}

// encoder returns the one codec of a kind, "video" or "audio", that the device can
// encode, and the encoder's name. Like redroid, it has none for Opus.
func (s *server) encoder(kind string) (format, name string) {
	switch {
	case !codec.Available() || kind == "video" && s.Faults().NoEncoder:
		return "", ""
	case kind == "video":
		return "h264", "c2.android.avc.encoder"
	}
	return "aac", "c2.android.aac.encoder"
}

func (s *server) encoderList(kind string) string {
	list := "List of " + kind + " encoders:"
	if format, name := s.encoder(kind); name != "" {
		list += fmt.Sprintf("\n%-70s (sw)", fmt.Sprintf("    --%s-codec=%s --%[1]s-encoder=%[3]s", kind, format, name))
	}
	return list
}

// findEncoder reports whether the device has the encoder that was asked for, by
// its format and perhaps its name, and logs it if not.
func (s *server) findEncoder(kind, format, name string) bool {
	title := map[string]string{"video": "Video", "audio": "Audio"}[kind]
	switch hasFormat, hasName := s.encoder(kind); {
	case name != "" && name != hasName:
		s.log(failure, "%s encoder '%s' for %s not found\n%s", title, name, format, s.encoderList(kind))
	case format != hasFormat:
		s.log(failure, "Could not create default %s encoder for %s\n%s", kind, format, s.encoderList(kind))
		if !codec.Available() {
			s.log(failure, "A simulated Android encodes with the host's ffmpeg, which is not on the PATH")
		}
		s.uncaught(map[string]string{"video": "video", "audio": "audio-encoder"}[kind], illegal("Failed to initialize %s/%s, error 0xfffffffe (NAME_NOT_FOUND)", kind, mimeSubtype(format)))
	default:
		s.log(debug, "Using %s encoder: '%s'", kind, hasName)
		return true
	}
	return false
}

func mimeSubtype(format string) string {
	if subtype, ok := map[string]string{"h264": "avc", "h265": "hevc", "av1": "av01", "vp8": "x-vnd.on2.vp8", "vp9": "x-vnd.on2.vp9", "aac": "mp4a-latm"}[format]; ok {
		return subtype
	}
	return format
}
