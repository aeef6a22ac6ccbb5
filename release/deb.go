package main

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/superfarm/superfarm/internal/host/setup"
	"github.com/superfarm/superfarm/internal/platform/version"
)

const debControl = `Package: ` + product + `
Version: %s
Architecture: %s
Maintainer: %s
Installed-Size: %d
Recommends: adb, ca-certificates, ffmpeg
Suggests: bash-completion, docker.io | docker-ce, scrcpy
Section: devel
Priority: optional
Description: self-hosted farm of Androids
 Super Farm runs Androids in containers or on Kubernetes, each behind its own
 VPN and kill switch, or takes attached phones. It replays UI flows on all of
 them at once, and lets AI agents use them within what their owner granted.
 .
 Installing it starts nothing. Try "sf demo".
`

const debCopyright = `Super Farm is licensed under the Apache License, Version 2.0, which on Debian
is in /usr/share/common-licenses/Apache-2.0.

` + noticesFile + ` has the copyright and the licence of all else that sf contains.
`

// deb packs an installation for /usr. It has no maintainer script, so installing it runs nothing.
func (s source) deb(arch string, installation tree) ([]byte, error) {
	files := installation.under("./usr")
	// Debian's zsh looks here, and leaves site-functions to /usr/local.
	files["./usr/share/zsh/vendor-completions/_sf"] = installation[zshFile]
	delete(files, "./usr/"+zshFile)
	for path, unit := range setup.PackagedUnits() {
		files["."+path] = []byte(unit)
	}
	files["./usr/"+docFolder+"/copyright"] = []byte(debCopyright)
	files["./usr/share/lintian/overrides/"+product] = []byte("# It copies itself into the sidecar's image.\n" + product + ": statically-linked-binary [usr/bin/sf]\n")
	changes := fmt.Sprintf("%s (%s) unstable; urgency=medium\n\n  * Release %[2]s.\n\n -- %s  %s\n", product, version.Version, s.maintainer, s.time.Format(time.RFC1123Z))
	files["./usr/"+docFolder+"/changelog.gz"] = gzipped([]byte(changes), gzip.BestCompression)

	var sums bytes.Buffer
	kibibytes := 0
	for _, name := range files.names() {
		fmt.Fprintf(&sums, "%x  %s\n", md5.Sum(files[name]), strings.TrimPrefix(name, "./"))
		kibibytes += (len(files[name]) + 1023) / 1024
	}
	control, err := tree{
		"./control": fmt.Appendf(nil, debControl, version.Version, arch, s.maintainer, kibibytes),
		"./md5sums": sums.Bytes(),
	}.tarball(s.time, true)
	if err != nil {
		return nil, err
	}
	data, err := files.tarball(s.time, true)
	if err != nil {
		return nil, err
	}

	// deb(5): an ar archive of these three, in this order.
	out := bytes.NewBufferString("!<arch>\n")
	for _, member := range []struct {
		name string
		data []byte
	}{{"debian-binary", []byte("2.0\n")}, {"control.tar.gz", control}, {"data.tar.gz", data}} {
		fmt.Fprintf(out, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s", member.name, s.time.Unix(), 0, 0, "100644", len(member.data), member.data)
		if len(member.data)%2 == 1 {
			out.WriteByte('\n')
		}
	}
	return out.Bytes(), nil
}
