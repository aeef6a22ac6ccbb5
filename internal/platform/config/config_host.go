package config

// Docker is the group "docker".
type Docker struct {
	Binary      string  `json:"binary" default:"docker" is:"active,restart,immutable" doc:"Another docker program, such as a wrapper, whose current context then names the engine's socket. It is not asked if its file is called docker, or while docker.host or $DOCKER_HOST is set. If it gives no answer as the daemon starts, Docker is unavailable."`
	Host        string  `json:"host" check:"word" is:"active,restart,immutable" doc:"The socket of the Docker Engine on this machine, as unix:///PATH. Empty follows $DOCKER_HOST, then docker.binary, then /var/run/docker.sock."`
	Privileged  bool    `json:"privileged" default:"true" is:"active" doc:"Run Androids privileged, as redroid needs. Off, they get the capabilities but no device: that is for testing a farm on an engine that cannot run privileged containers."`
	SidecarBase string  `json:"sidecar_base" default:"alpine:3.22.1@sha256:4bcff63911fcb4448bd4fdacec207030997caf25e9bea4045fa6c8c44de311d1" check:"word" is:"active" doc:"The image that the network sidecar is built on. It must have OpenVPN, or Alpine's apk to add it."`
	NamePrefix  string  `json:"name_prefix" default:"sf" check:"name" is:"active,restart" doc:"What the names of the farm's containers, volumes and networks start with."`
	StopTimeout Seconds `json:"stop_timeout" default:"10" range:"0..3600" is:"active" doc:"Seconds that a container gets to stop before it is killed."`
	SubnetPool  string  `json:"subnet_pool" default:"10.213.0.0/16" check:"cidr" is:"active" doc:"The range that the farm's networks are taken from."`
	LogMaxSize  string  `json:"log_max_size" default:"10m" check:"size" is:"active" doc:"The size at which a container's log starts a new file."`
	LogMaxFiles int     `json:"log_max_files" default:"2" range:"1..1000" is:"active" doc:"How many files of a container's log are kept."`
}

// Resources is the group "resources".
type Resources struct {
	CPUs                float64 `json:"cpus" default:"2" range:"0..1024" doc:"Processor threads for one Android; 0 is no limit."`
	MemoryMB            int     `json:"memory_mb" default:"1536" range:"0..1048576" doc:"MiB of memory for one Android; 0 is no limit."`
	MemorySwapMB        int     `json:"memory_swap_mb" default:"2560" range:"-1..1048576" doc:"MiB of memory and swap together; -1 is no limit."`
	MemoryReservationMB int     `json:"memory_reservation_mb" default:"0" range:"0..1048576" doc:"MiB that an Android keeps when the host runs short."`
	CPUPinning          string  `json:"cpu_pinning" default:"none" choices:"none|spread|performance|efficiency" doc:"Which cores an Android is tied to."`
	CPUShares           int     `json:"cpu_shares" default:"0" range:"0..262144" doc:"An Android's weight when processors are scarce; 0 is Docker's default."`
	PIDsLimit           int     `json:"pids_limit" default:"4096" range:"-1..4194304" doc:"The most processes and threads in one Android; 0 or -1 is no limit."`
	ShmMB               int     `json:"shm_mb" default:"64" range:"0..1048576" doc:"The size of /dev/shm, in MiB."`
	OOMScoreAdj         int     `json:"oom_score_adj" default:"0" range:"-1000..1000" doc:"How readily the kernel kills an Android when memory runs out."`
}

// GPU is the group "gpu".
type GPU struct {
	Mode                     string     `json:"mode" default:"auto" choices:"auto|balanced|software|igpu|dgpu|intel|amd|nvidia" doc:"What renders an Android's screen."`
	Prefer                   string     `json:"prefer" default:"dgpu" choices:"dgpu|igpu" doc:"The kind of card that auto tries first."`
	RenderNode               string     `json:"render_node" check:"word" doc:"The one card to use, by render node or PCI address."`
	Assignment               string     `json:"assignment" default:"round-robin" choices:"round-robin|first|least-instances" doc:"How Androids are spread over cards of one kind."`
	VRAMReserveMB            int        `json:"vram_reserve_mb" default:"1536" range:"0..1048576" doc:"MiB of each card's memory that are left to the host."`
	ClearShaderCacheOnChange bool       `json:"clear_shader_cache_on_change" default:"true" doc:"Clear an Android's shader cache when its card changes."`
	Balance                  GPUBalance `json:"balance" doc:"The mode balanced."`
	NVIDIA                   NVIDIA     `json:"nvidia" doc:"NVIDIA cards, which Androids reach through a relay."`
}

// GPUBalance is the group "gpu.balance".
type GPUBalance struct {
	PerIGPU  int    `json:"per_igpu" default:"0" range:"0..10000" doc:"The most Androids on an integrated card; 0 leaves it to the farm."`
	PerDGPU  int    `json:"per_dgpu" default:"0" range:"0..10000" doc:"The most Androids on a discrete card; 0 leaves it to the farm."`
	Overflow string `json:"overflow" default:"software" choices:"software|refuse" doc:"What happens when every card is full."`
}

// NVIDIA is the group "gpu.nvidia".
type NVIDIA struct {
	RuntimeDir   string `json:"runtime_dir" doc:"The folder of the graphics drivers for Android."`
	RelayDir     string `json:"relay_dir" is:"immutable" doc:"The folder of the relay program."`
	SocketDir    string `json:"socket_dir" default:"/run/superfarm/venus" doc:"The folder of the relay's sockets."`
	ICD          string `json:"icd" default:"/usr/share/vulkan/icd.d/nvidia_icd.json" is:"immutable" doc:"The Vulkan driver that the relay loads."`
	Debug        bool   `json:"debug" default:"false" doc:"Have the relay log in detail."`
	IsolateCards bool   `json:"isolate_cards" default:"true" doc:"Let each relay see only its own card."`
}

