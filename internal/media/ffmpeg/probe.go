package ffmpeg

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	// maxPixels is a little more than a photograph of 50 megapixels has.
	maxPixels    = 8192 * 6400
	maxStreams   = 32
	id3Header    = 10
	probeTimeout = 20 * time.Second
	// shortest is the least that can be looped, in seconds.
	shortest = 0.1
)

// Formats names what a file may be.
const Formats = "MP4, MOV, Matroska, WebM, AVI, FLV, MPEG-TS, GIF, PNG, JPEG, WebP, BMP, MP3, AAC, WAV, FLAC or Ogg"

// signatures tell formats by their first bytes, where ? is any byte.
var signatures = []struct{ start, demuxer string }{
	{"????ftyp", "mov"}, {"????moov", "mov"}, {"????mdat", "mov"}, {"????wide", "mov"},
	{"\x1a\x45\xdf\xa3", "matroska"}, {"RIFF????AVI ", "avi"}, {"FLV\x01", "flv"}, {"GIF8?a", "gif"},
	{"\x89PNG", "png_pipe"}, {"\xff\xd8\xff", "jpeg_pipe"}, {"RIFF????WEBP", "webp_pipe"}, {"BM????\x00\x00\x00\x00", "bmp_pipe"},
	{"ID3", "mp3"}, {"\xff\xfb", "mp3"}, {"\xff\xfa", "mp3"}, {"\xff\xf3", "mp3"}, {"\xff\xf2", "mp3"}, {"\xff\xe3", "mp3"},
	{"\xff\xf1", "aac"}, {"\xff\xf9", "aac"}, {"RIFF????WAVE", "wav"}, {"fLaC", "flac"}, {"OggS", "ogg"},
	{"G" + strings.Repeat("?", 187) + "G" + strings.Repeat("?", 187) + "G", "mpegts"},
}

// HeadBytes is how much of a file CheckHead needs.
const HeadBytes = 512

// CheckHead refuses a file by its first bytes, unless it is one of Formats.
func CheckHead(head []byte) error {
	_, err := demuxerOf(head)
	return err
}

func demuxerOf(head []byte) (string, error) {
	for _, s := range signatures {
		same := len(head) >= len(s.start)
		for i := 0; same && i < len(s.start); i++ {
			same = s.start[i] == '?' || s.start[i] == head[i]
		}
		if same {
			return s.demuxer, nil
		}
	}
	return "", api.Errorf(api.CodeValidation, "it is not a file of %s; convert it to one of these", Formats)
}

// File is a media file that Probe found playable.
type File struct {
	Kind          api.MediaKind
	Width, Height int
	Seconds       float64
	HasSound      bool

	path, demuxer  string
	picture, sound int // the numbers of its streams
}

// input returns the arguments that open the file, and nothing else.
func (f File) input() []string {
	args := limits(f.demuxer, "file")
	if f.demuxer == "jpeg_pipe" { // or what is missing from a JPEG would be green
		args = append(args, "-err_detect", "explode")
	}
	return append(args, "-i", "file:"+f.path)
}

// looped is input, for ever. In MPEG-TS ffmpeg seeks past the first key frame,
// and so loses the picture: there it is left to end, and is started again.
func (f File) looped() []string {
	if f.demuxer == "mpegts" {
		return f.input()
	}
	return append([]string{"-stream_loop", "-1"}, f.input()...)
}

func limits(demuxer, protocol string) []string {
	return []string{"-protocol_whitelist", protocol, "-format_whitelist", demuxer, "-f", demuxer, "-max_streams", strconv.Itoa(maxStreams)}
}

