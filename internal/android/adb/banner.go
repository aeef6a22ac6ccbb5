package adb

import (
	"slices"
	"strings"
)

// Features lists the optional parts of the protocol that a peer speaks.
type Features []string

// Has reports whether f lists name.
func (f Features) Has(name string) bool { return slices.Contains(f, name) }

// serviceFeatures are the features that only change what flows inside a stream.
// adbd offers such services whatever the host announced, so they hold across
// any relay of streams. Others, such as delayed_ack, change the messages
// between two neighbours, and an unknown one may do so too.
var serviceFeatures = Features{
	"shell_v2", "cmd", "stat_v2", "ls_v2", "fixed_push_mkdir", "fixed_push_symlink_timestamp",
	"apex", "abb", "abb_exec", "remount_shell", "track_app", "app_info",
	"sendrecv_v2", "sendrecv_v2_brotli", "sendrecv_v2_lz4", "sendrecv_v2_zstd", "sendrecv_v2_dry_run_send",
}

// services returns those of f that are serviceFeatures.
func (f Features) services() Features {
	var kept Features
	for _, name := range f {
		if i := slices.Index(serviceFeatures, name); i >= 0 && !kept.Has(name) {
			kept = append(kept, serviceFeatures[i])
		}
	}
	return kept
}

// Banner is how a device introduces itself.
type Banner struct {
	Product, Model, Device string
	// Features are the device's. Accept announces only those that concern
	// services and drops those of the transport, such as delayed_ack, so a
	// relay may pass on its upstream's Features as they are.
	Features Features
}

func (b Banner) encode() []byte {
	value := func(text string) string {
		const limit = 91 // Android's PROP_VALUE_MAX, less its NUL
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(":;=", r) { // the format has no escapes
				return '_'
			}
			return r
		}, printable(text[:min(len(text), limit)]))
	}
	return []byte("device::ro.product.name=" + value(b.Product) +
		";ro.product.model=" + value(b.Model) +
		";ro.product.device=" + value(b.Device) +
		";features=" + strings.Join(b.Features.services(), ","))
}

// parseBanner reads "state:serial:key=value;...". The state is "device" when
// Android runs, and otherwise a mode such as "recovery".
func parseBanner(payload []byte) (state string, features Features) {
	state, rest, _ := strings.Cut(strings.TrimRight(string(payload), "\x00"), ":")
	_, properties, _ := strings.Cut(rest, ":")
	for property := range strings.SplitSeq(properties, ";") {
		if list, ok := strings.CutPrefix(property, "features="); ok {
			features = parseFeatures(list)
		}
	}
	return state, features
}

func parseFeatures(list string) Features {
	return Features(strings.Split(strings.TrimSpace(list), ",")).services()
}