// Device is the group "device".
type Device struct {
	Profile            string            `json:"profile" default:"random" choices:"random|none|samsung-s23-ultra|samsung-s23|samsung-s22|samsung-s21-fe|samsung-a54|samsung-a53|samsung-a34|samsung-a14|samsung-m33|xiaomi-13|xiaomi-12|redmi-note-12|redmi-note-11|poco-x5-pro|poco-f5|oneplus-11|oneplus-10-pro|oneplus-9|oppo-find-x5-pro|realme-gt|vivo-v27|vivo-y36|sony-xperia-1-iv|sony-xperia-5-iv|asus-zenfone-9|nothing-phone-1|honor-90|nubia-redmagic-8-pro|fairphone-4" note:"sets only the screen, and disguises nothing: an Android never claims to be another maker's phone" doc:"A preset, which gives an Android the screen of that phone; random and none leave the screen to android.width and its like. It disguises nothing: an Android never claims to be another maker's phone."`
	RandomizeAndroidID bool              `json:"randomize_android_id" default:"true" doc:"Give each Android its own Android id."`
	Locale             string            `json:"locale" default:"en-US" check:"locale" doc:"The language and region of containers and pods."`
	Timezone           string            `json:"timezone" check:"timezone" doc:"The time zone of containers and pods, such as Europe/Berlin. Empty is the host's."`
	Geo                string            `json:"geo" check:"geo" doc:"The location of containers and pods, as latitude,longitude."`
	ExtraProps         map[string]string `json:"extra_props" doc:"More system properties for containers and pods. Those that would name another maker's phone are refused."`
}

// Stream is the group "stream".
type Stream struct {
	ThumbnailFPS    float64  `json:"thumbnail_fps" default:"1" range:"0.01..60" doc:"Frames per second of a thumbnail."`
	ThumbnailWidth  int      `json:"thumbnail_width" default:"240" range:"16..3840" doc:"A thumbnail's width in pixels."`
	LiveFPS         float64  `json:"live_fps" default:"8" range:"0.1..120" doc:"Frames per second of a live view."`
	JPEGQuality     int      `json:"jpeg_quality" default:"60" range:"1..100" doc:"The quality of JPEG frames."`
	MaxViewers      int      `json:"max_viewers" default:"64" range:"1..10000" doc:"How many live views may be open."`
	ScrcpyBitrate   string   `json:"scrcpy_bitrate" default:"2M" check:"size" doc:"The video's bits per second."`
	ScrcpyMaxSize   int      `json:"scrcpy_max_size" default:"720" range:"0..7680" doc:"The video's longer side in pixels; 0 is the screen's."`
	ScrcpyMaxFPS    int      `json:"scrcpy_max_fps" default:"20" range:"0..240" doc:"The video's frames per second; 0 is no limit."`
	ScrcpyExtraArgs []string `json:"scrcpy_extra_args" doc:"More arguments for scrcpy."`
	H264            string   `json:"h264" default:"auto" choices:"auto|on|off" doc:"Whether live views are H.264 video."`
}

// Media is the group "media".
type Media struct {
	Camera Camera `json:"camera" is:"active" doc:"Virtual cameras."`
	Audio  Audio  `json:"audio" doc:"Listening to an Android."`
}

// Camera is the group "media.camera".
type Camera struct {
	Enabled         bool   `json:"enabled" default:"false" doc:"Give Androids in containers a camera and a microphone, from their next start."`
	Slots           int    `json:"slots" default:"32" range:"1..256" doc:"How many video devices the host makes, for the Androids from 1 on."`
	DeviceBase      int    `json:"device_base" default:"100" range:"0..255" doc:"Android N gets the video device of this number plus N."`
	Width           int    `json:"width" default:"640" range:"16..7680" doc:"The picture's width in pixels."`
	Height          int    `json:"height" default:"360" range:"16..7680" doc:"The picture's height in pixels."`
	FPS             int    `json:"fps" default:"20" range:"1..120" doc:"The camera's frames per second."`
	Quality         int    `json:"quality" default:"5" range:"1..31" doc:"The picture's compression; lower is better."`
	Mirror          bool   `json:"mirror" default:"true" doc:"Flip the picture, as a front camera does."`
	RTMPBind        string `json:"rtmp_bind" default:"127.0.0.1" check:"host" doc:"The address that takes an RTMP feed."`
	RTMPAllowRemote bool   `json:"rtmp_allow_remote" default:"false" doc:"Allow an rtmp_bind that is not loopback. RTMP asks for the stream key, but is not encrypted."`
	RTMPPort        int    `json:"rtmp_port" default:"1935" range:"0..65535" doc:"The port that takes an RTMP feed; 0 picks a free one."`
	HALOverlay      string `json:"hal_overlay" doc:"The folder of the camera HAL for the default version, in place of overlays/camera/VERSION. It may instead hold a folder for each version."`
}

// Audio is the group "media.audio".
type Audio struct {
	ListenBufferMS int `json:"listen_buffer_ms" default:"200" range:"0..10000" is:"active" doc:"Milliseconds of sound to buffer."`
	ListenVolume   int `json:"listen_volume" default:"15" range:"0..100" is:"active" doc:"The media volume of the Android that sf listen plays, unless it is an attached phone."`
}
