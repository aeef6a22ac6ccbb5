package codec

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

var small = image.Pt(16, 16)

func TestEachFrameComesOutBeforeTheNextGoesIn(t *testing.T) {
	lab.Program(t, "ffmpeg")
	e, err := new(Pool).H264(t.Context(), small, 1e6, 3)
	lab.Check(t, err)
	defer e.Close()
	var kinds string
	for range 5 {
		lab.Check(t, e.Write(YUV(image.NewRGBA(image.Rect(0, 0, 50, 50)), small)))
		for config := true; config; {
			p, err := e.Next()
			lab.Check(t, err)
			kinds, config = kinds+fmt.Sprintf("%d:%v ", p.Data[4]&0x1f, p.Key), p.Config
		}
	}
	if want := "7:false 5:true 1:false 1:false 5:true 1:false "; kinds != want {
		t.Errorf("the NAL units and key flags are %q, want %q", kinds, want)
	}
}

func TestLimitAndComplaint(t *testing.T) {
	dir := t.TempDir()
	lab.Check(t, os.WriteFile(filepath.Join(dir, "ffmpeg"), []byte("#!/bin/sh\necho Unknown encoder libx264 >&2\n"), 0o700))
	t.Setenv("PATH", dir)
	var pool Pool
	var last *Encoder
	for range MaxEncoders {
		e, err := pool.AAC(t.Context(), 0)
		lab.Check(t, err)
		defer e.Close()
		last = e
	}
	if _, err := pool.AAC(t.Context(), 0); !errors.Is(err, ErrBusy) {
		t.Errorf("one more: %v", err)
	}
	if _, err := last.Next(); !strings.Contains(fmt.Sprint(err), "Unknown encoder libx264") {
		t.Errorf("an ffmpeg that fails: %v", err)
	}
	e, err := pool.AAC(t.Context(), 0)
	lab.Check(t, err)
	e.Close()
}

func FuzzFLV(f *testing.F) {
	const header = "FLV\x01\x01\x00\x00\x00\x09\x00\x00\x00\x00\x09\x00\x00"
	f.Add([]byte(header + "\x0b\x00\x00\x00\x00\x00\x00\x00\x17\x01\x00\x00\x00\x00\x00\x00\x02\x65\x88"))
	f.Add([]byte(header + "\x12\x00\x00\x00\x00\x00\x00\x00\x17\x00\x00\x00\x00\x01\x42\xc0\x20\xff\xe1\x00\x01\x67\x01\x00\x01\x68"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := flvReader{r: bufio.NewReader(bytes.NewReader(data))}
		if p, err := r.next(); err == nil && p.Key && len(p.Data) > 0 && !bytes.HasPrefix(p.Data, []byte(startCode)) {
			t.Errorf("%x is not Annex B", p.Data)
		}
	})
}
