package host

// Limit is a kernel setting that many Androids use up. `sf doctor` checks it,
// and `sf host apply` raises it.
type Limit struct {
	Check  string // the id of the doctor's check
	Sysctl string
	Min    int64
}

// AndroidPIDMax is the kernel.pid_max that an Android with 32-bit support sets,
// and needs. Before Linux 6.14 that holds for the whole host.
const AndroidPIDMax = 65535

// Limits returns the limits that the farm wants. A kernel may lack some.
func Limits() []Limit {
	return []Limit{
		{"inotify", "fs.inotify.max_user_instances", 8192},
		{"inotify", "fs.inotify.max_user_watches", 524288},
		{"pids", "kernel.pid_max", 4194304},
		{"pids", "kernel.threads-max", 65536},
		{"files", "fs.file-max", 2097152},
		{"neighbours", "net.ipv4.neigh.default.gc_thresh1", 1024},
		{"neighbours", "net.ipv4.neigh.default.gc_thresh2", 4096},
		{"neighbours", "net.ipv4.neigh.default.gc_thresh3", 8192},
	}
}

// Module is a feature of the kernel that the farm needs. `sf host apply` loads
// it beforehand, since a container cannot.
type Module struct {
	Check  string // the id of the doctor's check
	Name   string
	Option string // in the kernel's configuration, without CONFIG_
	// ForAndroid says that Android's netd uses it, and not the sidecar.
	ForAndroid bool
}

// Modules returns the modules that the farm wants, binder apart.
func Modules() []Module {
	return []Module{
		{"tun", "tun", "TUN", false},
		{"veth", "veth", "VETH", false},
		{"veth", "bridge", "BRIDGE", false},
		{"netfilter", "nf_tables", "NF_TABLES", false},
		{"netfilter", "nf_conntrack", "NF_CONNTRACK", false},
		{"netfilter", "nf_conntrack_netlink", "NF_CT_NETLINK", false},
		{"netfilter", "nf_nat", "NF_NAT", false},
		{"netfilter", "nft_ct", "NFT_CT", false},
		{"netfilter", "nft_nat", "NFT_NAT", false},
		{"netfilter", "nft_chain_nat", "NFT_NAT", false},
		{"netfilter", "nft_masq", "NFT_MASQ", false},
		{"netfilter", "nft_redir", "NFT_REDIR", false},
		{"netfilter", "nft_reject_inet", "NFT_REJECT_INET", false},
		{"netfilter", "iptable_filter", "IP_NF_FILTER", true},
		{"netfilter", "iptable_nat", "IP_NF_NAT", true},
		{"netfilter", "iptable_mangle", "IP_NF_MANGLE", true},
		{"netfilter", "iptable_raw", "IP_NF_RAW", true},
		{"netfilter", "ip6table_filter", "IP6_NF_FILTER", true},
		{"netfilter", "ip6table_mangle", "IP6_NF_MANGLE", true},
		{"netfilter", "ip6table_raw", "IP6_NF_RAW", true},
	}
}
