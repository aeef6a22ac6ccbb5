package api

// Spec is what an owner chose for an Android. A field left unset follows the
// farm's settings. Most changes apply at the next start.
type Spec struct {
	Name           string            `json:"name,omitempty"`
	Tags           []string          `json:"tags,omitempty"`
	Notes          string            `json:"notes,omitempty"`
	Autostart      bool              `json:"autostart,omitempty" doc:"Start it whenever the daemon starts."`
	AndroidVersion string            `json:"android_version,omitempty"`
	Width          *int              `json:"width,omitempty"`
	Height         *int              `json:"height,omitempty"`
	DPI            *int              `json:"dpi,omitempty"`
	FPS            *int              `json:"fps,omitempty"`
	Image          string            `json:"image,omitempty"`
	DataVolume     string            `json:"data_volume,omitempty" doc:"An existing volume to adopt. The farm never deletes it."`
	GPUMode        string            `json:"gpu_mode,omitempty"`
	GPUNode        string            `json:"gpu_node,omitempty"`
	NodeSelector   string            `json:"node_selector,omitempty" doc:"For a pod, the labels that its node needs besides the farm's, as KEY=VALUE joined by commas."`
	Camera         *bool             `json:"camera,omitempty"`
	ExtraBootArgs  []string          `json:"extra_boot_args,omitempty"`
	ExtraProps     map[string]string `json:"extra_props,omitempty"`
	Resources      ResourceSpec      `json:"resources,omitzero"`
	Network        NetworkSpec       `json:"network,omitzero"`
	Device         DeviceSpec        `json:"device,omitzero"`
	Sim            SimSpec           `json:"sim,omitzero"`
	Reset          ResetSpec         `json:"reset,omitzero"`
}

// ResourceSpec limits what an Android may use.
type ResourceSpec struct {
	CPUs         *float64 `json:"cpus,omitempty"`
	MemoryMB     *int     `json:"memory_mb,omitempty"`
	MemorySwapMB *int     `json:"memory_swap_mb,omitempty"`
	CPUSet       string   `json:"cpuset,omitempty"`
}

// NetworkSpec chooses how an Android reaches the network.
type NetworkSpec struct {
	Mode             string `json:"mode,omitempty"`
	VPNProfile       string `json:"vpn_profile,omitempty"`
	Gateway          string `json:"gateway,omitempty"`
	Proxy            string `json:"proxy,omitempty"`
	ProxyCredentials string `json:"proxy_credentials,omitempty" doc:"The name of a stored user name and password."`
	Killswitch       *bool  `json:"killswitch,omitempty"`
}

// DeviceSpec is an Android's identity and place.
type DeviceSpec struct {
	Profile   string            `json:"profile,omitempty"`
	AndroidID string            `json:"android_id,omitempty"`
	Serial    string            `json:"serial,omitempty"`
	Props     map[string]string `json:"props,omitempty"`
	Locale    string            `json:"locale,omitempty"`
	Timezone  string            `json:"timezone,omitempty"`
	Geo       string            `json:"geo,omitempty"`
}

// SimSpec steers a simulated Android.
type SimSpec struct {
	Faults []string `json:"faults,omitempty" doc:"Such as slow=200ms or drop=0.05. They apply at once."`
}

// SimFault is a way in which a simulated Android can be told to misbehave.
type SimFault struct {
	Name    string `json:"name"`
	Example string `json:"example"`
	Summary string `json:"summary"`
}

// SimFaultList lists every SimFault.
type SimFaultList struct {
	Faults []SimFault `json:"faults"`
}

// DeviceProfile is a value for device.profile, which gives a container the screen of a phone.
type DeviceProfile struct {
	Name   string `json:"name"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	DPI    int    `json:"dpi"`
}

// DeviceProfileList is the profiles, sorted by name.
type DeviceProfileList struct {
	Profiles []DeviceProfile `json:"profiles"`
}
