package gpu

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// InHome returns settings in which NVIDIA's folders are absolute: an unset one
// is its usual place in the farm's home, and a relative one starts there. The
// rest of this package expects that.
func InHome(cfg *config.Config, dir home.Dir) *config.Config {
	place := func(path, usual string) string {
		if path = cmp.Or(path, usual); filepath.IsAbs(path) {
			return path
		}
		return dir.Path(path)
	}
	placed := *cfg
	n := &placed.GPU.NVIDIA
	n.RuntimeDir = place(n.RuntimeDir, "overlays/venus")
	n.RelayDir = place(n.RelayDir, "overlays/venus-relay")
	n.SocketDir = place(n.SocketDir, "run/venus")
	return &placed
}

// The files of gpu.nvidia.relay_dir.
const (
	relayProgram   = "bin/virgl_test_server"
	relayWorker    = "libexec/virgl_render_server"
	relayLibraries = "lib"
)

// CheckRelay says what gpu.nvidia.relay_dir lacks.
func CheckRelay(cfg config.NVIDIA) error {
	for _, name := range []string{relayProgram, relayWorker} {
		if err := supplied(cfg.RelayDir, name, "relay_dir", 0o100); err != nil {
			return err
		}
	}
	return nil
}

// CheckRuntime says what gpu.nvidia.runtime_dir lacks.
func CheckRuntime(cfg config.NVIDIA) error {
	_, err := runtimeMounts(cfg)
	return err
}

// runtimeMounts puts each file of gpu.nvidia.runtime_dir in its place in
// Android, whose processes read it under many user ids.
func runtimeMounts(cfg config.NVIDIA) (mounts []Mount, err error) {
	for _, file := range []struct {
		name, target string
		mode         os.FileMode
		optional     bool
	}{
		{"gpu_config.sh", "/vendor/bin/gpu_config.sh", 0o005, false},
		{"vulkan.virtio.so", "/vendor/lib64/hw/vulkan.virtio.so", 0o004, false},
		{"gralloc.venus.so", "/vendor/lib64/hw/gralloc.venus.so", 0o004, false},
		{"gralloc.venus.x86.so", "/vendor/lib/hw/gralloc.venus.so", 0o004, true},
	} {
		source := filepath.Join(cfg.RuntimeDir, file.name)
		if _, err := os.Lstat(source); err != nil && file.optional {
			continue
		}
		if err := supplied(cfg.RuntimeDir, file.name, "runtime_dir", file.mode); err != nil {
			return nil, err
		}
		mounts = append(mounts, Mount{Source: source, Target: file.target})
	}
	return mounts, nil
}

// ErrTooStrict marks a supplied file that is there, with the wrong mode.
var ErrTooStrict = errors.New("too strict")

// supplied checks a file that the user must supply in the folder of a setting.
func supplied(dir, name, setting string, mode os.FileMode) error {
	path := filepath.Join(dir, name)
	switch info, err := os.Stat(path); {
	case !filepath.IsAbs(dir), err != nil, !info.Mode().IsRegular():
		return api.Errorf(api.CodeUnavailable, "there is no file %s; supply it as docs/gpu.md says, or set gpu.nvidia.%s to its folder", path, setting)
	case info.Mode()&mode != mode:
		return api.Errorf(api.CodeUnavailable, "the mode of %s is %o, which is %w; make it 755", path, info.Mode().Perm(), ErrTooStrict)
	}
	return nil
}

// CheckICD says why gpu.nvidia.icd is not the manifest of a Vulkan driver.
func CheckICD(cfg config.NVIDIA) error {
	const fix = "install NVIDIA's Vulkan driver, or set gpu.nvidia.icd to its manifest"
	if info, err := os.Stat(cfg.ICD); err != nil || !info.Mode().IsRegular() {
		return api.Errorf(api.CodeUnavailable, "there is no file %s; %s", cfg.ICD, fix)
	}
	var manifest struct {
		ICD struct {
			Driver string `json:"library_path"`
		} `json:"ICD"`
	}
	text, err := textfile.ReadFile(cfg.ICD, 64<<10)
	if err != nil || json.Unmarshal(textfile.Decode(text), &manifest) != nil || manifest.ICD.Driver == "" {
		return api.Errorf(api.CodeUnavailable, "%s cannot be read as the manifest of a Vulkan driver; %s", cfg.ICD, fix)
	}
	return nil
}

// relayCommand returns the arguments and the whole environment of a card's
// relay. It parses what apps send, so it gets none of the daemon's variables.
func relayCommand(cfg config.NVIDIA, card api.GPU, socket string) (argv, env []string) {
	argv = []string{filepath.Join(cfg.RelayDir, relayProgram), "--venus", "--use-egl-surfaceless", "--rendernode", card.Node, "--socket-path", socket}
	env = []string{
		"PATH=/usr/local/bin:/usr/bin:/bin",
		"HOME=" + os.Getenv("HOME"), // for the driver's shader cache
		"LD_LIBRARY_PATH=" + filepath.Join(cfg.RelayDir, relayLibraries),
		"RENDER_SERVER_EXEC_PATH=" + filepath.Join(cfg.RelayDir, relayWorker),
		"VK_ICD_FILENAMES=" + cfg.ICD,
	}
	if cfg.IsolateCards {
		// Mesa's device-select layer reads these, whoever made the driver.
		env = append(env, "DRI_PRIME=pci-"+strings.NewReplacer(":", "_", ".", "_").Replace(card.PCI), "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE=1")
	}
	if cfg.Debug {
		env = append(env, "VIRGL_LOG_LEVEL=debug", "VK_LOADER_DEBUG=warn,driver")
	}
	return argv, env
}
