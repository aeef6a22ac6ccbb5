package setup

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/host"
)

func (p planner) ksm(s *Step) {
	const file = "/sys/kernel/mm/ksm/run"
	if !p.Exists(file) {
		s.block("this kernel has no KSM; run `sf config unset performance.ksm`")
	}
	p.set(s, file, 1)
}

func (p planner) swappiness(s *Step) { p.set(s, host.SysctlFile("vm.swappiness"), p.Swappiness) }

func (p planner) zram(s *Step) {
	if strings.Contains(p.Text("/proc/swaps"), "/dev/zram") {
		s.Note = "swap on zram is in use, and keeps its size and algorithm until the next boot"
		return
	}
	totalMB, _, err := p.Memory()
	if err != nil {
		s.block("%v", err)
		return
	}
	disk := "/sys/block/zram0"
	disks := p.List("/sys/block", "zram*")
	switch free := slices.IndexFunc(disks, func(disk string) bool { return p.Text(disk+"/disksize") == "0" }); {
	case free >= 0:
		disk = disks[free]
	case p.kernel.Module("zram", "ZRAM") == host.Loadable:
		p.run(s, "modprobe", "zram")
	case len(disks) > 0:
		s.block("every zram disk has another use; add one with `sudo cat /sys/class/zram-control/hot_add`")
	default:
		s.block("this kernel has no zram; run `sf config unset performance.zram.enabled`")
	}
	known := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(p.Text(disk + "/comp_algorithm")))
	if len(known) > 0 && !slices.Contains(known, p.ZRAM.Algorithm) {
		s.block("this kernel's zram has no %s; set performance.zram.algorithm to one of %s", p.ZRAM.Algorithm, strings.Join(known, ", "))
	}
	p.set(s, disk+"/comp_algorithm", p.ZRAM.Algorithm)
	p.set(s, disk+"/disksize", fmt.Sprintf("%dM", totalMB*p.ZRAM.SizePercent/100))
	node := "/dev/" + path.Base(disk)
	p.run(s, "mkswap", node)
	p.run(s, "swapon", "--priority", "100", node)
}
