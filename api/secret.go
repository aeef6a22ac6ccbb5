package api

import "time"

// The limits on the vault.
const (
	// MinSecretLength is the length, in characters, of the shortest value. A shorter one could not be masked.
	MinSecretLength = 4
	// MaxSecretBytes is the size of the longest value.
	MaxSecretBytes = 8192
	// MaxSecrets is how many the vault holds.
	MaxSecrets = 256
	// MaxSecretBindings is how many hosts, and how many packages, one secret can be bound to.
	MaxSecretBindings = 32
	// SecretReadsPerMinute is how often values can be read back, by all callers together.
	SecretReadsPerMinute = 5
)

// SecretKind says what a secret is for.
type SecretKind string

// The kinds of secret.
const (
	// SecretOrdinary is for flows and tools.
	SecretOrdinary SecretKind = "secret"
	// SecretModelKey is for model profiles alone. The API can list and remove one, and no more.
	SecretModelKey SecretKind = "model_key"
)

// SecretBindings says where a secret may go.
type SecretBindings struct {
	Hosts      []string `json:"hosts" required:"false" doc:"Where it may be sent: HOST or HOST:PORT, exactly, over HTTPS. Off loopback, plain HTTP needs http://HOST."`
	Packages   []string `json:"packages" required:"false" doc:"The apps that it may be typed into."`
	Resolvable bool     `json:"resolvable" required:"false" doc:"An admin may read it back."`
}

// Secret is an entry of the vault, without its value.
type Secret struct {
	Name string     `json:"name"`
	Kind SecretKind `json:"kind" enum:"secret,model_key"`
	SecretBindings
	Profiles  []string  `json:"profiles" doc:"The model profiles that name it."`
	UpdatedAt time.Time `json:"updated_at" doc:"When its value was last set."`
	Problem   string    `json:"problem,omitempty" doc:"Why it cannot be used, and what to do."`
}

// SecretList is the vault's entries, by name.
type SecretList struct {
	Secrets []Secret `json:"secrets"`
}

// SecretRequest stores a secret with these bindings and no others.
type SecretRequest struct {
	Value string `json:"value,omitempty" doc:"It may be left out to keep the stored value, but only to take bindings away."`
	SecretBindings
}

// SecretValue is a secret that was read back.
type SecretValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}
