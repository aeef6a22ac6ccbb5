package daemon_test

import (
	"path/filepath"
	"strings"
	"testing"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/version"
	"github.com/superfarm/superfarm/lab"
)

var release = lab.ReleaseFlag()

// furnish stores one of each thing, as a user would. A release that stores a new
// kind of thing adds it here, and checks it in a test of its own home.
const furnish = `
sf config set farm_name Fixture
sf create -n 2 --runtime sim --tag qa; sf start all
sf shell 1 -- sh -c 'echo kept >/sdcard/mark'
sf auto datasets add 'Add note' --package dev.superfarm.notes
for title in Milk Tea; do
	sf auto record start add-note 2; sf auto record launch 2; sf auto record tap 2 'desc:New note'
	sf auto record text 2 $title --into id:title; sf auto record tap 2 Save; sf auto record assert-visible 2 $title; sf auto record stop 2
done
sf auto train add-note
printf 'one\ntwo\n' >words; sf auto values pool-add words words; sf auto values set city Bergen
cat >note.yaml <<'END'
package: dev.superfarm.notes
steps: [launch: {fresh: true}, tap: "desc:New note", type: {text: "{city} {pool.words}", into: "id:title"}, tap: Save, assert: "{city} {pool.words}"]
END
sf auto flows save note note.yaml; sf auto run flow note 1
sf auto schedule add nightly flow note tag:qa --cron '30 3 * * *'; sf auto schedule disable s1
printf 'correct horse' | sf secret set login --package dev.superfarm.notes --resolvable
sf token create reader --scope read --androids 1 --ttl never -q >"$SUPERFARM_HOME/reader-token"
sf snapshot save 1 first; sf backup create 1
`

// use is also a program that was written against the first of these releases.
const use = `
sf config get farm_name
sf start all >&2; sf shell 1 -- cat /sdcard/mark
SUPERFARM_TOKEN=$(cat "$SUPERFARM_HOME/reader-token") sf ls -q
sf auto run program add-note 2 --var title=Old >&2
sf auto train add-note --var title=Check >&2; sf auto run program add-note 2 --var title=Retrained >&2
sf screen 2 | grep -o -e Old -e Retrained | sort
sf auto run flow note 1 >&2; sf screen 1 | grep -o 'Bergen [a-z]*' | sort
sf auto schedule ls -q; sf secret ls -q
sf create --from first >&2; sf backup restore "$(sf backup ls -q)" >&2; sf start 3,4 >&2
sf shell 3 -- cat /sdcard/mark; sf shell 4 -- cat /sdcard/mark
sf audit verify >&2
cat "$SUPERFARM_HOME/version"
`

func TestTheHomeOfEachReleaseIsUsedAsItWas(t *testing.T) {
	t.Parallel()
	bin := filepath.Dir(lab.BuildIn(t, t.TempDir(), lab.SF))
	run := func(f *dt.Farm, script string) string {
		return lab.Sh(t, t.TempDir(), `export PATH=$1:$PATH SUPERFARM_HOME=$2; trap '[ $? = 0 ] || cat said' EXIT; exec 2>said`+script, bin, string(f.Home))
	}
	for _, packed := range lab.EachRelease(t, "farm", *release, func(path string) {
		f := dt.Start(t, "adb.binary=/no/such/adb")
		run(f, furnish)
		f.Halt()
		lab.Sh(t, string(f.Home), `tar --owner=0 --group=0 --exclude=./run --exclude=daemon.log -czf "$1" .`, path)
	}) {
		f := dt.New(t)
		lab.Sh(t, string(f.Home), `tar --no-same-owner -xzf "$1"`, packed)
		f.Serve()
		want := "Fixture|kept|1|Old|Retrained|Bergen one|Bergen two|s1|login|kept|kept|" + version.Version + "|"
		if got := strings.ReplaceAll(run(f, use), "\n", "|"); got != want {
			t.Errorf("%s:\n got %s\nwant %s", packed, got, want)
		}
	}
}
