package dockerlab

import (
	"os/exec"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// Root returns a new folder that holds programs of this machine, at their own
// paths, with the libraries that they need. With busybox come its applets, in /bin.
func Root(t testing.TB, programs ...string) string {
	t.Helper()
	root := lab.OpenDir(t)
	for _, name := range programs {
		lab.Here(t).Sh(t, `
			cp -L --parents "$2" $(ldd "$2" 2>/dev/null | grep -o '/[^ ]*') "$1"
			[ "$3" = busybox ] || exit 0
			mkdir -p "$1/bin"
			for applet in sh busybox cat chown chroot cp du id ip ls mkdir nc rm sleep stat test true; do
				[ -e "$1/bin/$applet" ] || ln "$1$2" "$1/bin/$applet"
			done`, root, lab.Program(t, name), name)
	}
	return root
}

// Import makes an image of a folder. Changes are lines of a Dockerfile, such as "ENV A=1".
func (e *Engine) Import(t testing.TB, ref, root string, changes ...string) {
	t.Helper()
	args := []string{"import"}
	for _, change := range changes {
		args = append(args, "--change", change)
	}
	pack, docker := exec.Command("tar", "-C", root, "-c", "."), e.Command(append(args, "-", ref)...)
	archive, err := pack.StdoutPipe()
	lab.Check(t, err)
	lab.Check(t, pack.Start())
	docker.Stdin = archive
	if output, err := docker.CombinedOutput(); err != nil {
		_ = pack.Process.Kill()
		t.Errorf("importing %s: %v\n%s", ref, err, output)
	}
	lab.Check(t, pack.Wait())
}

// stock imports an image the first time that it is asked for.
func (e *Engine) stock(t testing.TB, ref string, root func() string, changes ...string) string {
	t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.stocked[ref] {
		e.Import(t, ref, root(), changes...)
		e.stocked[ref] = true
	}
	return ref
}

// Busybox returns the name of an image with a shell and a few tools.
func (e *Engine) Busybox(t testing.TB) string {
	t.Helper()
	return e.stock(t, "lab.invalid/busybox:latest", func() string { return Root(t, "busybox") })
}

// SidecarBase returns the name of an image with this machine's OpenVPN, for docker.sidecar_base.
func (e *Engine) SidecarBase(t testing.TB) string {
	t.Helper()
	return e.stock(t, "lab.invalid/openvpn:latest", func() string { return Root(t, "openvpn") })
}

// Android gives lab/standin, with busybox beside it, the name of redroid's image
// for a version of Android, and returns that name.
func (e *Engine) Android(t testing.TB, version string) string {
	t.Helper()
	return e.stock(t, "redroid/redroid:"+version+".0.0-latest", func() string { return StandinRoot(t) }, StandinChanges(version)...)
}

// StandinRoot returns a new folder with the files of the stand-in's image.
func StandinRoot(t testing.TB) string {
	t.Helper()
	root := Root(t, "busybox")
	lab.Here(t).Sh(t, `ln "$1" "$2/init"`, lab.Built(t, lab.Standin), root)
	return root
}

// StandinChanges returns the settings of the stand-in's image, for Import.
func StandinChanges(version string) []string {
	return []string{
		`ENTRYPOINT ["/init", "androidboot.hardware=redroid"]`, "ENV SF_SIMULATED=true STANDIN_ANDROID=" + version,
		"LABEL io.superfarm.simulated=true io.superfarm.binder=unneeded",
	}
}
