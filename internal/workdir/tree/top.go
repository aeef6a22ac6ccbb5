package tree

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// CheckTop says why a folder, whose path has no links, cannot be a workdir of the farm in a home.
func CheckTop(folder string, farm home.Dir) error {
	folder = filepath.Clean(folder)
	// The kernel's files look plain, and hold each process's memory and environment.
	if folder == "/" || slices.ContainsFunc([]string{"/proc", "/sys"}, func(system string) bool { return Within(folder, system) }) || folder == "/dev" {
		return api.Errorf(api.CodeForbidden, "it holds the system's own files; choose the folder of a project")
	}
	own, err := filepath.EvalSymlinks(string(farm))
	if err == nil && Within(folder, own) && !Within(folder, filepath.Join(own, "automation", "flows")) {
		return api.Errorf(api.CodeForbidden, "it is the farm's home or lies in that, of which only automation/flows may be a workdir")
	}
	return nil
}

// Within reports whether a clean path is a folder's or lies below it.
func Within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}
