package live

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/formats/mp4/codecs"
	"github.com/bluenviron/mediacommon/v2/pkg/formats/pmp4"

	"github.com/superfarm/superfarm/internal/platform/failure"
)

// lastLook is how long a clip stays on its last picture, at least.
const lastLook = 500 * time.Millisecond

// Clip is a stretch of a video. Its pictures may begin earlier, at the key frame that it needs.
type Clip struct {
	pictures []*Picture
	from, to time.Time
}

// WriteMP4 writes the pictures as they are, timed by their arrival. Each key frame
// keeps its parameter sets, which is how a player learns that the screen has turned.
func (c Clip) WriteMP4(w io.Writer) error {
	_, err := failure.Contain(func() (any, error) {
		track, err := c.track()
		if err != nil {
			return nil, fmt.Errorf("the Android's video is not H.264: %w", err)
		}
		return nil, pmp4.Presentation{Tracks: []*pmp4.Track{track}}.Marshal(w)
	})
	return err
}

func (c Clip) track() (*pmp4.Track, error) {
	codec := &codecs.H264{}
	track := &pmp4.Track{ID: 1, TimeScale: 1000, Codec: codec}
	for i, p := range c.pictures {
		var units h264.AnnexB
		if err := units.Unmarshal(p.Data); err != nil {
			return nil, err
		}
		size := 0
		for _, unit := range units {
			size += 4 + len(unit)
			switch kind := h264.NALUType(unit[0] & 0x1f); {
			case kind == h264.NALUTypeSPS && codec.SPS == nil:
				codec.SPS = unit
			case kind == h264.NALUTypePPS && codec.PPS == nil:
				codec.PPS = unit
			}
		}
		track.Samples = append(track.Samples, &pmp4.Sample{
			Duration: c.millis(i), IsNonSyncSample: !p.Key,
			PayloadSize: uint32(size), GetPayload: h264.AVCC(units).Marshal, //nolint:gosec // no packet is that large
		})
	}
	return track, nil
}

// millis is how long a picture is shown. Those from before the clip pass in a moment.
func (c Clip) millis(i int) uint32 {
	since := func(t time.Time) int64 { return max(t.Sub(c.from), 0).Milliseconds() }
	begins := since(c.pictures[i].At)
	ends := max(since(c.to), begins+lastLook.Milliseconds())
	if i+1 < len(c.pictures) {
		ends = since(c.pictures[i+1].At)
	}
	return uint32(min(max(ends-begins, 1), math.MaxInt32)) //nolint:gosec // bounded here
}
