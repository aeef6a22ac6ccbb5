package main

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/redroid"
)

func TestSplitsAsInitDoes(t *testing.T) {
	const line = `ro.a=1=2 ro.b="x ro.c=y" ro.d ro.e=`
	for version, want := range map[int]map[string]string{
		13: {"ro.b": `"x`, "ro.c": `y"`, "ro.e": ""},
		14: {"ro.a": "1=2", "ro.b": "x ro.c=y", "ro.d": "", "ro.e": ""},
	} {
		if got := maps.Collect(pairs(line, version)); !maps.Equal(got, want) {
			t.Errorf("Android %d: %v", version, got)
		}
	}
}

func TestResolvers(t *testing.T) {
	for args, want := range map[string][]string{
		"":                                     {"8.8.8.8"},
		"androidboot.redroid_net_dns1=1.1.1.1": {"8.8.8.8"},
		"androidboot.redroid_net_ndns=2 androidboot.redroid_net_dns1=9.9.9.9 androidboot.redroid_net_dns2=10.0.0.1": {"10.0.0.1", "9.9.9.9"},
	} {
		if got := readArgs([]string{args}, 13).resolvers(); !slices.Equal(got, want) {
			t.Errorf("%s: %v", args, got)
		}
	}
}

// Whatever an owner types, and even if Check is skipped, init reads each
// argument as it was written, and the farm's own stand.
func TestNoExtraOverridesTheFarm(t *testing.T) {
	piece := rapid.SampledFrom([]string{"ro.", "androidboot.", "ro.boot.", "adb.secure", "redroid_width", "serialno", "product.model", "x", "=", "0", " ", `"`, "\x00", "\t"})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 7), func(pieces []string) string { return strings.Join(pieces, "") })
	name := rapid.OneOf(text, rapid.SampledFrom([]string{"ro.x", "androidboot.x", "ro.adb.secure", "ro.serialno", "ro.product.model"}))
	word := rapid.Custom(func(t *rapid.T) string { return name.Draw(t, "name") + "=" + text.Draw(t, "value") })
	rapid.Check(t, func(t *rapid.T) {
		args := redroid.Boot{
			Screen: api.ScreenSize{Width: 480}, Serial: "SF1",
			ExtraArgs: rapid.SliceOf(word).Draw(t, "args"), Props: rapid.MapOf(name, text).Draw(t, "props"),
		}.Args()
		for _, version := range []int{9, 16} {
			var read []string
			for name, value := range pairs(strings.ReplaceAll(strings.Join(args, " "), "\x00", " "), version) {
				read = append(read, name+"="+value)
			}
			p := readArgs(args, version)
			if !slices.Equal(read, args) || !p.secure() || p["ro.boot.redroid_width"] != "480" || p["ro.serialno"] != "SF1" || p["ro.product.model"] != "" {
				t.Fatalf("Android %d reads %q as %v", version, args, p)
			}
		}
	})
}
