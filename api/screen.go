package api

// Element is one thing on a screen that a person could read or act on.
type Element struct {
	N             int    `json:"n" doc:"The node's place in the whole tree, in document order from 0. It is the same in the compact and the full listing."`
	Depth         int    `json:"depth" doc:"How many listed elements enclose this one."`
	Class         string `json:"class"`
	ID            string `json:"id" doc:"The full resource id."`
	Text          string `json:"text" doc:"Always empty for a password field."`
	Desc          string `json:"desc"`
	Hint          string `json:"hint,omitempty"`
	Package       string `json:"package"`
	Bounds        [4]int `json:"bounds" doc:"Left, top, right and bottom, in pixels."`
	Clickable     bool   `json:"clickable"`
	LongClickable bool   `json:"long_clickable"`
	Checkable     bool   `json:"checkable"`
	Checked       bool   `json:"checked"`
	Editable      bool   `json:"editable"`
	Password      bool   `json:"password"`
	Scrollable    bool   `json:"scrollable"`
	Enabled       bool   `json:"enabled"`
	Focused       bool   `json:"focused"`
	Selected      bool   `json:"selected"`
	Selector      string `json:"selector,omitempty" doc:"What a flow writes to mean this element alone, if selectors were asked for."`
}

// Screen lists what an Android shows.
type Screen struct {
	Package  string    `json:"package"`
	Activity string    `json:"activity,omitempty"`
	Width    int       `json:"width"`
	Height   int       `json:"height"`
	Rotation int       `json:"rotation" doc:"Quarter turns, 0 to 3."`
	Elements []Element `json:"elements"`
}
