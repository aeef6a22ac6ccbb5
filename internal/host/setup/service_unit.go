package setup

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/home"
)

const (
	serviceName   = "superfarm.service"
	serviceHeader = "# Written by `sf service install`, which replaces it. Add to it with `systemctl --user edit superfarm`.\n"
	homeKey       = "X-FarmHome"
	packagedUnits = "/usr/lib/systemd/user/"
)

// daemonUnit takes more of [Unit], and the lines that say what to run. Its KillMode
// leaves the NVIDIA relays running, as Docker does the Androids. It has no sandbox,
// because the daemon reads and writes the user's files.
const daemonUnit = `[Unit]
Description=Super Farm
StartLimitIntervalSec=0
%s

[Service]
Type=exec
%s
Restart=on-failure
RestartSec=5
KillMode=process
SyslogIdentifier=sf

[Install]
WantedBy=default.target
`

const bridgeUnit = `[Unit]
Description=Super Farm's bridge to coding agents
Documentation=man:sf-bridge-serve(1)
ConditionPathExists=%h/.config/superfarm/bridge.yaml

[Service]
Type=exec
EnvironmentFile=-%h/.config/superfarm/bridge.env
ExecStart=/usr/bin/sf bridge serve
Restart=on-failure
RestartSec=5
SyslogIdentifier=sf-bridge

[Install]
WantedBy=default.target
`

// PackagedUnits returns, by their paths, the user units of a package that has
// /usr/bin/sf. They serve the default home, and one that Install writes takes precedence.
func PackagedUnits() map[string]string {
	return map[string]string{
		packagedUnits + serviceName:                fmt.Sprintf(daemonUnit, "Documentation=man:sf-service(1)", "ExecStart=/usr/bin/sf serve --home "+home.Default),
		packagedUnits + "superfarm-bridge.service": bridgeUnit,
	}
}

func serviceUnit(program string, farm home.Dir, env []string) string {
	run := []string{"ExecStart=" + unitCommand(program, "serve", "--home", string(farm))}
	for _, pair := range env {
		run = append(run, "Environment="+unitWord(pair))
	}
	return serviceHeader + fmt.Sprintf(daemonUnit, homeKey+"="+hexWord(string(farm)), strings.Join(run, "\n"))
}

// hexWord quotes text for strconv.Unquote, with nothing in it that systemd reads.
func hexWord(text string) string { return strings.ReplaceAll(strconv.QuoteToASCII(text), "%", `\x25`) }
