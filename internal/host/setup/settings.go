package setup

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// Limit is a kernel setting and the least that a farm wants it to be.
type Limit struct {
	Name string
	Min  int64
}

// Limits are the host's limits that all its Androids count against together.
//
// Forwarding is left to Docker, which closes the FORWARD chain only if it was
// the one to turn it on.
var Limits = []Limit{
	{"fs.inotify.max_user_instances", 8192},
	{"fs.inotify.max_user_watches", 1 << 20},
	{"fs.file-max", 1 << 21},
	{"kernel.pid_max", 1 << 22},
	{"net.ipv4.neigh.default.gc_thresh3", 16384},
	{"net.ipv4.neigh.default.gc_thresh2", 8192},
	{"net.ipv4.neigh.default.gc_thresh1", 4096},
	{"net.ipv6.neigh.default.gc_thresh3", 16384},
	{"net.ipv6.neigh.default.gc_thresh2", 8192},
	{"net.ipv6.neigh.default.gc_thresh1", 4096},
}

// Modules are loaded ahead, where the kernel has them, so that a boot does not
// depend on the kernel's own loading, which any unshielded Android turns off.
var Modules = []string{
	// The sidecar.
	"tun", "veth", "bridge", "nf_tables", "nf_conntrack", "nf_nat",
	"nft_chain_nat", "nft_counter", "nft_ct", "nft_masq", "nft_nat", "nft_redir", "nft_reject_inet",
	// Android's storage and shared memory.
	"fuse", "ashmem_linux", "system_heap",
	// From Android 15, apexd mounts the system's modules from files.
	"loop",
	// Android's netd, which uses the old iptables.
	"iptable_filter", "iptable_mangle", "iptable_nat", "iptable_raw", "ipt_REJECT",
	"ip6table_filter", "ip6table_mangle", "ip6table_raw", "ip6t_REJECT", "ip6t_rpfilter",
	"xt_CT", "xt_IDLETIMER", "xt_MASQUERADE", "xt_NFLOG", "xt_TCPMSS", "xt_bpf", "xt_connmark", "xt_limit",
	"xt_mark", "xt_owner", "xt_policy", "xt_quota", "xt_state", "xt_tcpudp", "xt_u32",
	"nfnetlink_log", "nf_conntrack_netlink", "xfrm_user", "tcp_diag", "udp_diag",
}

// Settings is all that root is told of a farm. The boot unit of one version holds
// it for that version's own copy of sf.
type Settings struct {
	KSM        bool        `json:"ksm"`
	Swappiness int         `json:"swappiness"`
	ZRAM       config.ZRAM `json:"zram"`
	SocketDir  string      `json:"socket_dir"`
	Cameras    Cameras     `json:"cameras,omitzero"`
	// Owner is the user id of the farm's daemon.
	Owner int `json:"owner"`
}

// Wanted returns what a farm's settings ask of the host.
func Wanted(cfg *config.Config, owner int) Settings {
	p := cfg.Performance
	s := Settings{KSM: p.KSM, Swappiness: p.Swappiness, ZRAM: p.ZRAM, SocketDir: cfg.GPU.NVIDIA.SocketDir, Owner: owner}
	if camera := cfg.Media.Camera; camera.Enabled {
		s.Cameras = Cameras{Slots: camera.Slots, Base: camera.DeviceBase}
	}
	return s
}

// String returns the text that ParseSettings reads.
func (s Settings) String() string {
	text, _ := json.Marshal(s) // it holds only numbers and strings
	return string(text)
}

// ParseSettings reads settings, and holds them to the rules of config.yaml.
func ParseSettings(text string) (Settings, error) {
	s := Wanted(config.Default(), 0)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil || s.Owner < 0 {
		return Settings{}, api.Errorf(api.CodeValidation, "%.80q is not what sf passes to root; run `sf host apply` without it", text)
	}
	for key, value := range map[string]string{
		"performance.swappiness":        strconv.Itoa(s.Swappiness),
		"performance.zram.size_percent": strconv.Itoa(s.ZRAM.SizePercent),
		"performance.zram.algorithm":    s.ZRAM.Algorithm,
		"media.camera.slots":            strconv.Itoa(cmp.Or(s.Cameras.Slots, 1)),
		"media.camera.device_base":      strconv.Itoa(s.Cameras.Base),
	} {
		if err := config.Check(key, value); err != nil {
			return Settings{}, api.Errorf(api.CodeValidation, "%s: %w", key, err)
		}
	}
	return s, nil
}
