package simdroid

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// What the device calls itself. It never passes for another maker's phone.
const (
	maker      = "Super Farm"
	model      = "Simulated Android"
	deviceName = "simdroid"
)

const maxPropertyValue, maxProperties = 91, 1000

func (s *system) props() map[string]string {
	buildType, debuggable := "userdebug", "1"
	if s.Faults().NoRoot {
		buildType, debuggable = "user", "0"
	}
	props := map[string]string{
		"init.svc.adbd":             "running",
		"persist.sys.timezone":      "GMT",
		"ro.boot.serialno":          s.config.Serial,
		"ro.build.characteristics":  "default",
		"ro.build.fingerprint":      fmt.Sprintf("superfarm/%s/%[1]s:%s/SIMULATED/1:%s/test-keys", deviceName, s.config.Version, buildType),
		"ro.build.id":               "SIMULATED",
		"ro.build.tags":             "test-keys",
		"ro.build.type":             buildType,
		"ro.build.version.codename": "REL",
		"ro.build.version.release":  s.config.Version,
		"ro.build.version.sdk":      strconv.Itoa(s.sdk),
		"ro.debuggable":             debuggable,
		"ro.hardware":               deviceName,
		"ro.product.brand":          "superfarm",
		"ro.product.cpu.abi":        abi,
		"ro.product.cpu.abilist":    abi,
		"ro.product.cpu.abilist32":  "",
		"ro.product.cpu.abilist64":  abi,
		"ro.product.device":         deviceName,
		"ro.product.locale":         "en-US",
		"ro.product.manufacturer":   maker,
		"ro.product.model":          model,
		"ro.product.name":           deviceName,
		"ro.secure":                 "1",
		"ro.serialno":               s.config.Serial,
		"ro.sf.lcd_density":         strconv.Itoa(s.config.DPI),
		"init.svc.bootanim":         "running",
	}
	if s.sdk >= 30 {
		props["ro.build.version.release_or_codename"] = s.config.Version
	}
	if s.ready() {
		props["sys.boot_completed"], props["dev.bootcomplete"], props["init.svc.bootanim"] = "1", "1", "stopped"
	}
	maps.Copy(props, s.config.Props)
	maps.Copy(props, s.store.get().Properties)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(props, s.properties)
	return props
}

func (s *system) getprop(_ context.Context, p *shell.Proc) int {
	props := s.props()
	if len(p.Args) > 1 {
		value := props[p.Args[1]]
		if value == "" && len(p.Args) > 2 {
			value = p.Args[2]
		}
		p.Printf("%s\n", value)
		return 0
	}
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(props)) {
		fmt.Fprintf(&b, "[%s]: [%s]\n", name, props[name])
	}
	p.Printf("%s", b.String())
	return 0
}

func (s *system) setprop(_ context.Context, p *shell.Proc) int {
	if len(p.Args) != 3 {
		return p.Fail(1, "usage: setprop NAME VALUE\n\nSets an Android system property.")
	}
	name, value := strings.Clone(p.Args[1]), strings.Clone(p.Args[2])
	if len(value) > maxPropertyValue {
		return p.Fail(1, "Value '%s' is too long, %d bytes vs a max of %d", value, len(value), maxPropertyValue)
	}
	// SELinux leaves the shell only the properties that are meant for debugging.
	allowed := `^(debug|log\.tag|persist\.log\.tag)(\.[\w@:-]+)+$`
	if p.UID == vfs.Root {
		allowed = `^[\w@:-]+(\.[\w@:-]+)*$`
	}
	_, exists := s.props()[name]
	if len(name) > 256 || !regexp.MustCompile(allowed).MatchString(name) || exists && strings.HasPrefix(name, "ro.") || s.setProperty(name, value) != nil {
		return p.Fail(1, "Failed to set property '%s' to '%s'.\nSee dmesg for error reason.", name, value)
	}
	return 0
}

func (s *system) setProperty(name, value string) error {
	switch {
	case strings.HasPrefix(name, "persist."):
		defer s.loadZone()
		return s.store.update(func(st *state) { st.Properties[name] = value })
	case name == "ctl.restart" && value == "zygote":
		s.restartFramework()
		return nil
	case name == "sys.powerctl":
		s.reboot(s, value)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.properties) >= maxProperties {
		return vfs.ErrNoSpace
	}
	s.properties[name] = value
	return nil
}

func (s *system) rebootProgram(ctx context.Context, p *shell.Proc) int {
	request := "reboot"
	if slices.Contains(p.Args, "-p") {
		request = "shutdown"
	}
	s.reboot(s, request)
	<-ctx.Done() // so that the script goes no further
	return 0
}

// su is AOSP's: `su [WHO [COMMAND...]]`, which has no -c.
func (s *system) su(ctx context.Context, p *shell.Proc) int {
	if s.Faults().NoRoot {
		return p.Fail(127, "%s: su: %s", shell.Path, s.sh.NotFound)
	}
	if p.UID != vfs.Root && p.UID != vfs.Shell {
		return p.Fail(1, "su: not allowed")
	}
	uid, command := vfs.Root, []string{shell.Path}
	if len(p.Args) > 1 {
		who, _, _ := strings.Cut(p.Args[1], ",")
		var known bool
		if uid, known = map[string]int{"root": vfs.Root, "system": vfs.System, "shell": vfs.Shell}[who]; !known {
			n, err := strconv.ParseUint(who, 10, 31)
			if err != nil {
				return p.Fail(1, "su: invalid uid/gid '%s'", who)
			}
			uid = int(n)
		}
	}
	if len(p.Args) > 2 {
		command = p.Args[2:]
	}
	p.Setenv("USER", vfs.UserName(uid))
	return execute(ctx, p, uid, command)
}

// execute runs a command in place of p.
func execute(ctx context.Context, p *shell.Proc, uid int, args []string) int {
	code, err := p.Exec(ctx, uid, args)
	if err != nil {
		return p.Fail(1, "%s: failed to exec %s: %v", p.Name, args[0], err)
	}
	return code
}
