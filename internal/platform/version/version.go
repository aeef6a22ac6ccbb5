// Package version says which build of sf this is.
package version

// Version is the release. A packager may set it with the linker's -X flag.
var Version = "0.9.0"
