package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/platform/version"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	m.Run()
}

// publish commits the checkout as it stands to a repository of its own, and clones
// that twice, as two people with different habits would.
const publish = `
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
git init -q --bare origin
git --git-dir=origin --work-tree="$1" add --all
git --git-dir=origin --work-tree="$1" -c user.name=Test -c user.email=test@example.com commit -qm Test
git clone -q "file://$PWD/origin" one
umask 077
git clone -q "file://$PWD/origin" "another place"
`

// stranger runs a script as a user who is not root, with nothing but an empty home.
func stranger(t *testing.T, path, script string) string {
	t.Helper()
	home := lab.OpenDir(t)
	lab.Check(t, os.Chown(home, 65534, 65534))
	return lab.Sh(t, home, `exec setpriv --reuid 65534 --regid 65534 --clear-groups env -i HOME="$PWD" TMPDIR="$PWD" PATH="$1:/usr/bin:/bin" bash -ec "$2"`, path, script)
}

func has(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%.3000s", word, text)
		}
	}
}

// The demo runs with the default settings, which the enclosure's network makes harmless.
func TestAStrangerInstallsAndRunsTheDemo(t *testing.T) {
	lab.Enclosed(t, "git", "dpkg", "man", "systemd-analyze", "setpriv", "bash", "curl")
	dir := lab.OpenDir(t)
	lab.Sh(t, dir, publish, lab.InModule(t, "."))
	commit := strings.TrimSpace(lab.Sh(t, dir, "git -C one rev-parse HEAD"))
	works := func(t *testing.T, path string) {
		var got struct{ Version, Commit string }
		lab.Check(t, json.Unmarshal([]byte(stranger(t, path, "sf version --json")), &got))
		if got.Version != version.Version || got.Commit != commit {
			t.Errorf("got %+v, want the commit %s", got, commit)
		}
		has(t, stranger(t, path, "sf demo --once --port 0"), "Booted 8 simulated Androids", "The whole demo took")
	}
	// The flags are those of scripts/test.sh, so that little is compiled again.
	const flags = `export CGO_ENABLED=0 GOFLAGS='-trimpath -gcflags=all=-dwarf=false'; `

	t.Run("from a git URL", func(t *testing.T) {
		lab.Sh(t, dir, flags+`cd one; GOBIN=$1 go install ./cmd/sf`, filepath.Join(dir, "go"))
		works(t, filepath.Join(dir, "go"))
	})

	lab.Sh(t, dir, flags+`cd one; go run ./release -only "$1"; cd dist; sha256sum --check --strict SHA256SUMS`, "linux/"+runtime.GOARCH)
	t.Run("the same bytes from another clone", func(t *testing.T) {
		time.Sleep(time.Second) // so that a clock which leaked in would show
		lab.Sh(t, dir, flags+`cd "another place"; umask 077; echo stray >docs/rapid.test; TZ=Asia/Kathmandu LC_ALL=C go run ./release -only "$1" -o ../again`, "linux/"+runtime.GOARCH)
		if first, again := lab.Sh(t, dir, "cat one/dist/SHA256SUMS"), lab.Sh(t, dir, "cat again/SHA256SUMS"); first != again || strings.Count(first, "\n") != 2 {
			t.Errorf("first:\n%sand then:\n%s", first, again)
		}
	})

	t.Run("from the tarball", func(t *testing.T) {
		lab.Sh(t, dir, `mkdir local; tar -C local --strip-components=1 -xzf one/dist/*.tar.gz`)
		works(t, filepath.Join(dir, "local/bin"))
		has(t, stranger(t, filepath.Join(dir, "local/bin"), "man sf"), "sf-auto(1)", "SUPERFARM_HOME")
		has(t, lab.Sh(t, dir, "cat local/share/doc/superfarm/"+noticesFile), "\nmodernc.org/sqlite v", "preact", "SIL OPEN FONT LICENSE")
	})

	t.Run("in the example CI job", func(t *testing.T) { runExampleJob(t, filepath.Join(dir, "go/sf"), filepath.Join(dir, "one/dist")) })

	t.Run("from the package", func(t *testing.T) {
		// The enclosure keeps these mounts, and so the package, from the machine.
		lab.Sh(t, dir, `
			for path in /usr /var; do
				mkdir -p changes$path/upper changes$path/work
				mount -t overlay -o lowerdir=$path,upperdir=$PWD/changes$path/upper,workdir=$PWD/changes$path/work lab $path
			done
			dpkg --no-triggers --path-include='*' --install one/dist/*.deb`)
		if changed := lab.Sh(t, dir, "dpkg --verify superfarm"); changed != "" {
			t.Errorf("dpkg finds files changed:\n%s", changed)
		}
		works(t, "/usr/bin")
		has(t, stranger(t, "/usr/bin", "man --warnings sf-auto-run"), "--junit FILE", "sf auto run examples/add-note")
		has(t, stranger(t, "/usr/bin", `
			set +e; . /usr/share/bash-completion/bash_completion; _completion_loader sf
			COMP_LINE='sf snap' COMP_POINT=7 COMP_CWORD=1 COMP_WORDS=(sf snap); __start_sf 2>/dev/null; echo "offered ${COMPREPLY[*]}"`), "offered snapshot")
		if said := stranger(t, "/usr/bin", `XDG_RUNTIME_DIR=$HOME systemd-analyze --user verify --recursive-errors=no /usr/lib/systemd/user/superfarm*.service`); strings.Contains(said, "superfarm") {
			t.Errorf("systemd says of the units:\n%s", said)
		}
		// What the unit runs, with no shell to expand the tilde.
		has(t, stranger(t, "/usr/bin", `
			$(sed -n 's/^ExecStart=//p' /usr/lib/systemd/user/superfarm.service) >log &
			until sf ls --json 2>/dev/null | grep instances; do kill -0 $!; sleep 0.1; done; kill $!; wait $!; cat log`), "/.local/share/superfarm at http://127.0.0.1:7700")
		if left := lab.Sh(t, dir, `dpkg --no-triggers --purge superfarm >/dev/null; find changes/usr/upper -type f`); left != "" {
			t.Errorf("left behind:\n%s", left)
		}
	})
}

