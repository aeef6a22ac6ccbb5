package api

import "time"

// GPU is a graphics card of the host.
type GPU struct {
	Node   string `json:"node,omitempty" doc:"Its render node; empty if its driver makes none, and then no Android can use it."`
	PCI    string `json:"pci,omitempty" doc:"Its PCI address, which outlasts a reboot as the node may not."`
	Name   string `json:"name"`
	Vendor string `json:"vendor" enum:"intel,amd,nvidia,other"`
	Kind   string `json:"kind" enum:"igpu,dgpu,virtual"`
	Driver string `json:"driver,omitempty" doc:"The kernel's driver."`
	VRAMMB int    `json:"vram_mb,omitempty" doc:"Its own memory in MiB, if the driver tells."`
}

// GPUStatus is a card and what the farm makes of it.
type GPUStatus struct {
	GPU
	Share    int    `json:"share" doc:"The most Androids that the mode balanced puts on it."`
	Note     string `json:"note,omitempty" doc:"Why the modes auto and balanced pass over it."`
	Androids []int  `json:"androids,omitempty" doc:"Those of the caller's Androids that render on it."`
}

// GPUList is the host's cards.
type GPUList struct {
	Mode     string      `json:"mode" doc:"The setting gpu.mode."`
	GPUs     []GPUStatus `json:"gpus"`
	Software []int       `json:"software,omitempty" doc:"Those of the caller's Androids that render on the processor."`
}

// Capacity estimates how many Androids in containers the host can run at once.
type Capacity struct {
	Workload  string `json:"workload" enum:"video,light"`
	Renderer  string `json:"renderer" doc:"software, intel, amd, nvidia or other; several are joined by +."`
	Estimate  int    `json:"estimate" doc:"The least of the limits."`
	LimitedBy string `json:"limited_by" enum:"memory,cpu,gpu"`
	ByMemory  int    `json:"by_memory"`
	ByCPU     int    `json:"by_cpu"`
	ByGPU     *int   `json:"by_gpu,omitempty" doc:"Absent if the cards set no limit."`

	MemoryMB    int `json:"memory_mb"`
	AvailableMB int `json:"available_mb"`
	Threads     int `json:"threads"`

	Running  *int   `json:"running,omitempty" doc:"How many run now; only the daemon knows."`
	Over     string `json:"over,omitempty" doc:"Why one more does not fit."`
	Enforced bool   `json:"enforced" doc:"A start over capacity is refused, not warned of."`
	Note     string `json:"note,omitempty"`

	Cluster *ClusterCapacity `json:"cluster,omitempty" doc:"Only for a farm that has a cluster."`
}

// ClusterCapacity estimates how many Androids in pods the cluster can run at once.
type ClusterCapacity struct {
	Estimate int            `json:"estimate" doc:"By the requests of a pod with the farm's settings, as if nothing else ran on the nodes."`
	Nodes    []NodeCapacity `json:"nodes"`
	Running  *int           `json:"running,omitempty" doc:"How many run now; only the daemon knows."`
	Error    string         `json:"error,omitempty" doc:"Why the nodes could not be read."`
}

// NodeCapacity is one node's part of a ClusterCapacity.
type NodeCapacity struct {
	Name      string  `json:"name"`
	CPUs      float64 `json:"cpus" doc:"What it offers to pods."`
	MemoryMB  int     `json:"memory_mb"`
	Estimate  int     `json:"estimate"`
	LimitedBy string  `json:"limited_by,omitempty" doc:"The resource that runs out first, as Kubernetes names it."`
	Unfit     string  `json:"unfit,omitempty" doc:"Why it takes no Android."`
}

// HostCheck is one thing that the farm needs of its host.
type HostCheck struct {
	Check
	Group     string `json:"group"`
	NeededFor Need   `json:"needed_for" enum:"farm,containers,cluster,phones,extras" doc:"What suffers if it is not ok. Nothing else does."`
}

// Need is a use of the farm that asks something of the host.
type Need string

// The needs.
const (
	NeedFarm       Need = "farm" // with Androids of any kind
	NeedContainers Need = "containers"
	NeedCluster    Need = "cluster"
	NeedPhones     Need = "phones"
	NeedExtras     Need = "extras" // no Android depends on it
)

// DoctorReport says whether the host is fit to run a farm. A check's fix is a
// line for a shell.
type DoctorReport struct {
	Checks  []HostCheck `json:"checks"`
	Passed  bool        `json:"passed" doc:"No check failed."`
	Note    string      `json:"note,omitempty" doc:"What works in spite of the failures."`
	Checked time.Time   `json:"checked"`
	Millis  int64       `json:"ms"`
}

// HostMetrics says how busy the host is.
type HostMetrics struct {
	Threads     int        `json:"threads"`
	Load        [3]float64 `json:"load" doc:"The load averages of 1, 5 and 15 minutes."`
	MemoryMB    int        `json:"memory_mb"`
	AvailableMB int        `json:"available_mb"`
	SwapMB      int        `json:"swap_mb"`
	SwapFreeMB  int        `json:"swap_free_mb"`
}
