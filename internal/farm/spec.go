package farm

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
)

// operatorFields are the fields that a caller who is no admin may choose. All
// others, and so any added later, take an admin: they decide what code runs on
// the host, which data it gets and where its traffic goes.
var operatorFields = []string{
	"name", "tags", "notes", "autostart", "android_version", "width", "height", "dpi", "fps", "gpu_mode",
	"resources.cpus", "resources.memory_mb", "resources.memory_swap_mb",
	"device.profile", "device.locale", "device.timezone", "device.geo", "sim.faults",
}

// farmFields are the fields that the farm acts on whatever the runtime.
var farmFields = []string{"name", "tags", "notes", "autostart", "reset.policy", "reset.snapshot"}

// maxItems is the limit on each list and map of a spec.
const maxItems = 64

var noRoot = regexp.MustCompile(`(?i)no.root`)

func mayChoose(caller *auth.Caller, before, after api.Spec) error {
	for _, field := range changedFields(before, after) {
		// Without this, an operator could give back the su that an admin took away.
		guardsRoot := field == "sim.faults" && noRoot.MatchString(strings.Join(before.Sim.Faults, ","))
		if guardsRoot || !slices.Contains(operatorFields, field) {
			if err := caller.Require(api.ScopeAdmin, "choose "+field); err != nil {
				return err
			}
		}
	}
	return nil
}

// ignoredFields warns of the fields that are set and that the runtime does not act on.
func ignoredFields(spec api.Spec, info runtime.Info) []string {
	ignored := slices.DeleteFunc(changedFields(api.Spec{}, spec), func(field string) bool {
		return slices.Contains(farmFields, field) || slices.Contains(info.Honours, field) || field == "network.mode"
	})
	if len(ignored) == 0 {
		return []string{}
	}
	return []string{fmt.Sprintf("%s ignores %s", info.Noun, strings.Join(ignored, ", "))}
}

// tidySpec makes ordinary variants of a value the same.
func tidySpec(spec *api.Spec) {
	// The checks of settings pass any letter case and spaces around a value, and those who use it do not.
	network, device := &spec.Network, &spec.Device
	for _, text := range []*string{
		&spec.Name, &spec.AndroidVersion, &network.Gateway, &network.Proxy, &network.ProxyCredentials, &device.Locale, &device.Timezone, &device.Geo,
	} {
		*text = strings.TrimSpace(*text)
	}
	for _, word := range []*string{&spec.Reset.Policy, &spec.GPUMode, &network.Mode, &device.Profile, &device.AndroidID} {
		*word = strings.ToLower(strings.TrimSpace(*word))
	}
	var tags []string
	for _, tag := range spec.Tags {
		tags = append(tags, strings.ToLower(strings.TrimSpace(tag)))
	}
	slices.Sort(tags)
	spec.Tags = slices.Compact(tags)
}

// checkSpec refuses the first field that is out of bounds, or that promises
// something that the runtime cannot keep.
func checkSpec(s api.Spec, info runtime.Info) error {
	return cmp.Or(
		checkText("name", s.Name, 64, ""),
		checkText("notes", s.Notes, 4096, "\n\t"),
		checkEach("tags", s.Tags, tagPattern),
		checkAsSetting("android_version", "android.default_version", s.AndroidVersion),
		checkRange("width", s.Width, 240, 3840),
		checkRange("height", s.Height, 320, 3840),
		checkRange("dpi", s.DPI, 80, 640),
		checkRange("fps", s.FPS, 5, 120),
		imagePattern.check("image", s.Image),
		volumePattern.check("data_volume", s.DataVolume),
		checkAsSetting("gpu_mode", "gpu.mode", s.GPUMode),
		wordPattern.check("gpu_node", s.GPUNode),
		checkAsSetting("node_selector", "kubernetes.node_selector", s.NodeSelector),
		checkEach("extra_boot_args", s.ExtraBootArgs, wordPattern),
		checkProps("extra_props", s.ExtraProps),
		checkRange("resources.cpus", s.Resources.CPUs, 0.1, 1024),
		checkRange("resources.memory_mb", s.Resources.MemoryMB, 256, 1<<20),
		checkRange("resources.memory_swap_mb", s.Resources.MemorySwapMB, 0, 1<<20),
		cpuSetPattern.check("resources.cpuset", s.Resources.CPUSet),
		checkNetwork(s.Network, info),
		checkAsSetting("device.profile", "device.profile", s.Device.Profile),
		androidIDPattern.check("device.android_id", s.Device.AndroidID),
		serialPattern.check("device.serial", s.Device.Serial),
		checkProps("device.props", s.Device.Props),
		checkAsSetting("device.locale", "device.locale", s.Device.Locale),
		checkAsSetting("device.timezone", "device.timezone", s.Device.Timezone),
		checkAsSetting("device.geo", "device.geo", s.Device.Geo),
		checkFaults(s.Sim.Faults, info),
		checkReset(s.Reset, info.Attached),
	)
}

