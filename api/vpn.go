package api

// Profile is a stored VPN profile, without its keys.
type Profile struct {
	Name       string   `json:"name"`
	Provider   string   `json:"provider" doc:"openvpn or wireguard. Empty with an error."`
	Remotes    []Remote `json:"remotes"`
	DNS        []string `json:"dns" doc:"The resolvers that it names."`
	Dropped    []string `json:"dropped" doc:"The names of the settings that were left out of it."`
	NeedsLogin bool     `json:"needs_login" doc:"It takes stored credentials."`
	UsedBy     Users    `json:"used_by"`
	Error      string   `json:"error,omitempty" doc:"Why a file that was put in the farm by hand cannot be used."`
}

// Remote is a server of a profile.
type Remote struct {
	Host  string `json:"host"`
	Port  int    `json:"port"`
	Proto string `json:"proto" enum:"udp,tcp"`
}

// Users is what depends on a profile, on credentials or on a gateway.
type Users struct {
	Androids []int    `json:"androids,omitempty" doc:"Of those that the caller reaches."`
	Gateways []string `json:"gateways,omitempty"`
	Settings []string `json:"settings,omitempty"`
}

// ProfileList is the stored profiles, by name.
type ProfileList struct {
	Profiles []Profile `json:"profiles"`
}

// ProfileImport says what became of each profile in an upload.
type ProfileImport struct {
	Profiles []ImportedProfile `json:"profiles"`
	Refused  []RefusedFile     `json:"refused"`
	Warnings []string          `json:"warnings"`
}

// ImportedProfile is a profile and the file that it came from.
type ImportedProfile struct {
	Profile
	File    string        `json:"file"`
	Outcome ImportOutcome `json:"outcome" enum:"added,renamed,replaced,unchanged"`
}

// ImportOutcome is how an import met the profiles that were there.
type ImportOutcome string

// The outcomes of an import.
const (
	ImportAdded     ImportOutcome = "added"
	ImportRenamed   ImportOutcome = "renamed" // added, with a number, since another has its name
	ImportReplaced  ImportOutcome = "replaced"
	ImportUnchanged ImportOutcome = "unchanged"
)

// RefusedFile is a file that was not imported.
type RefusedFile struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Credentials is a stored user name and password. Neither is ever given out:
// with some providers the user name is the secret.
type Credentials struct {
	Name   string `json:"name"`
	UsedBy Users  `json:"used_by"`
}

// CredentialsList is the stored credentials, by name.
type CredentialsList struct {
	Credentials []Credentials `json:"credentials"`
	Default     string        `json:"default" doc:"The name that an Android's own tunnel uses: the setting network.vpn.credentials."`
}

// CredentialsRequest stores a user name and a password.
type CredentialsRequest struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

// Gateway is a tunnel that Androids share.
type Gateway struct {
	Name        string `json:"name"`
	Provider    string `json:"provider"`
	Profile     string `json:"profile"`
	Credentials string `json:"credentials"`
	GatewayState
	UsedBy  Users  `json:"used_by"`
	Warning string `json:"warning,omitempty" doc:"Why its state is not known, or what is left to do."`
}

// GatewayList is the gateways, by name.
type GatewayList struct {
	Gateways []Gateway `json:"gateways"`
}

// GatewayRequest defines a gateway.
type GatewayRequest struct {
	Profile     string `json:"profile"`
	Provider    string `json:"provider,omitempty" doc:"The profile's if left out."`
	Credentials string `json:"credentials,omitempty" doc:"If left out, as it was, or else default."`
	Subnet      string `json:"subnet,omitempty" doc:"If left out, as it was, or else one from docker.subnet_pool."`
}

// NetList is the networks of some Androids.
type NetList struct {
	Instances []InstanceNet `json:"instances"`
}

// InstanceNet is an Android and its network.
type InstanceNet struct {
	ID    int        `json:"id"`
	Name  string     `json:"name"`
	State State      `json:"state"`
	Net   *NetStatus `json:"net,omitempty" doc:"Only where the farm controls the network."`
}

// RotateRequest moves Androids to other exits.
type RotateRequest struct {
	Selector string `json:"selector"`
}
