// Package doctor judges whether a machine is fit to run a farm, and how many
// Androids. It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

type check struct {
	id, title string
	needed    api.Need
	judge     func(*exam) verdict
}

type group struct {
	title  string
	checks []check
}

func groups() []group {
	const farm, containers, phones, extras = api.NeedFarm, api.NeedContainers, api.NeedPhones, api.NeedExtras
	return []group{
		{"CPU", []check{
			{"cpu_arch", "Architecture", containers, (*exam).architecture},
			{"cpu_flags", "Instruction set", containers, (*exam).instructions},
			{"cpu_count", "Threads", containers, (*exam).threads},
		}},
		{"Kernel", []check{
			{"kernel", "Kernel version", containers, (*exam).kernelVersion},
			{"binder", "Binder", containers, (*exam).binder},
			{"tun", "Tunnel device", containers, (*exam).tun},
			{"veth", "Virtual Ethernet", containers, (*exam).veth},
			{"netfilter", "Firewall modules", containers, (*exam).netfilter},
			{"autoload", "Module autoload", containers, (*exam).autoload},
			{"forwarding", "IP forwarding", containers, (*exam).forwarding},
			{"cgroup", "Control groups", containers, (*exam).cgroups},
		}},
		{"Docker", []check{
			{"docker_installed", "Docker installed", containers, (*exam).dockerInstalled},
			{"docker_running", "Docker running", containers, (*exam).dockerRunning},
			{"docker_access", "Docker access", containers, (*exam).dockerAccess},
			{"docker_cgroup", "Container limits", containers, withEngine((*exam).dockerLimits)},
			{"docker_storage", "Storage driver", containers, withEngine((*exam).dockerStorage)},
			{"docker_pools", "Subnet pool", containers, (*exam).subnetPool},
			{"docker_filesystem", "Docker's filesystem", containers, withEngine((*exam).dockerFilesystem)},
		}},
		{"Limits", []check{
			{"inotify", "File watches", containers, func(e *exam) verdict { return e.limits("fs.inotify.") }},
			{"pids", "Processes", containers, (*exam).pids},
			{"files", "Open files", containers, func(e *exam) verdict { return e.limits("fs.file-") }},
			{"neighbours", "Neighbour table", containers, func(e *exam) verdict { return e.limits(".neigh.") }},
		}},
		{"Memory and disk", []check{
			{"memory", "Memory", containers, (*exam).memory},
			{"swap", "Swap", containers, (*exam).swap},
			{"disk", "Disk space", farm, (*exam).disk},
			{"home_filesystem", "Farm home", farm, (*exam).homeFilesystem},
		}},
		{"Added modules", []check{
			{"secure_boot", "Secure Boot", containers, (*exam).secureBoot},
			{"camera_module", "Camera module", extras, (*exam).cameraModule},
		}},
		{"Graphics", []check{
			{"gpus", "Graphics cards", containers, (*exam).gpus},
			{"gpu_access", "Card access", containers, (*exam).gpuAccess},
			{"nvidia_driver", "NVIDIA driver", containers, withNVIDIA((*exam).nvidiaDriver)},
			{"nvidia_icd", "NVIDIA Vulkan driver", containers, withNVIDIA((*exam).nvidiaICD)},
			{"nvidia_runtime", "NVIDIA runtime", containers, withNVIDIA((*exam).nvidiaRuntime)},
			{"nvidia_relay", "NVIDIA relay", containers, withNVIDIA((*exam).nvidiaRelay)},
		}},
		{"Tools", []check{
			{"adb", "adb", phones, (*exam).adb},
			{"scrcpy", "scrcpy", extras, (*exam).scrcpy},
			{"ffmpeg", "ffmpeg", extras, (*exam).ffmpeg},
		}},
		{"System", []check{
			{"lsm", "Security modules", containers, (*exam).securityModules},
			{"clock", "Clock", farm, (*exam).clock},
		}},
		{"Exposure", []check{
			{"ports", "Ports", farm, (*exam).ports},
			{"adb_bind", "ADB exposure", farm, (*exam).adbBind},
			{"published_adb", "Published ADB ports", containers, withEngine((*exam).publishedADB)},
			{"panel_exposure", "Panel exposure", farm, (*exam).panelExposure},
		}},
		{"Session", []check{
			{"desktop", "Desktop", extras, (*exam).desktop},
			{"user", "User", farm, (*exam).user},
			{"host_setup", "Host setup", containers, (*exam).hostSetup},
		}},
	}
}

