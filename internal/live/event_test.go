package live

import (
	"encoding/json"
	"image"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
)

func FuzzEvent(f *testing.F) {
	f.Add(`{"type":"touch","action":"move","pointer":9,"x":1e308,"y":-3}`)
	f.Add(`{"type":"scroll","x":1,"y":1,"dy":-100}`)
	f.Add(`{"type":"key","key":"back","meta":4096}`)
	f.Fuzz(func(t *testing.T, text string) {
		var in api.LiveInput
		if json.Unmarshal([]byte(text), &in) != nil {
			return
		}
		e, err := parseEvent(in)
		if err != nil {
			if api.CodeOf(err) != api.CodeValidation {
				t.Fatal(err)
			}
			return
		}
		screen := image.Pt(720, 1280)
		if !e.on(screen).In(image.Rectangle{Max: screen}) {
			t.Fatalf("it is at %v", e.on(screen))
		}
		if e.Type == "touch" {
			new(injector).touch(e, scrcpy.Position{})
		}
	})
}

// The server forgets a pointer only at its Up, and one that it never forgets turns every later tap into a pinch.
func TestTheServerIsLeftWithNoFinger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var j injector
		known := map[uint64]bool{}
		serve := func(messages []scrcpy.Message) {
			for _, m := range messages {
				touch := m.(scrcpy.Touch)
				if known[touch.Pointer] == (touch.Action == scrcpy.Down) {
					t.Fatalf("%+v, with %v down", touch, known)
				}
				if known[touch.Pointer] = true; touch.Action == scrcpy.Up {
					delete(known, touch.Pointer)
				}
			}
		}
		for range rapid.IntRange(0, 60).Draw(t, "events") {
			serve(j.touch(event{LiveInput: api.LiveInput{
				Action: rapid.SampledFrom([]string{"down", "down", "move", "up", "cancel"}).Draw(t, "action"), Pointer: rapid.IntRange(0, 9).Draw(t, "pointer"),
			}}, scrcpy.Position{}))
			if j.touching() != (len(known) > 0) {
				t.Fatalf("touching: %v, with %v down", j.touching(), known)
			}
		}
		if serve(j.cancel()); len(known) > 0 {
			t.Fatalf("%v are left", known)
		}
	})
}

func TestAHeldKeyRepeats(t *testing.T) {
	var j injector
	var got []scrcpy.Message
	for _, action := range []string{"up", "down", "down", "up", ""} {
		got = append(got, j.key(event{LiveInput: api.LiveInput{Action: action, Meta: 1}, key: 67})...)
	}
	key := func(action scrcpy.Action, repeat int) scrcpy.Message {
		return scrcpy.Key{Action: action, Code: 67, Repeat: repeat, Meta: 1}
	}
	if want := []scrcpy.Message{key(scrcpy.Down, 0), key(scrcpy.Down, 1), key(scrcpy.Up, 0), key(scrcpy.Down, 0), key(scrcpy.Up, 0)}; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestABacklogIsBounded(t *testing.T) {
	now := time.Now()
	fill := func(n int, in ...api.LiveInput) *backlog {
		b := newBacklog()
		for i := range n {
			for _, e := range in {
				e.Y = e.X * float64(i)
				b.add(event{LiveInput: e, when: now})
			}
		}
		return b
	}
	move := api.LiveInput{Type: "touch", Action: "move", X: 1}
	if b := fill(10_000, move, api.LiveInput{Type: "touch", Action: "move", Pointer: 1}); len(b.events) != crowded+2 || b.events[crowded].Y != 9999 {
		t.Errorf("a pinch left %d events", len(b.events))
	}
	if e, _ := fill(1000, api.LiveInput{Type: "text", Text: "é"}).take(now); e.Text != strings.Repeat("é", 1000) {
		t.Errorf("typing became %.20q", e.Text)
	}
	paste := api.LiveInput{Type: "paste", Text: strings.Repeat("x", maxBacklogBytes/4)}
	for name, c := range map[string]struct {
		b     *backlog
		after time.Duration
		drops bool
	}{
		"full":      {fill(maxBacklog, api.LiveInput{Type: "key"}), maxBacklogAge, false},
		"too many":  {fill(maxBacklog+1, api.LiveInput{Type: "key"}), 0, true},
		"large":     {fill(4, paste), 0, false},
		"too large": {fill(5, paste), 0, true},
		"too old":   {fill(1, move), maxBacklogAge + 1, true},
	} {
		if e, dropped := c.b.take(now.Add(c.after)); dropped != c.drops || (e == nil) != c.drops {
			t.Errorf("%s: dropped is %v", name, dropped)
		}
	}
}
