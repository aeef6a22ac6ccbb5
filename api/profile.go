package api

// AppRules is what a profile knows of an app. An element is written as in a
// flow: a string such as "id:save", or an object.
type AppRules struct {
	Roles    map[string]any `json:"roles,omitzero" doc:"Elements by name."`
	Overlays []OverlayRule  `json:"overlays,omitzero"`
	NeverTap []any          `json:"never_tap,omitzero" doc:"Elements that no run taps."`
	Notes    string         `json:"notes,omitempty"`
}

// OverlayRule says how to close a pop-up.
type OverlayRule struct {
	Name          string `json:"name"`
	Guard         any    `json:"guard" doc:"An element that only this pop-up shows."`
	Dismiss       any    `json:"dismiss,omitempty" doc:"The element to tap."`
	Key           string `json:"key,omitempty" doc:"back, instead of dismiss."`
	MaxDismissals int    `json:"max_dismissals,omitempty" doc:"In one run; 2 if left out."`
}

// AppProfile is what holds for every run in one app.
type AppProfile struct {
	Package string `json:"package"`
	AppRules
	Valid    bool      `json:"valid" doc:"While one profile is not, every run is refused."`
	Problems []Problem `json:"problems,omitempty"`
	Warnings []string  `json:"warnings,omitempty" doc:"What is valid, and yet may not be what was meant."`
	Text     string    `json:"text,omitempty" doc:"Its file; not in a list."`
}

// AppProfileList is a list of profiles, by package.
type AppProfileList struct {
	Profiles []AppProfile `json:"profiles"`
}

// AppProfileRequest stores a whole profile: as text, or as its parts.
type AppProfileRequest struct {
	Text    string `json:"text,omitempty" doc:"The profile, as YAML."`
	Package string `json:"package,omitempty" doc:"If given, the same as in the path."`
	AppRules
}

// ElementRequest names an element.
type ElementRequest struct {
	Selector any `json:"selector" doc:"As in a flow: a string such as id:save, or an object."`
}

// OverlayRequest adds a rule for a pop-up, in place of any of its name.
type OverlayRequest struct {
	Rule OverlayRule `json:"rule"`
}

// TeachRoleRequest gives a role the element at a point of a live screen.
type TeachRoleRequest struct {
	ID       int     `json:"id" doc:"The Android."`
	Role     string  `json:"role" maxLength:"256"`
	X        float64 `json:"x" minimum:"0" maximum:"1"`
	Y        float64 `json:"y" minimum:"0" maximum:"1"`
	WithText bool    `json:"with_text,omitempty" doc:"Demand the element's text too, though its id would do."`
}

// TaughtRole is a profile with the role that it has just been taught.
type TaughtRole struct {
	AppProfile
	Role     string `json:"role"`
	Selector any    `json:"selector"`
}
