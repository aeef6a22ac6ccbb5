package backup_test

import (
	"path/filepath"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup/archive"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

var release = lab.ReleaseFlag()

// Each file holds backups that a release made of a furnished farm, and the key
// that sealed them, which guards nothing. Every later release must restore them.
func TestTheBackupsOfEachReleaseAreRestored(t *testing.T) {
	t.Parallel()
	releases := lab.EachRelease(t, "backups", *release, func(path string) {
		r := furnished(t)
		r.backUp(1)
		r.backUpFarm("")
		r.backUpFarm(passphrase)
		lab.Sh(t, string(r.Home), `tar -czf "$1" backups secrets/farm-key`, path)
	})
	for _, packed := range releases {
		r := rig{dt.New(t), t}
		lab.Sh(t, string(r.Home), `tar --no-same-owner -xzf "$1"`, packed)
		r.Serve()
		list := r.list()
		if len(list) != 3 || !list[0].Sealed || !list[1].Sealed || !list[2].Sealed {
			t.Fatalf("%s: %+v", packed, list)
		}
		holds(t, r.report(api.RestoreRequest{Archive: list[1].Archive, RestorePools: true}),
			append(whatPeopleMade, "taken Android 1 bank", "taken setting farm_name", "taken pool words: 3 lines", "taken schedule nightly")...)
		holds(t, r.report(api.RestoreRequest{Archive: list[0].Archive, Passphrase: passphrase}), "taken secret vpn-default.auth", "taken VPN profile oslo")
		r.restore(api.RestoreRequest{Archive: list[2].Archive, ID: new(1)})
		r.restore(api.RestoreRequest{Archive: list[2].Archive})
		r.Do(api.ActionStart, "1,3")
		if got := r.Sh(1, "cat /sdcard/mark") + r.Sh(3, "cat /sdcard/mark"); got != "datadata" {
			t.Errorf("%s: got %q", packed, got)
		}
	}
}

// Its tables were made by an earlier release, and a restore compares them to the letter.
func TestTheBackupOfAnUpgradedFarmIsRestored(t *testing.T) {
	t.Parallel()
	old, fresh := rig{dt.New(t), t}, start(t)
	lab.Sh(t, string(old.Home), `tar --no-same-owner -xzf "$1" farm.db`, dt.Must(filepath.Abs("../daemon/testdata/home-0.2.0.tar.gz"))(t))
	old.Serve()
	name := old.backUpFarm("")
	fresh.copyFrom(old, name)
	req := api.RestoreRequest{Archive: name, Trust: true}
	holds(t, fresh.report(req), "taken Android 1 kept: as Android 1", "taken image pin")
	fresh.wantNothingNew(req)

	// The rows of an older schema are migrated.
	database := lab.Sh(t, ".", "tar -xzOf ../daemon/testdata/home-0.3.0.tar.gz farm.db")
	fresh.forge(name, map[string][]byte{archive.FarmFile: tarGz(t, file("farm.db", database))}, func(m *archive.Manifest) { m.Schema = 4 })
	holds(t, fresh.report(req), "taken Android 2", "taken value", "taken pool words")
}
