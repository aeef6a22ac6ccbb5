package confine

import (
	"cmp"
	"os"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// nobody is the user and the group that own nothing.
const nobody = 65534

// Check says whether Self can work here.
func Check() error {
	if version, err := ll.LandlockGetABIVersion(); err != nil || version < 1 {
		return ErrUnsupported
	}
	return nil
}

// Self confines this process with Landlock. It always loses the rest of the files,
// and all that setuid programs or tracing could give it. Ports, signals and Unix
// sockets are held as far as the kernel can.
func Self(r Rules) error {
	if err := Check(); err != nil {
		return err
	}
	var rules []landlock.Rule
	for _, path := range r.Read {
		rules = append(rules, either(path, landlock.RODirs(path), landlock.ROFiles(path)))
	}
	for _, path := range r.Write {
		dir := landlock.RWDirs(path).WithResolveUnix()
		// Asked of the first version, this would switch all of the confinement off.
		if version, _ := ll.LandlockGetABIVersion(); version >= 2 {
			dir = dir.WithRefer()
		}
		rules = append(rules, either(path, dir, landlock.RWFiles(path)))
	}
	for _, port := range r.Ports {
		rules = append(rules, landlock.ConnectTCP(port), landlock.ConnectSendUDP(port))
	}
	all := landlock.V11.BestEffort()
	if len(r.Ports) == 0 {
		all.HandledAccessNet = 0
	} else {
		rules = append(rules, landlock.BindUDP(0)) // any free one, as a lookup takes
	}
	return all.Restrict(rules...)
}

func either(path string, dir, file landlock.FSRule) landlock.Rule {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return dir
	}
	return file.IgnoreIfMissing()
}

// DropRoot makes a process of root's one of nobody's, with no capabilities.
func DropRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	return cmp.Or(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody))
}