// Probe decodes the start of a file's picture and sound. An error with api.CodeValidation is the file's fault.
func Probe(ctx context.Context, path string) (File, error) {
	demuxer, err := sniff(path)
	if err != nil {
		return File{}, err
	}
	f := File{path: path, demuxer: demuxer}
	if err := Check(); err != nil {
		return File{}, err
	}
	limited, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	p := command(limited, "ffprobe", append([]string{
		"-max_pixels", strconv.Itoa(maxPixels), "-of", "json", "-count_frames", "-read_intervals", "%+1",
		"-show_entries", "format=duration:stream=index,codec_type,width,height,nb_read_frames:stream_disposition=attached_pic",
	}, f.input()...)...)
	var report bytes.Buffer
	p.Stdout = &report
	if err = p.run(func() {}); err == nil {
		err = f.learn(report.Bytes(), func(stream int) bool { return f.decodes(limited, stream) })
	}
	switch {
	case ctx.Err() != nil:
		return File{}, ctx.Err()
	case limited.Err() != nil:
		return File{}, api.Errorf(api.CodeTimeout, "its start could not be decoded within %s; convert it to a smaller picture", probeTimeout)
	case err != nil:
		return File{}, api.Errorf(api.CodeValidation, "it is damaged, cut short, over %d megapixels or in a codec that this ffmpeg lacks: %w", maxPixels/1_000_000, err)
	}
	return f, nil
}

// sniff returns a file's demuxer.
func sniff(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, HeadBytes))
	if err != nil {
		return "", err
	}
	// AAC and FLAC can begin with MP3's tag, whose length has seven bits in each byte.
	if len(head) >= id3Header && bytes.HasPrefix(head, []byte("ID3")) {
		length := int64(head[6])<<21 | int64(head[7])<<14 | int64(head[8])<<7 | int64(head[9])
		behind, _ := io.ReadAll(io.NewSectionReader(file, id3Header+length, HeadBytes)) // ffprobe reports a fault
		if demuxer, _ := demuxerOf(behind); demuxer == "aac" || demuxer == "flac" {
			return demuxer, nil
		}
	}
	return demuxerOf(head)
}

// decodes reports whether a stream has a frame anywhere. The first second has
// none if the file was cut between key frames, or another stream comes first.
func (f File) decodes(ctx context.Context, stream int) bool {
	p := command(ctx, "ffmpeg", slices.Concat([]string{"-nostdin", "-max_pixels", strconv.Itoa(maxPixels)}, f.input(),
		[]string{"-map", fmt.Sprint("0:", stream), "-frames", "1", "-f", "framecrc", "pipe:1"})...)
	var sums bytes.Buffer
	p.Stdout = &sums
	return p.run(func() {}) == nil && bytes.Contains(sums.Bytes(), []byte("\n0,"))
}

// learn takes the first picture and the first sound from ffprobe's report. It
// asks later about a stream in which that found no frame.
func (f *File) learn(text []byte, later func(stream int) bool) error {
	var report struct {
		Format  struct{ Duration string }
		Streams []struct {
			Index, Width, Height int
			Type                 string `json:"codec_type"`
			Frames               string `json:"nb_read_frames"`
			Disposition          struct {
				Cover int `json:"attached_pic"`
			}
		}
	}
	if err := json.Unmarshal(text, &report); err != nil {
		return err
	}
	f.Seconds, _ = strconv.ParseFloat(report.Format.Duration, 64) // a recording that was never closed has none
	pictures := 0
	for _, s := range report.Streams {
		switch frames, _ := strconv.Atoi(s.Frames); {
		case s.Type == "video" && s.Disposition.Cover == 0 && pictures == 0:
			if frames == 0 && !later(s.Index) {
				return errors.New("no picture can be decoded")
			}
			pictures, f.picture, f.Width, f.Height = max(frames, 1), s.Index, s.Width, s.Height
		case s.Type == "audio" && !f.HasSound && (frames > 0 || later(s.Index)):
			f.HasSound, f.sound = true, s.Index
		}
	}
	brief := f.Seconds > 0 && f.Seconds <= shortest
	switch {
	case pictures > 0 && (strings.HasSuffix(f.demuxer, "_pipe") || brief || pictures == 1 && f.Seconds <= 1 && !f.HasSound):
		f.Kind, f.Seconds, f.HasSound = api.MediaPicture, 0, false
	case pictures > 0:
		f.Kind = api.MediaVideo
	case f.HasSound && !brief:
		f.Kind = api.MediaSound
	default:
		return errors.New("it has no picture, and no sound of more than 0.1 s")
	}
	return nil
}
