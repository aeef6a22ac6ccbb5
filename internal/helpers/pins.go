package helpers

import (
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/android/uia2"
)

// helper is one release of a program.
type helper struct {
	name, version, purpose string
	// release is the path on GitHub of the folder that holds its files.
	release string
	files   []pin
	// archive is the SHA-256 of a .tar.gz in which its makers also publish them, if there is one.
	archive string
	// elsewhere names another place to get it.
	elsewhere string
}

// pin is a file, by its content.
type pin struct {
	name, sha256 string
	size         int64
}

func table() []helper {
	server := helper{
		name: "uiautomator2", version: uia2.Version, purpose: "reads the screen quickly, and types any Unicode",
		release: "/appium/appium-uiautomator2-server/releases/download/v" + uia2.Version,
		archive: "c0ddd247106d51d41749ae3aeb1818df18f46735020ae464f525d016e96f2fe9", elsewhere: "the makers' npm package",
	}
	for _, apk := range uia2.APKs() {
		server.files = append(server.files, pin{apk.File, apk.SHA256, apk.Size})
	}
	return []helper{server, {
		name: "scrcpy", version: scrcpy.Version, purpose: "gives the live view its video, sound and touch",
		release: "/Genymobile/scrcpy/releases/download/v" + scrcpy.Version,
		files:   []pin{{scrcpy.File, scrcpy.SHA256, scrcpy.Size}}, elsewhere: "the file scrcpy-server from an install of scrcpy " + scrcpy.Version,
	}}
}
