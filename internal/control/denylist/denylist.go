// Package denylist recognises the shell commands that would change an Android's
// firewall or routes, cut it off from the farm, or wipe it.
//
// It guards against accidents and is not a security boundary. It reads a command
// as a shell would and follows it through wrappers such as sh -c, su and xargs,
// but it cannot see into a script on the device, or into text that is computed
// there. Whoever wants to get round it can.
package denylist

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// Check returns an *api.Error with the code needs_force if argv would run
// something on the list, or is too long or too deeply nested to tell. A program
// name with spaces or shell marks in it is read as a line for the shell.
func Check(argv []string) error {
	calls, complete := trace(argv)
	for _, c := range calls {
		if why := c.harm(); why != "" {
			return api.Errorf(api.CodeNeedsForce, "%.80q %s; add --force to run it anyway", c, why).With("command", c.name)
		}
	}
	if !complete {
		return api.Errorf(api.CodeNeedsForce, "the command is too long or too deeply nested to be checked against the denylist; add --force to run it anyway")
	}
	return nil
}

// WantsRoot reports whether argv would run su, or is too long or too deeply
// nested to tell.
func WantsRoot(argv []string) bool {
	calls, complete := trace(argv)
	return !complete || slices.ContainsFunc(calls, func(c call) bool { return c.name == "su" || c.name == "sudo" })
}

const (
	firewall = "can change the firewall, which keeps the Android's traffic where it belongs"
	routes   = "can change routes or interfaces, which may leak traffic or cut ADB off"
	power    = "stops or restarts Android, which cuts it off from the farm"
	noADB    = "stops or moves adbd, which cuts the Android off from the farm"
	wipes    = "wipes the Android's system or data"
)

// harm says why c is on the list, or returns "".
func (c call) harm() string {
	program := family(c.name)
	switch program {
	case "iptables", "ip6tables", "ebtables", "nft":
		return firewall
	case "route", "ndc", "tc":
		return routes
	case "ip":
		return when(changesIP(c.args), routes)
	case "ifconfig":
		return when(len(operands(c.args)) > 1, routes)
	case "reboot", "poweroff", "halt", "shutdown":
		return power
	case "stop":
		return cmp.Or(when(slices.Contains(c.args, "adbd"), noADB), power)
	case "kill", "killall", "pkill":
		return c.killHarm()
	case "setprop", "resetprop":
		return propertyHarm(afterOptions(c.args, ""))
	case "svc", "settings", "cmd", "am":
		return serviceHarm(append([]string{program}, c.args...))
	case "mkfs", "mke2fs", "make_f2fs", "make_ext4fs", "newfs_msdos", "mkswap", "blkdiscard", "wipe", "wipefs":
		return wipes
	case "recovery":
		return when(slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "--wipe") }), wipes)
	}
	return c.fileHarm()
}

// family returns the program that name is a variant of, as mkfs.ext4 and
// iptables-legacy-restore are.
func family(name string) string {
	for _, prefix := range []string{"iptables-", "ip6tables-", "mkfs."} {
		if strings.HasPrefix(name, prefix) && !strings.HasSuffix(name, "-save") {
			return prefix[:len(prefix)-1]
		}
	}
	return name
}

func when(condition bool, why string) string {
	if condition {
		return why
	}
	return ""
}

// operands returns the arguments that are not options.
func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// changesIP reports whether ip is asked for more than a look. It takes any
// abbreviation of a word, and "ip link s" is "set".
func changesIP(args []string) bool {
	if slices.Contains(args, "-b") || slices.Contains(args, "-batch") {
		return true
	}
	args = afterOptions(args, "-f -family -n -netns -l -loops -rc -rcvbuf")
	if len(args) > 1 && args[0] == "xfrm" {
		args = args[1:]
	}
	if len(args) < 2 || abbreviates(args[0], "monitor") {
		return false
	}
	if abbreviates(args[0], "link") && args[1] == "s" {
		return true
	}
	return !abbreviates(args[1], "show", "list", "lst", "get", "save", "help")
}

func abbreviates(short string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, short) })
}

func (c call) killHarm() string {
	for i, arg := range c.args {
		switch {
		case arg == "-0", arg == "-l":
			return ""
		case path.Base(arg) == "adbd", c.name == "pkill" && arg == "adb":
			return noADB
		case slices.Contains([]string{"init", "zygote", "zygote64", "system_server"}, arg),
			c.name == "kill" && i == len(c.args)-1 && (arg == "1" || arg == "-1" && i > 0):
			return power
		}
	}
	return ""
}

func propertyHarm(args []string) string {
	if len(args) < 2 {
		return ""
	}
	name := strings.TrimPrefix(args[0], "persist.")
	if name == "sys.powerctl" || strings.HasPrefix(name, "ctl.") && args[1] != "adbd" {
		return power
	}
	return when(strings.HasPrefix(name, "ctl.") || strings.HasPrefix(name, "service.adb.") || strings.HasPrefix(name, "adb.") || name == "sys.usb.config", noADB)
}

// serviceHarm judges a command to one of Android's services.
func serviceHarm(words []string) string {
	if words[0] == "cmd" {
		words = words[1:]
	}
	if i := slices.Index(words, "--user"); i >= 0 {
		words = slices.Delete(words, i, min(i+2, len(words)))
	}
	line := strings.Join(words, " ") + " "
	for _, rule := range [][2]string{
		{"svc power stayon ", ""},
		{"svc power ", when(len(words) > 2, power)},
		{"svc usb set", noADB},
		{"svc usb reset", noADB},
		{"settings put global adb_enabled ", noADB},
		{"settings put global adb_wifi_enabled ", noADB},
		{"settings delete global adb_enabled ", noADB},
		{"am restart ", power},
		{"am hang ", power},
		{"activity restart ", power},
		{"activity hang ", power},
		{"recovery wipe ", wipes},
		{"testharness enable ", wipes},
	} {
		if strings.HasPrefix(line, rule[0]) {
			return rule[1]
		}
	}
	broadcast := strings.HasPrefix(line, "am broadcast ") || strings.HasPrefix(line, "activity broadcast ")
	return when(broadcast && (strings.Contains(line, ".action.MASTER_CLEAR ") || strings.Contains(line, ".action.FACTORY_RESET ")), wipes)
}
