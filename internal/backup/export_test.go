package backup

import "time"

var (
	KeptTables, EmptiedTables           = keptTables, emptiedTables
	KeptFolders, SecretFolders, LeftOut = keptFolders, secretFolders, leftOut
	AccessSecrets                       = accessSecrets
	LocalSettings, PlainSettings        = localSettings, plainSettings
	ToYAML, ParseSpec                   = toYAML, parseSpec
)

// Hurry makes scrypt cheap, and a scheduled round give up soon.
func Hurry() { workFactor, patience = 10, 2*time.Second }
