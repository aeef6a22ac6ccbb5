package host

import "cmp"

// A fix is a line for a shell. It has no comment, which zsh would take for arguments.

// Apply is the fix for whatever the farm can set up itself.
const Apply = "sf host apply --boot"

// Install returns the fix that installs a package, given its name in Debian and
// in those families that call it otherwise. For an unknown family it is Debian's.
func (m Machine) Install(debian string, others map[Family]string) string {
	_, family := m.Distribution()
	manager := map[Family]string{Fedora: "dnf install", Arch: "pacman -S", SUSE: "zypper install"}[family]
	return "sudo " + cmp.Or(manager, "apt-get install") + " " + cmp.Or(others[family], debian)
}

// KernelArgument returns the fix that adds an argument of ours, free of quotes
// and slashes, to the kernel's command line at the next boot.
func (m Machine) KernelArgument(argument string) string {
	grub := `sudo sed -i 's/^GRUB_CMDLINE_LINUX="/&` + argument + ` /' /etc/default/grub && sudo `
	switch {
	case m.Program("grubby") != "":
		return "sudo grubby --update-kernel=ALL --args='" + argument + "'"
	case m.Exists("/boot/firmware/cmdline.txt"):
		return "sudo sed -i '1s/$/ " + argument + "/' /boot/firmware/cmdline.txt"
	case m.Program("kernelstub") != "":
		return "sudo kernelstub --add-options '" + argument + "'"
	case m.Exists("/etc/kernel/cmdline"):
		return "sudo sed -i '1s/$/ " + argument + "/' /etc/kernel/cmdline && sudo kernel-install add-all"
	case m.Exists("/boot/grub2"):
		return grub + "grub2-mkconfig -o /boot/grub2/grub.cfg"
	}
	return grub + "grub-mkconfig -o /boot/grub/grub.cfg"
}
