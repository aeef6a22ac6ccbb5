package redroid

import (
	"cmp"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxExtras = 128
	maxName   = 128
	maxValue  = 91 // Android's PROP_VALUE_MAX, less the NUL
)

// reserved lists the properties that the owner may not set, as patterns.
var reserved = []struct{ patterns, why string }{
	{"ro.adb.* persist.adb.* service.adb.* ro.boot.adb* ro.boot.qemu.adb.*", "the farm reaches the Android through ADB, whose key keeps apps out"},
	{"ro.boot.redroid_width ro.boot.redroid_height ro.boot.redroid_dpi ro.sf.lcd_density ro.boot.redroid_fps", "set width, height, dpi or fps instead"},
	{"ro.boot.redroid_gpu_mode ro.boot.redroid_gpu_node", "set gpu_mode or gpu_node instead"},
	{"ro.boot.redroid_net_ndns ro.boot.redroid_net_dns*", "set network.dns instead"},
	{"ro.kernel.redroid.* ro.kernel.net.*", "it is an old name of an argument that the farm sets"},
	{"ro.boot.use_redroid_overlayfs", "it would hide the Android's volume"},
	{"ro.serialno ro.boot.serialno", "set device.serial instead"},
	{"ro.product.locale* persist.sys.locale", "set device.locale instead"},
	{"persist.sys.timezone", "set device.timezone instead"},
	// With init_fatal_panic, a failed boot would crash the host's kernel.
	{"ctl.* sys.powerctl sys.boot_completed ro.boot.init_* ro.boot.mode ro.bootmode", "the farm starts and stops the Android"},
	{
		"ro.product*.brand* ro.product*.manufacturer* ro.product*.model* ro.product*.name* ro.product*.device* ro.product*.marketname ro.product.board " +
			"ro.*build.*fingerprint ro.*build.thumbprint ro.*build.tags ro.*build.type ro.*build.id ro.build.product ro.build.description ro.build.flavor " +
			"ro.build.display.id ro.hardware ro.boot.hardware* ro.boot.product.* ro.board.platform ro.soc.* ro.bootloader ro.boot.bootloader " +
			"ro.baseband ro.boot.baseband ro.boot.verifiedbootstate ro.boot.veritymode ro.boot.flash.locked ro.boot.vbmeta.* gsm.*",
		"an Android never claims to be another maker's phone",
	},
}

// atBoot reports whether init takes a property from its arguments.
func atBoot(name string) bool { return strings.HasPrefix(name, "ro.") }

func parseArg(word string) (arg, error) {
	const field = "extra_boot_args"
	name, value, ok := strings.Cut(word, "=")
	a := arg{name, value}
	if !ok || !atBoot(property(name)) {
		return a, invalid("%s: redroid would ignore %.60q; give androidboot.NAME=VALUE or ro.NAME=VALUE, and put other properties in extra_props", field, name)
	}
	return a, cmp.Or(checkWord(field, a), checkFree(field, name))
}

func checkProp(name, value string) error {
	const field = "extra_props"
	check := checkPair
	if atBoot(name) {
		check = checkWord
	} else if atBoot(property(name)) {
		return invalid("%s: %.60q is a boot argument; put it in extra_boot_args", field, name)
	}
	return cmp.Or(check(field, arg{name, value}), checkFree(field, name))
}

func checkFPSProperty(name string) error {
	const field = "fps_property"
	switch {
	case property(name) == "ro.boot.redroid_fps":
		return nil
	case !atBoot(property(name)):
		return invalid("%s: redroid would ignore %.60q; give a name that starts with androidboot. or ro.", field, name)
	}
	return cmp.Or(checkPair(field, arg{name: name}), checkFree(field, name))
}

func checkFree(field, name string) error {
	for _, group := range reserved {
		for pattern := range strings.FieldsSeq(group.patterns) {
			if matched, _ := path.Match(pattern, strings.ToLower(property(name))); matched {
				return invalid("%s: %s cannot be set: %s", field, name, group.why)
			}
		}
	}
	return nil
}

// checkPair refuses what Android's property service would.
func checkPair(field string, a arg) error {
	const legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-@:"
	switch {
	case len(a.name) > maxName || strings.Trim(a.name, legal) != "" || strings.Contains("."+a.name+".", "..") || a.name[0] == '-':
		return invalid("%s: %.60q is not a property's name; give up to %d letters, digits, _ and -, in parts joined by dots", field, a.name, maxName)
	case len(a.value) > maxValue:
		return invalid("%s: the value of %s has %d bytes; the limit is %d", field, a.name, len(a.value), maxValue)
	case !utf8.ValidString(a.value) || strings.ContainsFunc(a.value, unicode.IsControl):
		return invalid("%s: the value of %s must be one line of text", field, a.name)
	}
	return nil
}

// checkWord also refuses what would not reach init as one argument. Init joins
// its arguments and splits them again at spaces. Until late in Android 14 it
// drops one with a second "=", and from then on a quote swallows those that follow.
func checkWord(field string, a arg) error {
	if err := checkPair(field, a); err != nil {
		return err
	}
	if strings.ContainsAny(a.value, `="`) || strings.ContainsFunc(a.value, unicode.IsSpace) {
		return invalid(`%s: the value of %s cannot hold a space, = or ", which redroid would read as the end of it`, field, a.name)
	}
	return nil
}
