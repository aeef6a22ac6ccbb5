package config

// Workdir is one of "workdirs".
type Workdir struct {
	Path   string   `json:"path" is:"required,immutable" doc:"The folder, as a whole path with no symbolic link in it."`
	Write  bool     `json:"write" default:"false" is:"immutable" doc:"Let its files be made, edited and deleted."`
	Binary bool     `json:"binary" default:"false" is:"immutable" doc:"Let its files be transferred byte for byte."`
	Tokens []string `json:"tokens" check:"name" is:"immutable" doc:"The only tokens that may use it, besides admins. With none, all may but those of leases."`
}

// Ingress is the group "ingress".
type Ingress struct {
	Enabled bool     `json:"enabled" default:"false" doc:"Let apps and files be added by URL."`
	Hosts   []string `json:"hosts" check:"domain" doc:"The hosts that a URL or a redirect may name, each by its exact name."`
	ChatGPT bool     `json:"chatgpt" default:"false" doc:"Also allow the hosts of ChatGPT's file parameters: oaisdmntpr, then letters and digits, then .blob.core.windows.net. Anyone can register such a name."`
	MaxMB   int      `json:"max_mb" default:"512" range:"1..16384" doc:"The largest download, in MiB."`
	Timeout Seconds  `json:"timeout" default:"300" range:"1..3600" doc:"Seconds that a download may take in all."`
}

// Bridge is the group "ai.bridge".
type Bridge struct {
	Socket  string  `json:"socket" default:"run/bridge.sock" is:"immutable" doc:"The Unix socket of sf bridge serve. A relative path starts at the farm home."`
	UID     int     `json:"uid" default:"0" range:"0..2147483647" is:"immutable" doc:"The user id under which the bridge may run, besides the daemon's own."`
	Timeout Seconds `json:"timeout" default:"1800" range:"1..86400" doc:"Seconds that a coding agent may take for one task."`
}
