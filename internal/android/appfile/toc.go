package appfile

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

const maxVariants = 256

// set is the APKs for one range of Androids.
type set struct {
	minSDK, dpi int
	apks        []string
}

// The numbers of the fields in bundletool's commands.proto and targeting.proto.
const (
	resultVariant, resultAssetSlices = 1, 3

	variantTargeting, variantModule                     = 1, 2
	targetingSDK, targetingDensity, targetingSDKRuntime = 1, 3, 6
	densityAlias, densityDPI                            = 1, 2

	// A module and an asset pack are laid out alike.
	moduleMetadata, moduleAPK                  = 1, 2
	assetsOnDemand, assetsDelivery             = 2, 4
	apkPath, apkSplit, apkStandalone, apkSlice = 2, 3, 4, 7

	deliveredAtInstall = 1
)

// aliasDPI gives the density of each value of ScreenDensity.DensityAlias.
var aliasDPI = []int{0, 0, 120, 160, 213, 240, 320, 480, 640}

// readTOC returns the variants of bundletool's table of contents: those of
// splits or, if it has none, the standalone APKs. Where both exist, the
// standalone ones are for Android 4.
func readTOC(data []byte) ([]set, error) {
	toc, err := parseMessage(data)
	if err != nil || len(toc.all(resultVariant)) > maxVariants {
		return nil, errors.New("not a table of contents")
	}
	var assets []string
	for _, pack := range toc.all(resultAssetSlices) {
		if about := pack.at(moduleMetadata); about.number(assetsDelivery) <= deliveredAtInstall && about.number(assetsOnDemand) == 0 {
			assets = append(assets, pack.paths(apkSlice)...)
		}
	}
	var split, standalone []set
	for _, v := range toc.all(resultVariant) {
		targeting := v.at(variantTargeting)
		if targeting.at(targetingSDKRuntime).number(1) != 0 { // it needs packages besides the app
			continue
		}
		density := targeting.at(targetingDensity, 1)
		s := set{minSDK: targeting.at(targetingSDK, 1, 1).number(1), dpi: density.number(densityDPI)}
		if alias := density.number(densityAlias); alias > 0 && alias < len(aliasDPI) {
			s.dpi = aliasDPI[alias]
		}
		var whole []string
		for _, module := range v.all(variantModule) {
			s.apks, whole = append(s.apks, module.paths(apkSplit)...), append(whole, module.paths(apkStandalone)...)
		}
		switch {
		case len(s.apks)+len(whole)+len(assets) > MaxMembers:
			return nil, errors.New("too many APKs")
		case s.apks != nil:
			s.apks = slices.Concat(s.apks, assets)
			split = append(split, s)
		case whole != nil:
			s.apks = whole
			standalone = append(standalone, s)
		}
	}
	if split != nil {
		return split, nil
	}
	return standalone, nil
}

// message is a protocol buffer's fields.
type message []field

type field struct {
	number protowire.Number
	varint uint64
	bytes  []byte
}

func parseMessage(data []byte) (m message, err error) {
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeField(data)
		if n < 0 || len(m) > 2*MaxMembers {
			return nil, errors.New("not a protocol buffer")
		}
		_, _, tag := protowire.ConsumeTag(data)
		f := field{number: number}
		switch kind {
		case protowire.VarintType:
			f.varint, _ = protowire.ConsumeVarint(data[tag:])
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(data[tag:])
		}
		m, data = append(m, f), data[n:]
	}
	return m, nil
}

// first returns a field, and whether it is there.
func (m message) first(number protowire.Number) (field, bool) {
	if i := slices.IndexFunc(m, func(f field) bool { return f.number == number }); i >= 0 {
		return m[i], true
	}
	return field{}, false
}

// all returns a repeated field's messages. One that is damaged is empty.
func (m message) all(number protowire.Number) (all []message) {
	for _, f := range m {
		if f.number == number {
			inner, _ := parseMessage(f.bytes)
			all = append(all, inner)
		}
	}
	return all
}

// at follows a path of fields.
func (m message) at(path ...protowire.Number) message {
	for _, number := range path {
		f, _ := m.first(number)
		m, _ = parseMessage(f.bytes)
	}
	return m
}

func (m message) number(number protowire.Number) int {
	f, _ := m.first(number)
	return int(min(f.varint, 1<<20))
}

// paths lists a module's APKs of one kind.
func (m message) paths(kind protowire.Number) (paths []string) {
	for _, described := range m.all(moduleAPK) {
		if _, is := described.first(kind); is {
			path, _ := described.first(apkPath)
			paths = append(paths, string(path.bytes))
		}
	}
	return paths
}
