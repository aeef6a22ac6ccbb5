package api

// RunRequest starts a flow on the selected Androids.
type RunRequest struct {
	Selector  string            `json:"selector"`
	Kind      string            `json:"kind,omitempty" enum:"flow" doc:"What to run."`
	Name      string            `json:"name,omitempty" maxLength:"1024" doc:"With text, the file name that errors show. Without, the name of a built-in flow such as examples/add-note."`
	Text      string            `json:"text,omitempty" doc:"The flow, as YAML."`
	Variables map[string]string `json:"variables,omitempty"`
}

// Problem is a mistake at a place in a file or a request.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// Validation is the verdict on one flow.
type Validation struct {
	File     string    `json:"file,omitempty"`
	Valid    bool      `json:"valid"`
	Name     string    `json:"name,omitempty"`
	Steps    int       `json:"steps"`
	Problems []Problem `json:"problems"`
}
