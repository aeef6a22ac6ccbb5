package live

import (
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/scrcpy"
)

// A picture's PTS is its number here.
func TestEveryViewerCanDecodeWhatItGets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, now, n := newFan(), time.Now(), time.Duration(0)
		prompt, last := f.join(true), map[*seat]time.Duration{}
		var seats []*seat
		megabytes := make([]byte, 8<<20)
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) { seats = append(seats, f.join(rapid.Bool().Draw(t, "catch up"))) },
			"publish": func(t *rapid.T) {
				size := rapid.SampledFrom([]int{1, 300 << 10, len(megabytes)}).Draw(t, "size")
				now, n = now.Add(rapid.SampledFrom([]time.Duration{0, 400 * time.Millisecond}).Draw(t, "gap")), n+1
				p := &Picture{Key: n == 1 || rapid.IntRange(0, 4).Draw(t, "kind") == 0, PTS: n, At: now, Data: megabytes[:size]}
				if f.publish(p); f.take(prompt) != p {
					t.Fatal("a viewer that keeps up missed a picture")
				}
			},
			"take": func(t *rapid.T) {
				if len(seats) == 0 {
					return
				}
				s := rapid.SampledFrom(seats).Draw(t, "seat")
				if p := f.take(s); p != nil {
					if p.PTS <= last[s] || !p.Key && (last[s] == 0 || p.PTS != last[s]+1) {
						t.Fatalf("picture %d came after %d", p.PTS, last[s])
					}
					last[s] = p.PTS
				}
			},
			"": func(t *rapid.T) {
				for _, s := range seats {
					if s.bytes > maxWaitingBytes+len(megabytes) {
						t.Fatalf("%d bytes wait", s.bytes)
					}
				}
			},
		})
	})
}

func TestASlowViewerDropsToTheNextKeyFrame(t *testing.T) {
	f, start := newFan(), time.Now()
	slow := f.join(true)
	publish := func(n int, key bool) {
		f.publish(&Picture{Key: key, PTS: time.Duration(n), At: start.Add(time.Duration(n) * maxLag / 3), Data: []byte{0}})
	}
	for n := range 6 {
		publish(n, n == 0)
	}
	if f.starving() {
		t.Error("a viewer that reads nothing asked for a key frame")
	}
	if p := f.take(slow); p != nil || !f.starving() {
		t.Errorf("it got %v, and asks for a key frame: %v", p, f.starving())
	}
	if p := f.take(f.join(true)); p == nil || p.PTS != 0 {
		t.Errorf("a newcomer got %v, not the last key frame", p)
	}
	if p := f.take(f.join(false)); p != nil {
		t.Errorf("a recording got %v, from before it began", p)
	}
	publish(6, false)
	publish(7, true)
	if p := f.take(slow); p == nil || p.PTS != 7 || f.starving() {
		t.Errorf("it went on at %v", p)
	}
}

func TestAKeyFrameGetsItsParameterSets(t *testing.T) {
	const sps, pps, key, delta = "\x00\x00\x00\x01\x67\x42\xc0\x1f", "\x00\x00\x00\x01\x68\xce", "\x00\x00\x00\x01\x65key", "\x00\x00\x00\x01\x41more"
	session := scrcpy.Packet{Width: 2, Height: 4}
	config := func(s string) scrcpy.Packet { return scrcpy.Packet{Config: true, Data: []byte(s)} }
	picture := func(s string) scrcpy.Packet { return scrcpy.Packet{Key: s != delta, Data: []byte(s)} }
	for name, packets := range map[string][]scrcpy.Packet{
		"in one packet":         {session, config(sps + pps), picture(key), picture(delta)},
		"in two":                {session, config(sps), config(pps), picture(key), picture(delta)},
		"within it already":     {session, config(sps + pps), picture(sps + pps + key), picture(delta)},
		"after a stray picture": {session, config(sps + pps), picture(delta), picture(key), picture(delta)},
	} {
		var a assembler
		var got []string
		for _, packet := range packets {
			if p, err := a.add(packet); err != nil {
				t.Fatal(name, err)
			} else if p != nil && p.Codec == "avc1.42c01f" && p.Height == 4 {
				got = append(got, string(p.Data))
			}
		}
		if !slices.Equal(got, []string{sps + pps + key, delta}) {
			t.Errorf("%s: %q", name, got)
		}
	}
	if _, err := new(assembler).add(picture(key)); !errors.Is(err, scrcpy.ErrProtocol) {
		t.Errorf("without any: %v", err)
	}
}

func TestAReelIsBoundedAndBeginsAtAKeyFrame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit = 100
		var r reel
		var start time.Time
		sinceKey := limit + 1 // bytes
		for n := range rapid.IntRange(1, 60).Draw(t, "pictures") {
			p := &Picture{Key: rapid.IntRange(0, 4).Draw(t, "kind") == 0, At: start.Add(time.Duration(n)), Data: make([]byte, rapid.IntRange(1, 40).Draw(t, "size"))}
			if sinceKey += len(p.Data); p.Key {
				sinceKey = len(p.Data)
			}
			r.add(p, limit)
			if held := len(r.pictures) > 0; r.bytes > limit || held != (sinceKey <= limit) {
				t.Fatalf("it holds %d bytes, of %d since the last key frame", r.bytes, sinceKey)
			} else if !held {
				continue
			}
			from := start.Add(time.Duration(rapid.IntRange(0, n).Draw(t, "from")))
			clip := r.since(from)
			if !clip[0].Key || clip[0].At.After(from) && clip[0] != r.pictures[0] || p.At.Sub(clip[0].At) != time.Duration(len(clip)-1) {
				t.Fatalf("%d pictures from %+v", len(clip), clip[0])
			}
		}
	})
}

func TestASlowListenerLosesWholeSamples(t *testing.T) {
	so := &sound{ears: map[*ear]struct{}{}}
	slow, _ := so.join()
	prompt, _ := so.join()
	chunk := slices.Repeat([]byte{1, 2, 3, 4}, 1021)
	for range 100 {
		if so.publish(chunk); !slices.Equal(so.take(prompt), chunk) {
			t.Fatal("a listener that keeps up lost some")
		}
	}
	if got := so.take(slow); !slices.Equal(got, slices.Repeat(chunk[:4], scrcpy.AudioRate/2)) {
		t.Errorf("%d bytes waited, from %v", len(got), got[:4])
	}
}