func TestTheZipIsReadByUnzip(t *testing.T) {
	dir, when := t.TempDir(), time.Unix(1_800_000_000, 0).UTC()
	files := tree{"sf.exe": []byte("MZ"), "docs/a.md": []byte("text")}.under("top")
	packed, err := files.zip(when)
	lab.Check(t, err)
	if again, _ := files.zip(when); !bytes.Equal(packed, again) {
		t.Error("two zips of one tree differ")
	}
	has(t, lab.Sh(t, dir, `"$1" unzip -q "$2"; cat top/sf.exe top/docs/a.md`, lab.Program(t, "busybox"), lab.WriteFile(t, dir, "a.zip", string(packed))), "MZtext")
}

func TestHelpStaysTextInAManPage(t *testing.T) {
	const odd = `.so /etc/hosts \fB 'a' "b" --c ~d ^e`
	var p page
	p.line(".TH X 1\n.SH NAME")
	p.prose(odd + "\n\n  " + odd)
	shown := lab.Sh(t, ".", `MANWIDTH=200 LC_ALL=C.UTF-8 "$1" -l "$2"`, lab.Program(t, "man"), lab.WriteFile(t, t.TempDir(), "x.1", p.String()))
	if strings.Count(shown, odd) != 2 {
		t.Errorf("got:\n%s", shown)
	}
}

func TestAnExperimentOfGoIsRefused(t *testing.T) {
	t.Setenv("GOENV", lab.WriteFile(t, t.TempDir(), "env", "GOEXPERIMENT=fieldtrack\n"))
	if _, err := build("linux", "amd64"); err == nil || !strings.Contains(err.Error(), "GOEXPERIMENT is fieldtrack") {
		t.Errorf("got %v", err)
	}
}

func TestAnUnknownSystemIsRefusedBeforeAnyWork(t *testing.T) {
	if err := release(t.TempDir(), []string{"linux/amd64", "plan9/386"}); err == nil || !strings.Contains(err.Error(), "choose among linux/amd64") {
		t.Errorf("got %v", err)
	}
}
