package setup

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/superfarm/superfarm/internal/host"
)

// BootUnit is the unit that prepares the host at each boot.
const BootUnit = "/etc/systemd/system/superfarm-host.service"

const (
	// bootProgram is root's own copy of sf. The user's could be swapped, and so
	// could config.yaml, which is why the unit spells out the settings.
	bootProgram = "/usr/local/libexec/superfarm/sf"
	bootLink    = "/etc/systemd/system/multi-user.target.wants/superfarm-host.service"
	bootOptions = "/etc/modprobe.d/superfarm.conf"
	bootHeader  = "# Written by `sf host apply --boot`, which replaces it.\n"
)

func (p planner) boot(s *Step, program string) {
	if !p.Exists("/run/systemd/system") {
		s.block("this machine does not run systemd; have its init run `sf host apply` as root, before Docker")
		return
	}
	if open := p.swappable(bootProgram); open != "" {
		s.block("root will not run a program at boot while others may change %s; run `sudo chown root %[1]s && sudo chmod go-w %[1]s`", open)
		return
	}
	if !sameFile(program, p.Path(bootProgram)) {
		p.run(s, "install", "-D", "-m", "0755", program, bootProgram)
	}
	// For when something else loads the module first.
	if !p.hasBinderFS() && p.kernel.Module(binderModule, "") >= host.Loadable {
		p.set(s, bootOptions, bootHeader+"options "+binderModule+" "+p.binderOption())
	}
	p.set(s, BootUnit, bootUnit(p.Settings))
	if _, err := os.Lstat(p.Path(bootLink)); err != nil || len(s.Actions) > 0 {
		p.run(s, "systemctl", "daemon-reload")
		p.run(s, "systemctl", "enable", path.Base(BootUnit))
	}
}

func bootUnit(settings Settings) string {
	return fmt.Sprintf(bootHeader+`[Unit]
Description=Prepare this machine for Super Farm's Androids
After=systemd-modules-load.service systemd-sysctl.service swap.target
Before=docker.service

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStartSec=5min
ExecStart=%s

[Install]
WantedBy=multi-user.target
`, unitCommand(bootProgram, "host", "apply", "--settings", settings.String()))
}

// swappable returns the file, or a folder above it, that someone may change who
// does not own the whole machine.
func (p planner) swappable(file string) string {
	root, err := os.Stat(p.Root)
	if err != nil {
		return "/"
	}
	for ; file != "/"; file = path.Dir(file) {
		if info, err := os.Stat(p.Path(file)); err == nil && (ownerOf(info) != ownerOf(root) || info.Mode()&0o022 != 0) {
			return file
		}
	}
	return ""
}

func sameFile(a, b string) bool {
	digest := func(name string) string {
		file, err := os.Open(name)
		if err != nil {
			return ""
		}
		defer file.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, file); err != nil {
			return ""
		}
		return string(hash.Sum(nil))
	}
	second := digest(b)
	return second != "" && second == digest(a)
}
