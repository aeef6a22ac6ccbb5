package setup

import (
	"os"
	"path"
	"slices"
	"strconv"

	"github.com/superfarm/superfarm/internal/host/gpu"
)

const runDir = "/run/superfarm"

// wantsRelay goes by the driver being installed too, as it may load later in a
// boot than the boot unit runs.
func (p planner) wantsRelay() bool {
	return p.SocketDir != "" && (p.Program("nvidia-smi") != "" || slices.ContainsFunc(gpu.Cards(p.Machine), gpu.Relayed))
}

// relay gives away only a folder directly in runDir: the setting can be changed
// through the API, and might name /etc, or lead through a link of the user's.
func (p planner) relay(s *Step) {
	dir := path.Clean(p.SocketDir)
	if path.Dir(dir) != runDir {
		s.Note = "gpu.nvidia.socket_dir is not directly in " + runDir + ", so the daemon makes it, as its own user"
		return
	}
	info, err := os.Lstat(p.Path(dir))
	switch {
	case err == nil && !info.IsDir():
		s.block("%s is not a folder; remove it and try again", dir)
	case err != nil || ownerOf(info) != p.Owner:
		p.run(s, "install", "-d", "-m", "0700", "-o", strconv.Itoa(p.Owner), dir)
	}
}
