package archive

import (
	"fmt"
	"time"
)

const (
	// keepSafety is how many safety backups of each reason an Android keeps,
	// and safetyAge how long, once it has a later backup.
	keepSafety = 3
	safetyAge  = 30 * 24 * time.Hour
)

// Subject tells apart what archives are of: each Android that there has ever
// been, by its uid, and the farm.
func (m *Manifest) Subject() string {
	if m.Android == nil {
		return m.folder()
	}
	return m.Android.UID
}

// class is the archives of a subject that count against each other. So neither
// safety backups, nor an operator's, nor those with no secrets push out others.
func (a *Archive) class() string {
	if a.Reason.Safety() {
		return fmt.Sprint(a.Reason, a.Operator)
	}
	return fmt.Sprint(a.Operator, a.Encrypted())
}

// Surplus returns those of one subject's archives, given newest first, that can
// go: each is older than keep good ones of its class, where 0 is no limit, or is
// an old safety backup with a good one after it, which for an admin's is no
// operator's. Good is asked only about those for whose sake another may go, and
// about each once.
func Surplus(archives []*Archive, keep int, now time.Time, good func(*Archive) bool) (surplus []*Archive) {
	var kept []*Archive
	verdicts := map[*Archive]bool{}
	enough := func(n int, counts func(*Archive) bool) bool {
		var candidates []*Archive
		for _, a := range kept {
			if counts(a) {
				candidates = append(candidates, a)
			}
		}
		for i, a := range candidates {
			if n == 0 || len(candidates)-i < n {
				break
			}
			if _, asked := verdicts[a]; !asked {
				verdicts[a] = good(a)
			}
			if verdicts[a] {
				n--
			}
		}
		return n == 0
	}
	for _, a := range archives {
		limit, class := keep, a.class()
		if a.Reason.Safety() && (keep == 0 || keep > keepSafety) {
			limit = keepSafety
		}
		outnumbered := limit > 0 && enough(limit, func(b *Archive) bool { return b.class() == class })
		expired := a.Reason.Safety() && now.Sub(a.Order()) > safetyAge
		if outnumbered || expired && enough(1, func(b *Archive) bool { return a.Operator || !b.Operator }) {
			surplus = append(surplus, a)
		} else {
			kept = append(kept, a)
		}
	}
	return surplus
}
