package desktop

import (
	"image"
	"testing"

	"pgregory.net/rapid"
)

func TestTilesFitAndDoNotOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side, screenSide := rapid.IntRange(320, 16384), rapid.IntRange(240, 3840)
		area, screen := image.Pt(side.Draw(t, "width"), side.Draw(t, "height")), image.Pt(screenSide.Draw(t, "x"), screenSide.Draw(t, "y"))
		places := tile(rapid.IntRange(1, maxWindows).Draw(t, "count"), area, screen)
		for i, place := range places {
			place.Min.Y -= titleBar
			if places[i].Empty() || !place.In(image.Rectangle{Max: area}) {
				t.Fatalf("%v in %v", places[i], area)
			}
			for _, other := range places[:i] {
				if place.Overlaps(other) {
					t.Fatalf("%v covers %v", place, other)
				}
			}
		}
	})
	if got := tile(8, image.Pt(1920, 1080), image.Pt(720, 1280))[7]; got != image.Rect(843, 579, 1124, 1078) {
		t.Errorf("two rows of four are largest, and the last is at %v", got)
	}
}