// pattern is a form of text, and that form in words.
type pattern struct {
	re    *regexp.Regexp
	limit int
	words string
}

var (
	tagPattern       = pattern{regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]*$`), 32, "letters, digits and _ . -, starting with a letter or a digit"}
	volumePattern    = pattern{regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]+$`), 128, "a volume's name, never a path: letters, digits and _ . -"}
	imagePattern     = pattern{regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./:@-]*$`), 512, "an image's name, such as redroid/redroid:13.0.0-latest"}
	wordPattern      = pattern{regexp.MustCompile(`^[!-~]+$`), 256, "printable ASCII without spaces"}
	cpuSetPattern    = pattern{regexp.MustCompile(`^\d+(-\d+)?(,\d+(-\d+)?)*$`), 256, "a list of CPUs such as 0-3,8"}
	androidIDPattern = pattern{regexp.MustCompile(`^[0-9a-f]{16}$`), 16, "16 hexadecimal digits"}
	serialPattern    = pattern{regexp.MustCompile(`^[A-Za-z0-9]+$`), 32, "letters and digits"}
	propPattern      = pattern{regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@:-]*$`), 128, "a property's name, such as ro.hardware.egl"}
)

// check accepts the empty text, which means that a field is not set.
func (p pattern) check(field, text string) error {
	if text == "" {
		return nil
	}
	return p.require(field, text)
}

func (p pattern) require(field, text string) error {
	if len(text) > p.limit || !p.re.MatchString(text) {
		return api.Errorf(api.CodeValidation, "%s: %.60q will not do; use %s (at most %d characters)", field, text, p.words, p.limit)
	}
	return nil
}

func checkEach(field string, items []string, p pattern) error {
	if len(items) > maxItems {
		return api.Errorf(api.CodeValidation, "%s: %d are too many; the limit is %d", field, len(items), maxItems)
	}
	for _, item := range items {
		if err := p.require(field, item); err != nil {
			return err
		}
	}
	return nil
}

func checkProps(field string, props map[string]string) error {
	names := slices.Sorted(maps.Keys(props))
	err := checkEach(field, names, propPattern)
	for _, name := range names {
		err = cmp.Or(err, checkText(field+"."+name, props[name], 91, "")) // Android's PROP_VALUE_MAX
	}
	return err
}

func checkText(field, text string, limit int, allowed string) error {
	if n := utf8.RuneCountInString(text); n > limit {
		return api.Errorf(api.CodeValidation, "%s: %d characters are too many; the limit is %d", field, n, limit)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune(allowed, r) }) {
		return api.Errorf(api.CodeValidation, "%s: remove the control characters from %.60q", field, text)
	}
	return nil
}

func checkRange[T int | float64](field string, value *T, least, most T) error {
	if value != nil && (*value < least || *value > most) {
		return api.Errorf(api.CodeValidation, "%s: %v is not from %v to %v", field, *value, least, most)
	}
	return nil
}

// checkAsSetting holds a field to the rules of the setting that it overrides.
func checkAsSetting(field, setting, value string) error {
	if value == "" {
		return nil
	}
	if err := config.Check(setting, value); err != nil {
		return api.Errorf(api.CodeValidation, "%s: %w", field, err)
	}
	return nil
}

// checkNetwork refuses what the runtime cannot enforce. A warning would not do:
// whoever asks for a VPN must never get a direct connection instead.
func checkNetwork(n api.NetworkSpec, info runtime.Info) error {
	if err := cmp.Or(
		checkAsSetting("network.mode", "network.mode", n.Mode),
		checkText("network.vpn_profile", n.VPNProfile, 256, ""),
		checkAsSetting("network.gateway", "network.gateway", n.Gateway),
		checkAsSetting("network.proxy", "network.proxy", n.Proxy),
		checkAsSetting("network.proxy_credentials", "network.proxy_credentials", n.ProxyCredentials),
	); err != nil {
		return err
	}
	for _, asked := range [][2]string{{n.Mode, n.Mode}, {"vpn", n.VPNProfile}, {"gateway", n.Gateway}, {"proxy", n.Proxy}} {
		switch mode := asked[0]; {
		case asked[1] == "" || mode == "direct" || slices.Contains(info.NetworkModes, mode):
		case info.LackedModes[mode] != "":
			return api.Errorf(api.CodeRefused, "network: %s cannot have the mode %s: %s", info.Noun, mode, info.LackedModes[mode])
		default:
			return api.Errorf(api.CodeRefused, "network: the farm does not control the network of %s, so it cannot have the mode %s", info.Noun, mode)
		}
	}
	return nil
}

func checkFaults(faults []string, info runtime.Info) error {
	if len(faults) > 0 && !slices.Contains(info.Honours, "sim.faults") {
		return api.Errorf(api.CodeRefused, "sim.faults: %s cannot be given faults; select only simulated Androids", info.Noun)
	}
	return checkEach("sim.faults", faults, wordPattern)
}
