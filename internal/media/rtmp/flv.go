package rtmp

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/abema/go-mp4"
	"github.com/bluenviron/gortmplib/pkg/message"
)

// The kinds of FLV tag.
const (
	tagAudio = 8
	tagVideo = 9
)

// tag is a piece of sound or video. FLV and RTMP give it the same body.
type tag struct {
	kind       byte
	time       time.Duration
	body       []byte
	setup, key bool
}

func flvHeader(hasPicture, hasSound bool) []byte {
	const video, audio = 1, 4
	header := []byte{'F', 'L', 'V', 1, 0, 0, 0, 0, 9, 0, 0, 0, 0}
	if hasPicture {
		header[4] |= video
	}
	if hasSound {
		header[4] |= audio
	}
	return header
}

func append24(b []byte, n int64) []byte { return append(b, byte(n>>16), byte(n>>8), byte(n)) }

func (t tag) bytes() []byte {
	ms := t.time.Milliseconds()
	b := append24(append24(append(make([]byte, 0, len(t.body)+15), t.kind), int64(len(t.body))), ms)
	b = append(append(b, byte(ms>>24), 0, 0, 0), t.body...)
	return binary.BigEndian.AppendUint32(b, uint32(len(b)))
}

// tagOf returns a tag of kind 0 for a message that is neither sound nor video.
func tagOf(m message.Message) (tag, error) {
	switch m := m.(type) {
	case *message.Video:
		return videoTag(m)
	case *message.Audio:
		return audioTag(m)
	case *message.VideoExSequenceStart, *message.AudioExSequenceStart:
		return tag{}, errCodec
	}
	return tag{}, nil
}

func videoTag(m *message.Video) (tag, error) {
	if m.Codec != message.CodecH264 {
		return tag{}, errCodec
	}
	first := byte(0x20 | message.CodecH264)
	if m.IsKeyFrame {
		first = 0x10 | message.CodecH264
	}
	t := tag{kind: tagVideo, time: m.DTS, setup: m.Type == message.VideoTypeConfig, key: m.IsKeyFrame && m.Type == message.VideoTypeAU}
	body := bytes.NewBuffer(append(append24([]byte{first, byte(m.Type)}, m.PTSDelta.Milliseconds()), m.AU...))
	if t.setup {
		if _, err := mp4.Marshal(body, m.AVCConfig, mp4.Context{}); err != nil {
			return tag{}, err
		}
	}
	t.body = body.Bytes()
	return t, nil
}

func audioTag(m *message.Audio) (tag, error) {
	t := tag{kind: tagAudio, time: m.DTS, body: []byte{m.Codec<<4 | byte(m.Rate)<<2 | byte(m.Depth)<<1}}
	if m.IsStereo {
		t.body[0] |= 1
	}
	if m.Codec == message.CodecMPEG4Audio {
		t.body, t.setup = append(t.body, byte(m.AACType)), m.AACType == message.AudioAACTypeConfig
	}
	if !t.setup {
		t.body = append(t.body, m.AU...)
		return t, nil
	}
	if m.AACConfig == nil { // ffmpeg sends an empty one ahead of the real one
		return tag{}, nil
	}
	config, err := m.AACConfig.Marshal()
	t.body = append(t.body, config...)
	return t, err
}
