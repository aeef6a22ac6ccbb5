package match

import "slices"

// hugeScreen is the most labels that are compared word by word, which is the slow part.
const hugeScreen = 1000

// scene is how the screen now compares with the one that was recorded.
type scene struct {
	kin ruler
	// labels and ids are the shares of the landmarks that are there, or -1 if none were recorded.
	labels, ids float64
	sameLayout  bool
	language    string
	// translated is set if the screen seems to be in another language.
	translated, mirrored bool
	// sameTitle is set if the first landmark is there, letter for letter.
	sameTitle bool
}

func (sc *screen) compare(want *Signature) scene {
	labels := make([]string, len(sc.labels))
	for i, l := range sc.labels {
		labels[i] = l.text
	}
	s := compareScreens(want, sc.language, sc.layout, labels, func(id string) bool { return sc.ids[id] > 0 })
	if len(labels) > hugeScreen {
		s.kin = identical
	}
	return s
}

func compareScreens(want *Signature, language, layout string, labels []string, hasID func(string) bool) scene {
	oldLayout, _, _ := want.seen()
	s := scene{kin: kin, language: language, sameLayout: layout != "" && layout == oldLayout}
	s.ids = share(want.IDs, func(id string) float64 { return oneIf(hasID(id)) })
	some := spread(labels, hugeScreen)
	s.labels = share(want.Screen, func(landmark string) float64 {
		if slices.Contains(labels, landmark) {
			return 1
		}
		return [...]float64{overlaps: 0.5, reworded: 0.5, renumbered: 0.75, same: 1}[ruler(kin).closest(landmark, some)]
	})
	if language != want.Language {
		// Names and what users wrote stay as they are in any language, so where
		// both are known nothing more is asked.
		known := language != "" && want.Language != ""
		s.translated = known && s.labels < 1 || s.labels < 0.35 && (s.sameLayout || s.ids == 1)
	}
	s.sameTitle = len(want.Screen) > 0 && slices.Contains(labels, want.Screen[0])
	s.mirrored = rightToLeft(language) != rightToLeft(want.Language)
	return s
}

func share(items []string, found func(string) float64) float64 {
	if len(items) == 0 {
		return -1
	}
	var sum float64
	for _, item := range items {
		sum += found(item)
	}
	return sum / float64(len(items))
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
