package api

// Setting describes one key of config.yaml.
type Setting struct {
	Key         string   `json:"key" doc:"The dotted key. A part in angle brackets stands for a name of your choice."`
	Type        string   `json:"type" enum:"string,integer,number,boolean,list,map"`
	Default     any      `json:"default"`
	Choices     []string `json:"choices,omitempty" doc:"The only values allowed; for a list, the only items."`
	Min         *float64 `json:"min,omitempty"`
	Max         *float64 `json:"max,omitempty"`
	Description string   `json:"description"`
	Restart     bool     `json:"restart" doc:"A change takes effect when the daemon next starts."`
	Immutable   bool     `json:"immutable" doc:"The API refuses to change it, because it chooses a program or library to run."`
	Active      bool     `json:"active" doc:"This version reads it. Other settings are checked and stored, and have no effect."`
}

// SettingList is every setting, in the order of the reference page.
type SettingList struct {
	Settings []Setting `json:"settings"`
}

// ConfigView is the farm's settings as they now stand.
type ConfigView struct {
	Config          map[string]any `json:"config" doc:"The settings, nested as in config.yaml."`
	Notes           []string       `json:"notes,omitempty" doc:"Settings that are set but have no effect."`
	RestartRequired []string       `json:"restart_required,omitempty" doc:"Changed keys that take effect when the daemon next starts."`
}

// ConfigPatch changes settings.
type ConfigPatch struct {
	Patch map[string]any `json:"patch" doc:"A JSON merge patch (RFC 7396): null returns a setting to its default."`
}