// verdict is the result of a check. A warning or a failure comes with a fix.
type verdict struct {
	status      api.CheckStatus
	detail, fix string
	needed      api.Need // if it is not the check's usual one
}

func ok(format string, args ...any) verdict {
	return verdict{status: api.CheckOK, detail: fmt.Sprintf(format, args...)}
}

func skip(why string) verdict { return verdict{status: api.CheckSkip, detail: why} }

func warn(fix, format string, args ...any) verdict {
	return verdict{status: api.CheckWarn, detail: fmt.Sprintf(format, args...), fix: fix}
}

func fail(fix, format string, args ...any) verdict {
	return verdict{status: api.CheckFail, detail: fmt.Sprintf(format, args...), fix: fix}
}

// simulate is the fix for a machine that can never run containers.
const simulate = "sf config set android.runtime sim"

// exam holds what the checks look at.
type exam struct {
	host.Machine
	system
	cfg  *config.Config
	home home.Dir

	kernel host.Kernel
	cards  []api.GPU
	docker docker
}

// Run makes every check of a machine, for the farm with a home and settings. It
// waits a few seconds at most for Docker, and clusterTimeout for a cluster.
func Run(ctx context.Context, m host.Machine, dir home.Dir, cfg *config.Config) api.DoctorReport {
	return run(ctx, m, thisSystem(), dir, cfg)
}

func run(ctx context.Context, m host.Machine, sys system, dir home.Dir, cfg *config.Config) api.DoctorReport {
	began := time.Now()
	e := &exam{Machine: m, system: sys, cfg: gpu.InHome(cfg, dir), home: dir}
	if e.os == "linux" {
		e.kernel, e.cards = m.Kernel(), gpu.Cards(m)
		e.docker = e.askDocker(ctx)
	}
	report := api.DoctorReport{Checked: began.UTC()}
	var failed []api.Need
	asking, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	for _, g := range append(groups(), e.cameraChecks(), clusterChecks(asking, cfg)) {
		for _, c := range g.checks {
			start, v := time.Now(), skip("only on Linux")
			if cfg.Android.Runtime == api.RuntimeKubernetes && c.needed == api.NeedContainers {
				v = skip("android.runtime is kubernetes")
			} else if e.os == "linux" || c.needed != api.NeedContainers || c.id == "kernel" {
				v = c.judge(e)
			}
			needed := cmp.Or(v.needed, c.needed)
			if v.status == api.CheckFail {
				failed = append(failed, needed)
			}
			report.Checks = append(report.Checks, api.HostCheck{Group: g.title, NeededFor: needed, Check: api.Check{
				ID: c.id, Title: c.title, Status: v.status, Detail: v.detail, Fix: v.fix, Millis: time.Since(start).Milliseconds(),
			}})
		}
	}
	report.Passed, report.Note, report.Millis = len(failed) == 0, inSpiteOf(failed), time.Since(began).Milliseconds()
	return report
}

// inSpiteOf says which Androids some failures leave alone.
func inSpiteOf(failed []api.Need) string {
	switch containers, phones := slices.Contains(failed, api.NeedContainers), slices.Contains(failed, api.NeedPhones); {
	case len(failed) == 0, slices.Contains(failed, api.NeedFarm):
		return ""
	case slices.Contains(failed, api.NeedCluster) && (containers || phones):
		return "Simulated Androids work without what failed."
	case slices.Contains(failed, api.NeedCluster):
		return "What failed is needed only for Androids in pods."
	case containers && phones:
		return "What failed is needed only for Androids in containers and for phones. Simulated Androids work without it."
	case phones:
		return "What failed is needed only for phones. Androids in containers and simulated ones work without it."
	}
	return "What failed is needed only for Androids in containers. Phones and simulated Androids work without it."
}
