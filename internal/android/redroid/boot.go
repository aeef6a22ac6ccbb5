// Package redroid holds all that the farm assumes about redroid, which is Android
// 9 to 16 in a container: how it is told to boot, how it is made ready, and what
// its failures mean. It is read from the source of redroid and of Android.
package redroid

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
)

// ADBPort is where adbd listens, on every address of the container.
const ADBPort = 5555

// SidecarName is answered by an Android's sidecar, with its own address. It shows
// whether Android uses the resolver that it was given.
const SidecarName = "sidecar.superfarm.invalid"

// GPUMode says what renders the screen.
type GPUMode string

// Redroid also has "auto", which would choose a card behind the farm's back.
const (
	GPUGuest GPUMode = "guest" // software
	GPUHost  GPUMode = "host"  // Mesa, on a render node of the host
	GPUVenus GPUMode = "venus" // a relay on the host; only an image or overlay made for it knows this
)

// Boot is what an Android is told as it starts. A field left zero is left to
// redroid. ADB always asks for a key: see KeyArchive.
type Boot struct {
	Screen api.ScreenSize
	// FPSProperty is a second argument to give the frame rate to, for an image that has its own.
	FPSProperty string
	GPUMode     GPUMode
	// GPUNode is the render node for GPUHost, such as /dev/dri/renderD128.
	GPUNode string
	// DNS are the resolvers. With none, redroid asks 8.8.8.8.
	DNS    []netip.Addr
	Serial string
	// Locale is the language until one is chosen on the device.
	Locale string
	// Props are the owner's properties. Only those named ro.* can be given at
	// boot: pass the same map in Setup, and Prepare sets the others.
	Props map[string]string
	// ExtraArgs are the owner's arguments, as NAME=VALUE. Of two with one name
	// the later counts, and either counts before Props.
	ExtraArgs []string
}

// An arg is one of init's arguments.
type arg struct{ name, value string }

// property returns the property that init sets for an argument's name.
func property(name string) string {
	if rest, ok := strings.CutPrefix(name, "androidboot."); ok {
		return "ro.boot." + rest
	}
	return name
}

// Args returns the container's command, which follows the image's entrypoint.
// Call Check first: Args leaves out whatever Check would refuse.
func (b Boot) Args() []string {
	// A property named ro.* is set once, so the first argument wins, and wins
	// over the image's build.prop too.
	var words []string
	seen := map[string]bool{}
	add := func(a arg) {
		if name := property(a.name); !seen[name] && checkWord("", a) == nil {
			seen[name] = true
			words = append(words, a.name+"="+a.value)
		}
	}
	for _, a := range b.own() {
		add(a)
	}
	for _, word := range slices.Backward(b.ExtraArgs) {
		if a, err := parseArg(word); err == nil {
			add(a)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Props)) {
		if atBoot(name) && checkProp(name, b.Props[name]) == nil {
			add(arg{name, b.Props[name]})
		}
	}
	// Linux 5.18 dropped ashmem, and older images do not fall back by themselves.
	add(arg{"androidboot.use_memfd", "1"})
	return words
}

func (b Boot) own() []arg {
	args := []arg{{"ro.adb.secure", "1"}}
	add := func(name, value string) {
		if value != "" {
			args = append(args, arg{name, value})
		}
	}
	number := func(name string, n int) {
		if n > 0 {
			add(name, strconv.Itoa(n))
		}
	}
	number("androidboot.redroid_width", b.Screen.Width)
	number("androidboot.redroid_height", b.Screen.Height)
	number("androidboot.redroid_dpi", b.Screen.DPI)
	number("androidboot.redroid_fps", b.Screen.FPS)
	if checkFPSProperty(b.FPSProperty) == nil {
		number(b.FPSProperty, b.Screen.FPS)
	}
	add("androidboot.redroid_gpu_mode", string(cmp.Or(b.GPUMode, GPUGuest)))
	add("androidboot.redroid_gpu_node", b.GPUNode)
	number("androidboot.redroid_net_ndns", len(b.DNS))
	for i, server := range b.DNS {
		add("androidboot.redroid_net_dns"+strconv.Itoa(i+1), server.Unmap().String())
	}
	add("androidboot.serialno", b.Serial)
	if b.Locale != "" {
		add("ro.product.locale", canonical(b.Locale))
	}
	return args
}

func canonical(locale string) string { return language.Raw.Make(locale).String() }

// Check refuses what redroid would misread or ignore, and what is not the owner's to set.
func (b Boot) Check() error {
	switch {
	case min(b.Screen.Width, b.Screen.Height, b.Screen.DPI, b.Screen.FPS) < 0:
		return invalid("the screen's size, density and frame rate cannot be negative")
	case !slices.Contains([]GPUMode{"", GPUGuest, GPUHost, GPUVenus}, b.GPUMode):
		return invalid("redroid has no GPU mode %.40q; give guest, host or venus", b.GPUMode)
	case b.GPUNode != "" && b.GPUMode != GPUHost:
		return invalid("gpu_node: this GPU mode uses no render node; remove it, or choose another gpu_mode")
	case b.GPUNode != "" && !isRenderNode(b.GPUNode):
		return invalid("gpu_node: %.60q is not a render node; one looks like /dev/dri/renderD128", b.GPUNode)
	case slices.ContainsFunc(b.DNS, func(a netip.Addr) bool { return !a.IsValid() || a.Zone() != "" }):
		return invalid("network.dns: each resolver must be a plain IP address")
	case len(b.ExtraArgs) > maxExtras || len(b.Props) > maxExtras:
		return invalid("there are too many extra boot arguments or properties; the limit is %d of each", maxExtras)
	}
	var err error
	if b.Locale != "" {
		err = device.CheckLocale(b.Locale)
	}
	if b.FPSProperty != "" {
		err = cmp.Or(err, checkFPSProperty(b.FPSProperty))
	}
	for _, a := range b.own() {
		err = cmp.Or(err, checkWord("the boot argument", a))
	}
	for _, word := range b.ExtraArgs {
		_, bad := parseArg(word)
		err = cmp.Or(err, bad)
	}
	for _, name := range slices.Sorted(maps.Keys(b.Props)) {
		err = cmp.Or(err, checkProp(name, b.Props[name]))
	}
	return err
}

func isRenderNode(node string) bool {
	minor, ok := strings.CutPrefix(node, "/dev/dri/renderD")
	_, err := strconv.ParseUint(minor, 10, 16)
	return ok && err == nil
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeValidation, format, args...)
}
