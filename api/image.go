package api

import (
	"strconv"
	"strings"
)

// ImageState says whether an image can be used.
type ImageState string

// The states of an image.
const (
	ImageAbsent  ImageState = "absent" // it is pulled or built when it is needed
	ImageReady   ImageState = "ready"
	ImageChanged ImageState = "changed" // it is not the pinned one, and is refused until it is accepted
	ImageForeign ImageState = "foreign" // it was made for another architecture
)

// Image is an image that the farm runs or builds on.
type Image struct {
	Version  string         `json:"version,omitempty" doc:"The version of Android that runs it. Any other image is an Android's own, or a base."`
	Name     string         `json:"name"`
	Base     string         `json:"base,omitempty" doc:"What it is built on, if the farm built it."`
	State    ImageState     `json:"state" enum:"absent,ready,changed,foreign"`
	Digest   string         `json:"digest,omitempty" doc:"The id of the image that has this name now."`
	Pinned   string         `json:"pinned,omitempty" doc:"The id that it had at its first use, or when it was last accepted."`
	Size     int64          `json:"size" doc:"In bytes."`
	Contents *ImageContents `json:"contents,omitempty"`
	Overlay  []string       `json:"overlay,omitempty" doc:"The files and folders that a build layers on this version."`
	Outdated bool           `json:"outdated,omitempty" doc:"The overlay or the base has changed since the last build, or there was none."`
}

// ImageList is the image of each version of Android, then every other that is pinned.
type ImageList struct {
	Images []Image `json:"images"`
}

// ImageOverlay lists what a build layers on a version of Android.
type ImageOverlay struct {
	Overlay []string `json:"overlay"`
}

// AcceptImageRequest asks to move an image's pin to what its name stands for now.
type AcceptImageRequest struct {
	Image  string `json:"image" minLength:"1" maxLength:"512" doc:"Its name, or a version of Android."`
	Digest string `json:"digest,omitempty" maxLength:"80" doc:"Accept it only if its id begins with this: 12 digits or more."`
}

// ImageAccepted says how a pin has moved.
type ImageAccepted struct {
	Image    string `json:"image"`
	Previous string `json:"previous" doc:"The same as digest if the image had not changed."`
	Digest   string `json:"digest"`
}

// Extras names, for people, what an image holds besides Android.
func (c ImageContents) Extras() []string {
	var extras []string
	if c.PlayServices {
		extras = append(extras, "Play services")
	}
	if c.ARMTranslator != "" {
		extras = append(extras, "ARM translation by "+c.ARMTranslator)
	}
	if c.CameraHAL {
		extras = append(extras, "a camera HAL")
	}
	switch n := len(c.CACertificates); {
	case n == 1:
		extras = append(extras, "1 CA certificate")
	case n > 1:
		extras = append(extras, strconv.Itoa(n)+" CA certificates")
	}
	return extras
}

// ShortDigest returns an image's id as Docker's lists show it.
func ShortDigest(digest string) string {
	hex := strings.TrimPrefix(digest, "sha256:")
	return hex[:min(len(hex), 12)]
}
