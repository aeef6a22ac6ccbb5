// Package uia2 runs Appium's UiAutomator2 server on an Android and talks to it.
// The server stays connected to Android's accessibility service, so it reads the
// screen without the Java start and the second of quiet that each dump costs.
package uia2

// Version is the release that is pinned.
const Version = "10.6.6"

// The server listens on all interfaces, with no authentication and no setting to
// change that: on Port for commands, and on StreamPort with a video of the screen.
const (
	Port       = 6790
	StreamPort = 7810
)

// The server is an app, and a test of that app which never ends.
const (
	ServerPackage = "io.appium.uiautomator2.server"
	TestPackage   = ServerPackage + ".test"
)

// APK is one of the server's files, as its makers released it.
type APK struct {
	Package, File, SHA256 string
	Size                  int64
}

// APKs returns the server's files.
func APKs() []APK {
	return []APK{
		{ServerPackage, "appium-uiautomator2-server-v" + Version + ".apk", "8ff760a2a86b487f53090fbdcd5b0360e67d02bb811887d527a9557b0d59c80d", 17968807},
		{TestPackage, "appium-uiautomator2-server-debug-androidTest.apk", "e6f729287d72351388fd66597c35b69988b9091a7011954bf92a55d416cb1e1c", 197183},
	}
}
