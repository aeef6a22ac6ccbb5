// Package version says which build of sf this is.
package version

import "runtime/debug"

// Version is the release. A packager may set it with the linker's -X flag.
var Version = "0.10.0"

// Commit returns the commit that sf was built from, with "+changes" if the
// checkout had any, or "" if the build does not say.
func Commit() (commit string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, s := range info.Settings {
		switch {
		case s.Key == "vcs.revision":
			commit = s.Value + commit
		case s.Key == "vcs.modified" && s.Value == "true":
			commit += "+changes"
		}
	}
	return commit
}
