package api

// ADBReady is the first message of an ADB socket: the caller is let in, and the Android is there.
type ADBReady struct {
	Type string `json:"type" enum:"ready"`
}
