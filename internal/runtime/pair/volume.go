package pair

import "slices"

// ChooseVolume picks, of the volumes that bear an Android's uid, the one with its
// data: last if that is among them or there is none, and otherwise the oldest,
// since a later one was still being filled.
func ChooseVolume[V any](found []V, last string, name func(V) string, byAge func(a, b V) int) string {
	if len(found) == 0 || slices.ContainsFunc(found, func(v V) bool { return name(v) == last }) {
		return last
	}
	return name(slices.MinFunc(found, byAge))
}
