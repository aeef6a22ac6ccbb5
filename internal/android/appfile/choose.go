package appfile

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/apk"
)

// Kind is what a part is for.
type Kind string

// The kinds of part.
const (
	Base     Kind = "base"
	Feature  Kind = "feature" // or an asset pack
	ABI      Kind = "abi"
	Density  Kind = "density"
	Language Kind = "language"
	Other    Kind = "other" // such as a format of textures
	OBB      Kind = "obb"
)

func byKind(a, b *Part) int {
	order := []Kind{Base, Feature, ABI, Density, Language, Other, OBB}
	return slices.Index(order, a.Kind) - slices.Index(order, b.Kind)
}

var (
	splitABIs = map[string]string{
		"armeabi": "armeabi", "armeabi_v7a": "armeabi-v7a", "arm64_v8a": "arm64-v8a",
		"x86": "x86", "x86_64": "x86_64", "mips": "mips", "mips64": "mips64", "riscv64": "riscv64",
	}
	densities = map[string]int{"ldpi": 120, "mdpi": 160, "tvdpi": 213, "hdpi": 240, "xhdpi": 320, "xxhdpi": 480, "xxxhdpi": 640}
	// synonyms gives the code that counts for a language that has two.
	synonyms = map[string]string{"iw": "he", "in": "id", "ji": "yi", "tl": "fil", "no": "nb"}

	namePattern     = regexp.MustCompile(`^[A-Za-z]\w*(\.[A-Za-z]\w*)*$`)
	languagePattern = regexp.MustCompile(`^([a-z]{2,3})(_r[A-Z]{2})?$`)
)

// isName reports whether Android takes s as the name of a package or a split.
func isName(s string) bool { return len(s) <= 223 && namePattern.MatchString(s) }

// newPart sorts an APK by the name that its manifest gives it: [FEATURE.]config.WHAT.
func newPart(info *apk.Info) *Part {
	p := &Part{Name: cmp.Or(info.Split, "base"), Kind: Other, Libraries: info.Libraries, abis: info.ABIs, minSDK: info.MinSDK, fingerprint: info.Fingerprint}
	feature, what, isConfig := strings.Cut("."+info.Split, ".config.")
	p.module = cmp.Or(info.ConfigFor, strings.TrimPrefix(feature, "."))
	if p.module == "base" {
		p.module = ""
	}
	dpi, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(what, "x"), "dpi"))
	language := languagePattern.FindStringSubmatch(what)
	switch {
	case info.Split == "":
		p.Kind, p.module = Base, ""
	case info.Feature || !isConfig && info.ConfigFor == "":
		p.Kind, p.module = Feature, info.Split
	case splitABIs[what] != "":
		p.Kind, p.value, p.abis = ABI, splitABIs[what], []string{splitABIs[what]}
	case strings.HasSuffix(what, "_hwasan"): // for sanitized builds of Android only
		p.Kind, p.abis = ABI, nil
	case len(info.ABIs) == 1:
		p.Kind, p.value = ABI, info.ABIs[0]
	case densities[what] != 0 || dpi > 0 && strings.HasSuffix(what, "dpi"):
		p.Kind, p.dpi = Density, cmp.Or(densities[what], dpi)
	case language != nil && what != "atc": // which is a format of textures
		p.Kind, p.value = Language, cmp.Or(synonyms[language[1]], language[1])
	}
	return p
}

// variant is the APKs that are for Androids from minSDK on.
type variant struct {
	minSDK, dpi int
	parts       []*Part
}

// Target is what decides which parts an Android gets.
type Target struct {
	SDK, DPI int
	// ABIs has the preferred first.
	ABIs []string
	// Locales are tags such as de-DE. With AllLocales they do not count.
	Locales    []string
	AllLocales bool
}

// Choose returns the APKs for an Android, the base first. It reports false if
// the app has native code, and none that the Android runs.
func (a *App) Choose(t Target) (apks []*Part, fits bool) {
	v := a.variant(t).upTo(t.SDK)
	abi, rank := v.abi(t)
	offered := map[string][]int{}
	for _, p := range v.parts {
		if p.Kind == Density {
			offered[p.module] = append(offered[p.module], p.dpi)
		}
	}
	for _, p := range v.parts {
		switch {
		case p.Kind == ABI && (p.value != abi || abi == ""):
		case p.Kind == Density && p.dpi != nearest(offered[p.module], t.DPI):
		case p.Kind == Language && !t.speaks(p.value):
		default:
			apks = append(apks, p)
		}
	}
	return apks, rank <= len(t.ABIs)
}

// OBBs returns the app's expansion files.
func (a *App) OBBs() []*Part {
	return slices.DeleteFunc(slices.Clone(a.Parts), func(p *Part) bool { return p.Kind != OBB })
}

// variant picks the newest that the Android is new enough for, and among its
// like goes by ABI and then by density.
func (a *App) variant(t Target) variant {
	left := slices.DeleteFunc(slices.Clone(a.variants), func(v variant) bool { return v.minSDK > t.SDK })
	if len(left) == 0 {
		left = slices.Clone(a.variants)
	}
	order := func(a, b variant) int {
		_, rankA := a.abi(t)
		_, rankB := b.abi(t)
		return cmp.Or(b.minSDK-a.minSDK, rankA-rankB)
	}
	best := slices.MinFunc(left, order)
	left = slices.DeleteFunc(left, func(v variant) bool { return order(v, best) != 0 })
	offered := make([]int, len(left))
	for i, v := range left {
		offered[i] = v.dpi
	}
	return left[slices.Index(offered, nearest(offered, t.DPI))]
}

// upTo leaves out, as a store does, the features that are only for newer Androids.
func (v variant) upTo(sdk int) variant {
	tooNew := map[string]bool{}
	for _, p := range v.parts {
		if p.Kind == Feature && sdk > 0 && p.minSDK > sdk {
			tooNew[p.module] = true
		}
	}
	v.parts = slices.DeleteFunc(slices.Clone(v.parts), func(p *Part) bool { return tooNew[p.module] })
	return v
}

// abi returns the one that the app will run as, and its place in the Android's
// list. That is len(t.ABIs) without native code, and more if none fits. One
// process runs one ABI, so one that all the modules have comes first.
func (v variant) abi(t Target) (abi string, rank int) {
	modules := map[string][]string{}
	for _, p := range v.parts {
		if len(p.abis) > 0 {
			modules[p.module] = append(modules[p.module], p.abis...)
		}
	}
	if len(modules) == 0 {
		return "", len(t.ABIs)
	}
	rank = len(t.ABIs) + 1
	most := 0
	for i, candidate := range t.ABIs {
		n := 0
		for _, abis := range modules {
			if slices.Contains(abis, candidate) {
				n++
			}
		}
		if baseRuns := modules[""] == nil || slices.Contains(modules[""], candidate); baseRuns && n > most {
			abi, rank, most = candidate, i, n
		}
	}
	return abi, rank
}

// nearest returns the smallest density at or above the screen's, or else the largest.
func nearest(offered []int, screen int) int {
	best := slices.Max(offered)
	for _, dpi := range offered {
		if dpi >= screen {
			best = min(best, dpi)
		}
	}
	return best
}

func (t Target) speaks(language string) bool {
	return t.AllLocales || slices.ContainsFunc(t.Locales, func(tag string) bool {
		own, _, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(tag, "_", "-")), "-")
		return cmp.Or(synonyms[own], own) == language
	})
}
