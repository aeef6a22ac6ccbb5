package main

import (
	"cmp"
	"iter"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// props are the properties that init has set. Each is set once.
type props map[string]string

func (p props) set(name, value string) {
	if _, taken := p[name]; !taken {
		p[name] = value
	}
}

func (p props) number(name string, otherwise int) int {
	if n, err := strconv.Atoi(p[name]); err == nil {
		return n
	}
	return otherwise
}

// readArgs does what redroid's init and its scripts do with the arguments.
func readArgs(args []string, version int) props {
	p := props{}
	for name, value := range pairs(strings.Join(args, " "), version) {
		if rest, ok := strings.CutPrefix(name, "androidboot."); ok {
			p.set("ro.boot."+rest, value)
		} else if strings.HasPrefix(name, "ro.") {
			p.set(name, value)
		}
	}
	p.set("ro.sf.lcd_density", cmp.Or(p["ro.boot.redroid_dpi"], "320"))
	if serial := p["ro.boot.serialno"]; serial != "" {
		p.set("ro.serialno", serial)
	}
	mode, node := cmp.Or(p["ro.boot.redroid_gpu_mode"], "guest"), p["ro.boot.redroid_gpu_node"]
	switch {
	case mode == "host", mode == "auto" && node != "":
		p.set("gralloc.gbm.device", node)
		p.set("ro.hardware.egl", "mesa")
		p.set("ro.hardware.gralloc", "gbm")
		p.set("ro.boot.redroid_fps", "30")
	case mode == "guest", mode == "auto":
		p.set("ro.hardware.egl", "angle")
		p.set("ro.hardware.gralloc", "redroid")
	}
	return p
}

// pairs splits a command line. From late in Android 14, quotes group words and a value
// may hold "=".
func pairs(line string, version int) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		quoted := false
		for _, word := range strings.FieldsFunc(line, func(r rune) bool {
			quoted = quoted != (r == '"' && version >= 14)
			return r == ' ' && !quoted
		}) {
			if version >= 14 {
				word = strings.ReplaceAll(word, `"`, "")
			} else if strings.Count(word, "=") != 1 {
				continue
			}
			if name, value, _ := strings.Cut(word, "="); !yield(name, value) {
				return
			}
		}
	}
}

// secure reports whether adbd asks for a key.
func (p props) secure() bool {
	return slices.Contains([]string{"1", "y", "yes", "on", "true"}, p["ro.adb.secure"])
}

// resolvers returns the DNS servers, which redroid keeps in a set sorted as text.
func (p props) resolvers() []string {
	var servers []string
	for i := range min(p.number("ro.boot.redroid_net_ndns", 0), 64) {
		if addr, err := netip.ParseAddr(p["ro.boot.redroid_net_dns"+strconv.Itoa(i+1)]); err == nil {
			servers = append(servers, addr.String())
		}
	}
	if servers == nil {
		return []string{"8.8.8.8"}
	}
	slices.Sort(servers)
	return slices.Compact(servers)
}
