package config

// Leases is the group "leases".
type Leases struct {
	TTLSeconds             Seconds  `json:"ttl_seconds" default:"1800" range:"1..604800" doc:"How long a lease lasts unless it asks for another time."`
	MaxTTLSeconds          Seconds  `json:"max_ttl_seconds" default:"14400" range:"1..604800" doc:"The longest that a lease may last."`
	HeartbeatSeconds       Seconds  `json:"heartbeat_seconds" default:"600" range:"1..604800" doc:"A lease ends after so long without a request, unless it asks for a shorter time."`
	MaxAndroids            int      `json:"max_androids" default:"32" range:"1..1000" doc:"How many Androids one lease may have."`
	MaxActive              int      `json:"max_active" default:"100" range:"0..10000" doc:"How many leases are granted at once. With 0, the farm takes no request for one."`
	MaxPerToken            int      `json:"max_per_token" default:"32" range:"1..10000" doc:"How many of those one token may have."`
	MonthlyMinutes         int      `json:"monthly_minutes" default:"0" range:"0..1000000000" doc:"The device-minutes that all leases may take in a month. 0 is no limit."`
	MonthlyMinutesPerToken int      `json:"monthly_minutes_per_token" default:"0" range:"0..1000000000" doc:"The same for each token."`
	Snapshots              []string `json:"snapshots" check:"word" doc:"The snapshots from which a lease may have Androids made."`
	ProofHosts             []string `json:"proof_hosts" check:"word" doc:"The hosts, as HOST or HOST:PORT, that a proof may have the farm ask."`
	Keep                   int      `json:"keep" default:"200" range:"1..10000" doc:"How many ended leases are kept, with their trajectories."`
}
