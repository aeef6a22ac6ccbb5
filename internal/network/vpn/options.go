package vpn

import (
	"cmp"
	"slices"
	"strings"
)

// An option is a setting of OpenVPN's that passed its checks.
type option struct {
	name string
	args []string
	// inline is the content of a file, in place of args.
	inline string
}

// options are in the order in which OpenVPN is to read them.
type options []option

// set adds an option, in place of any that it overrides.
func (o *options) set(add option) {
	// These add up, where the others replace.
	if add.name != "peer-fingerprint" && add.name != "pull-filter" && add.name != "setenv" && add.name != "verify-hash" {
		o.remove(add.name)
	}
	*o = append(*o, add)
}

func (o *options) remove(names ...string) {
	*o = slices.DeleteFunc(*o, func(old option) bool { return slices.Contains(names, old.name) })
}

func (o options) has(names ...string) bool {
	return slices.ContainsFunc(o, func(old option) bool { return slices.Contains(names, old.name) })
}

// arg returns the first argument of the named option, or "".
func (o options) arg(name string) string {
	for _, old := range o {
		if old.name == name && len(old.args) > 0 {
			return old.args[0]
		}
	}
	return ""
}

// write puts the files last, so that a reader finds the settings together.
func (o options) write(b *strings.Builder) {
	for _, opt := range o {
		if opt.inline == "" {
			b.WriteString(join(opt.name, opt.args...) + "\n")
		}
	}
	for _, opt := range o {
		if opt.inline != "" {
			b.WriteString("<" + opt.name + ">\n" + opt.inline + "</" + opt.name + ">\n")
		}
	}
}

const (
	defaultCiphers = "AES-256-GCM:AES-128-GCM:CHACHA20-POLY1305"
	// maxCipherList is the longest data-ciphers that OpenVPN takes.
	maxCipherList = 127
)

// modernise adds what OpenVPN 2.6 needs to do as older versions did with the
// same options. A second call changes nothing.
func (o *options) modernise() {
	// 2.6 ignores "cipher", and so finds none in common with an older server.
	if cipher := o.arg("cipher"); cipher != "" {
		list := cmp.Or(o.arg("data-ciphers"), defaultCiphers)
		if !slices.Contains(strings.Split(list, ":"), cipher) && len(list+":"+cipher) <= maxCipherList {
			o.set(option{name: "data-ciphers", args: []string{list + ":" + cipher}})
		}
		if !o.has("data-ciphers-fallback") {
			o.set(option{name: "data-ciphers-fallback", args: []string{cipher}})
		}
	}
	// After "comp-lzo no" it refuses a server that turns compression on. With
	// asym it reads compressed packets, and still sends none.
	if o.has("comp-lzo", "compress") && !o.has("allow-compression") {
		o.set(option{name: "allow-compression", args: []string{"asym"}})
	}
	// Some builds of OpenSSL have no DHE suites, and a list that matches nothing
	// is fatal. Those that are added come last, and are no weaker.
	if list := o.arg("tls-cipher"); strings.Contains(list, "DHE-") && !strings.Contains(list, "ECDHE") {
		if list += ":ECDHE+AESGCM"; len(join("tls-cipher", list)) <= maxLine {
			o.set(option{name: "tls-cipher", args: []string{list}})
		}
	}
	// OpenSSL 3 keeps these algorithms apart.
	o.remove("providers")
	named := strings.Split(o.arg("data-ciphers")+":"+o.arg("data-ciphers-fallback")+":"+o.arg("auth"), ":")
	if slices.ContainsFunc(named, isLegacy) {
		o.set(option{name: "providers", args: []string{"legacy", "default"}})
	}
}

func isLegacy(algorithm string) bool {
	family, mode, _ := strings.Cut(algorithm, "-")
	return slices.Contains([]string{"BF", "CAST", "CAST5", "DESX", "IDEA", "RC2", "SEED", "MD4", "WHIRLPOOL"}, family) ||
		family == "DES" && !strings.HasPrefix(mode, "EDE")
}
