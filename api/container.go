package api

// Container is one of the containers that make up an Android.
type Container struct {
	Name  string `json:"name"`
	Role  string `json:"role" enum:"android,net"`
	State string `json:"state" doc:"Docker's word for it."`
}

// GPUUse says what renders an Android's screen.
type GPUUse struct {
	Mode   string `json:"mode" doc:"The mode that was asked for."`
	Vendor string `json:"vendor,omitempty" doc:"intel, amd or nvidia; empty for software rendering."`
	Node   string `json:"node,omitempty" doc:"The card's render node."`
}

// ImageContents says what an image of Android holds besides Android.
type ImageContents struct {
	Digest         string   `json:"digest" doc:"The image's id."`
	PlayServices   bool     `json:"play_services"`
	ARMTranslator  string   `json:"arm_translator,omitempty" doc:"The native bridge's library, if there is one."`
	CACertificates []string `json:"ca_certificates,omitempty" doc:"The subjects of the certificates that were added."`
	CameraHAL      bool     `json:"camera_hal,omitempty" doc:"The farm has added a camera HAL to it."`
}
