package device

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Probe is a first look at a device.
type Probe struct {
	// Android is false for an adbd on some other system, which has a shell and files only.
	Android bool
	Booted  bool
	// Root says that the shell runs as root without su.
	Root bool
	// Identity names the running adbd, so that one device reached by two roads
	// is known as one. Serials cannot do that: clones share them. It changes
	// with each boot, and is empty if unknown.
	Identity string

	Release, Model, Maker, Serial string
	SDK                           int
	ABIs                          []string
}

// probeLine works in any POSIX shell. Containers share their host's boot id,
// hence the pid namespace; the shell's parent is adbd.
func probeLine() string {
	var line strings.Builder
	line.WriteString(`command -v getprop >/dev/null && echo android=1; echo "uid=$(id -u)"; ` +
		`echo "boot=$(cat /proc/sys/kernel/random/boot_id)"; echo "ns=$(readlink /proc/self/ns/pid)"; echo "adbd=$PPID"`)
	for _, key := range []string{
		"sys.boot_completed", "ro.build.version.release", "ro.build.version.sdk",
		"ro.product.model", "ro.product.manufacturer", "ro.serialno", "ro.product.cpu.abilist",
	} {
		fmt.Fprintf(&line, `; echo "%s=$(getprop %[1]s)"`, key)
	}
	return line.String()
}

// Probe asks the device what it is, in one shell call.
func (d *Device) Probe(ctx context.Context) (Probe, error) {
	const what = "identify the device"
	facts := d.facts.Load()
	out, err := d.shell(ctx, call{what: what, line: probeLine(), limit: 64 << 10})
	if err != nil {
		return Probe{}, err
	}
	p, ok := parseProbe(string(out.Stdout))
	if !ok {
		return Probe{}, unreadable(what, out)
	}
	if p.Booted {
		facts.probe.Store(&p)
	}
	return p, nil
}

// known is Probe, answered from the cache once the device has booted.
func (d *Device) known(ctx context.Context) (Probe, error) {
	if p := d.facts.Load().probe.Load(); p != nil {
		return *p, nil
	}
	return d.Probe(ctx)
}

func parseProbe(s string) (Probe, bool) {
	get := func(key string) string {
		value, _ := field(s, key+"=")
		return printable(value)
	}
	p := Probe{
		Android: get("android") == "1",
		Booted:  get("sys.boot_completed") == "1",
		Root:    get("uid") == "0",
		Release: get("ro.build.version.release"),
		Model:   get("ro.product.model"),
		Maker:   get("ro.product.manufacturer"),
		Serial:  get("ro.serialno"),
		SDK:     number(get("ro.build.version.sdk")),
	}
	if abis := get("ro.product.cpu.abilist"); abis != "" {
		p.ABIs = strings.Split(abis, ",")
	}
	// Many phones' kernels have no pid namespaces, and need none to be told apart.
	if boot := get("boot"); boot != "" {
		p.Identity = boot + "/" + get("ns") + "/" + get("adbd")
	}
	_, answered := field(s, "uid=")
	return p, answered
}

// printable drops what a terminal would take for a command.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return -1
	}, s)
}

// number returns 0 for what is no number.
func number(s string) int {
	n, err := strconv.ParseInt(s, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

// Props returns the system properties that the shell may read.
func (d *Device) Props(ctx context.Context) (map[string]string, error) {
	const what = "read the system properties"
	text, err := d.text(ctx, command(what, "getprop"))
	if err != nil {
		return nil, err
	}
	props := ParseProps(text)
	if len(props) == 0 {
		return nil, unreadable(what, Output{})
	}
	return props, nil
}

// ParseProps reads getprop's "[key]: [value]" lines. A value can run over several lines.
func ParseProps(s string) map[string]string {
	props := map[string]string{}
	var key string
	var value []string
	for line := range strings.Lines(s) {
		line = strings.TrimRight(line, "\r\n")
		if k, v, ok := strings.Cut(line, "]: ["); ok && strings.HasPrefix(k, "[") {
			key, value, line = k[1:], nil, v
		}
		if key == "" {
			continue
		}
		line, last := strings.CutSuffix(line, "]")
		if value = append(value, line); last {
			props[key], key = strings.Join(value, "\n"), ""
		}
	}
	return props
}
