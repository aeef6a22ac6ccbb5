package api

// ValidateRequest asks whether a flow is well formed.
type ValidateRequest struct {
	Name string `json:"name,omitempty" maxLength:"1024"`
	Text string `json:"text"`
}
