// Package hosttest makes up machines for tests, laid out as the kernel's
// documentation of /proc and /sys describes.
package hosttest

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// Files holds the text of files by their paths.
type Files map[string]string

// Gone in place of a text removes a file or a folder.
const Gone = "\x00gone"

// New returns a machine with files, of which later sets change earlier ones.
func New(t testing.TB, sets ...Files) host.Machine {
	t.Helper()
	m := host.Machine{Root: t.TempDir()}
	Write(t, m, sets...)
	return m
}

// Write changes the files of a made-up machine. Those under a bin or libexec are programs.
func Write(t testing.TB, m host.Machine, sets ...Files) {
	t.Helper()
	for _, files := range sets {
		for name, text := range files {
			if text == Gone {
				must(t, os.RemoveAll(m.Path(name)))
			}
		}
		for name, text := range files {
			mode := os.FileMode(0o644)
			if strings.Contains(name, "bin/") || strings.Contains(name, "libexec/") || strings.HasSuffix(name, ".sh") {
				mode = 0o755
			}
			if text != Gone {
				must(t, os.MkdirAll(filepath.Dir(m.Path(name)), 0o755))
				must(t, os.WriteFile(m.Path(name), []byte(text), mode))
				must(t, os.Chmod(m.Path(name), mode))
			}
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Settings returns the default settings with changes given as "key=value". It
// writes the file itself, as config.File's Set waits for the disk each time.
func Settings(t testing.TB, changes ...string) *config.Config {
	t.Helper()
	all := map[string]any{}
	for _, change := range changes {
		key, text, _ := strings.Cut(change, "=")
		group, names := all, strings.Split(key, ".")
		for _, name := range names[:len(names)-1] {
			if group[name] == nil {
				group[name] = map[string]any{}
			}
			group = group[name].(map[string]any)
		}
		var value any
		if json.Unmarshal([]byte(text), &value) != nil {
			value = text
		}
		group[names[len(names)-1]] = value
	}
	text, err := json.Marshal(all) // which is YAML too
	must(t, err)
	path := filepath.Join(t.TempDir(), "config.yaml")
	must(t, os.WriteFile(path, text, 0o600))
	file, err := config.Open(path)
	must(t, err)
	return file.Current()
}

// Size is a machine's memory and threads.
func Size(totalMB, availableMB, threads int) Files {
	return Files{
		"/proc/meminfo": fmt.Sprintf("MemTotal:       %8d kB\nMemFree:          214440 kB\nMemAvailable:   %8d kB\n"+
			"SwapCached:            0 kB\nSwapTotal:       8388604 kB\nSwapFree:        4194304 kB\nHugePages_Total:       0\n", totalMB<<10, availableMB<<10),
		"/sys/devices/system/cpu/online": fmt.Sprintf("0-%d\n", threads-1),
	}
}

// Card is a card on the PCI bus, with more files in its folder. Its node, such
// as renderD128, and its driver may be "".
func Card(node, address, id, driver string, more Files) Files {
	event := fmt.Sprintf("PCI_CLASS=30000\nPCI_ID=%s\nPCI_SUBSYS_ID=1043:8694\nPCI_SLOT_NAME=%s\n", id, address)
	if driver != "" {
		event = "DRIVER=" + driver + "\n" + event
	}
	device := Files{"uevent": event, "class": "0x030000\n"}
	maps.Copy(device, more)
	files := Files{}
	for name, text := range device {
		files["/sys/bus/pci/devices/"+address+"/"+name] = text
		if node != "" {
			files["/sys/class/drm/"+node+"/device/"+name], files["/dev/dri/"+node] = text, ""
		}
	}
	return files
}

// Intel is a processor's own graphics, at renderD128.
func Intel() Files { return Card("renderD128", "0000:00:02.0", "8086:A780", "i915", nil) }

// AMD is a card with 8 GiB, at renderD129.
func AMD() Files {
	return Card("renderD129", "0000:03:00.0", "1002:73FF", "amdgpu", Files{"mem_info_vram_total": "8589934592\n", "hwmon/hwmon2/in0_label": "vddgfx\n"})
}

// NVIDIA is a card under NVIDIA's own driver, at renderD130.
func NVIDIA() Files {
	files := Card("renderD130", "0000:01:00.0", "10DE:2786", "nvidia", nil)
	files["/proc/driver/nvidia/gpus/0000:01:00.0/information"] = "Model: \t\t NVIDIA GeForce RTX 4070\nIRQ:   \t\t 180\nBus Location: \t 0000:01:00.0\n"
	files["/sys/module/nvidia/version"], files["/dev/nvidiactl"] = "580.65.06\n", ""
	return files
}

// Supplied makes the files that a user supplies for NVIDIA's cards, none of
// which works, and returns the settings that name them.
func Supplied(t testing.TB) (m host.Machine, settings []string) {
	t.Helper()
	m = New(t, Files{
		"/relay/bin/virgl_test_server": "", "/relay/libexec/virgl_render_server": "",
		"/runtime/gpu_config.sh": "", "/runtime/vulkan.virtio.so": "", "/runtime/gralloc.venus.so": "",
		"/icd.json": `{"file_format_version": "1.0.1", "ICD": {"library_path": "libGLX_nvidia.so.0", "api_version": "1.4.312"}}`,
	})
	return m, []string{"gpu.nvidia.relay_dir=" + m.Path("/relay"), "gpu.nvidia.runtime_dir=" + m.Path("/runtime"), "gpu.nvidia.icd=" + m.Path("/icd.json")}
}

// ShortDir returns a temporary folder whose path leaves room for a socket's.
func ShortDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "sf") //nolint:usetesting // t.TempDir holds the test's name
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
