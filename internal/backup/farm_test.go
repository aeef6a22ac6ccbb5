package backup_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/backup/archive"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

const (
	passphrase = "correct horse"
	vpnKey     = "yAnz5TF+lXXJte14tji3zlMNq+hd2rYUIgJBgB3fBmk="
	vpnProfile = "[Interface]\nPrivateKey = " + vpnKey + "\nAddress = 10.9.0.2/32\n[Peer]\nPublicKey = xTIBA5rboUvnH4htodjb6e697QjLERt1NAB4mZqp8Dg=\nEndpoint = 192.0.2.1:51820\nAllowedIPs = 0.0.0.0/0\n"
)

// furnished is a farm with some of all that people make: Android 1 is simulated,
// and 2 is attached.
func furnished(t *testing.T) rig {
	t.Helper()
	r, ctx := start(t, "farm_name=Home", "server.allowed_origins=https://old.example", "docker.binary=/evil", "android.images.12.tag=evil/all", "backup.keep=5",
		"network.vpn.public_ip_url=http://127.0.0.1:1/?token=query-secret", "ai.models.m={provider: openai, headers: {X-Key: header-secret}}"), t.Context()
	r.marked("data", api.Spec{Name: "bank", Tags: []string{"qa"}, Autostart: true, Image: "evil/image", ExtraBootArgs: []string{"init=/x"}, Device: api.DeviceSpec{Props: map[string]string{"ro.secure": "0"}}})
	dt.Must(r.Reverse(ctx, api.ReverseRequest{Selector: "1", Port: 8080, To: "127.0.0.1:1"}))(t)
	phone, _ := simtest.Boot(t)
	dt.Must(r.Attach(ctx, api.AttachRequest{Targets: []string{simtest.Listen(t, phone)}}))(t)
	dt.Must(r.SaveFlow(ctx, "z-inner", "steps:\n  - key: HOME\n"))(t)
	dt.Must(r.SaveFlow(ctx, "outer", "steps:\n  - call: z-inner\n"))(t)
	dt.Must(r.SaveFlow(ctx, "draw", "steps:\n  - set: {var: word, pool: words}\n"))(t)
	lab.Sh(t, string(r.Home), `tar --no-same-owner -xzf "$1" automation/datasets automation/programs automation/profiles
		mkdir -p automation/memory && echo '{"version":1,"id":"f1"}' > automation/memory/fixes.jsonl
		echo '# comment-secret' >> config.yaml`, dt.Must(filepath.Abs("../daemon/testdata/home-0.3.0.tar.gz"))(t))
	dt.Must(r.SetValue(ctx, "city", "Bergen"))(t)
	dt.Must(r.SetInstanceValue(ctx, 1, "account", "ada"))(t)
	dt.Must(r.AddToPool(ctx, "words", []string{"one", "two", "three"}))(t)
	dt.Must(r.AddSchedule(ctx, api.ScheduleRequest{ScheduleTerms: api.ScheduleTerms{Name: "nightly", Target: "outer", Selector: "1", Cron: "0 0 29 2 *"}}))(t)
	dt.Must(r.ImportProfiles(ctx, dt.File("oslo.conf", vpnProfile), false))(t)
	dt.Must(r.SetCredentials(ctx, "default", api.CredentialsRequest{Username: "u", Password: "vpn-secret"}))(t)
	dt.Must(r.SetSecret(ctx, "shop", api.SecretRequest{Value: "vault-secret", SecretBindings: api.SecretBindings{Hosts: []string{"shop.test"}, Resolvable: true}}))(t)
	return r
}

// report restores a farm, and returns a line for each thing.
func (r rig) report(req api.RestoreRequest) (lines string) {
	r.t.Helper()
	for _, thing := range r.restore(req).Outcome.Backup.Things {
		lines += fmt.Sprintf("%s %s %s: %s\n", thing.Fate, thing.Kind, thing.Name, thing.Detail)
	}
	return lines
}

func (r rig) wantNothingNew(req api.RestoreRequest) {
	r.t.Helper()
	if again := "\n" + r.report(req); strings.Contains(again, "\ntaken ") {
		r.t.Errorf("a second restore took more:%s", again)
	}
	r.wantTidy()
}

var whatPeopleMade = []string{
	"taken flow outer", "taken flow z-inner", "taken app profile dev.superfarm.notes", "taken program add-note", "taken dataset add-note",
	"taken recording add-note/r3", "taken learned fixes 1 of 1", "taken value city",
}

func TestAFarmThatLostAllButItsKeyAndVolumesComesBack(t *testing.T) {
	t.Parallel()
	r, ctx := furnished(t), t.Context()
	name, before := r.backUpFarm(passphrase), r.Android(1)
	r.Halt()
	lab.Sh(t, string(r.Home), `rm -r farm.db* automation vpn secrets/vpn-*`)
	r.Set("farm_name=Super Farm", "ai.models={}")
	r.Serve()

	req := api.RestoreRequest{Archive: name}
	holds(t, r.failure(r.RestoreBackup(ctx, req)), "give its passphrase")
	req.Passphrase = "wrong horse"
	holds(t, r.failure(r.RestoreBackup(ctx, req)), "not the passphrase")
	if problem := r.list()[0].Problem; problem != "" {
		t.Errorf("a wrong passphrase counts as damage: %s", problem)
	}
	req.Passphrase = passphrase
	holds(t, r.report(req), append(whatPeopleMade, "taken secret vpn-default.auth", "taken VPN profile oslo", "taken setting farm_name", "taken setting ai.models.m",
		"taken Android 1 bank", "taken Android 2", "taken value account of Android 1", "taken schedule nightly", "dropped pool words: 3 lines")...)
	after := r.Android(1)
	if after.UID != before.UID || after.Spec.Image != "evil/image" || len(after.Reverses) != 1 || after.State != api.StateStopped || !dt.Must(r.Schedules(ctx))(t).Schedules[0].Enabled {
		t.Errorf("got %+v", after)
	}
	r.wantMark(1, "data")
	r.wantNothingNew(req)
	req.RestorePools = true
	holds(t, r.report(req), "taken pool words: 3 lines")
	r.Do(api.ActionStart, "1-2")
	r.Done(r.StartRun(ctx, api.RunRequest{Selector: "1", Name: "outer"}))
}

func TestAFarmFromElsewhereIsRestoredInSafeMode(t *testing.T) {
	t.Parallel()
	there, ctx := furnished(t), t.Context()
	token, _ := there.As(api.ScopeAdmin, "")
	lab.Check(t, os.WriteFile(there.Home.AgentToken("mcp-stdio-1"), []byte(token.Token), 0o600))
	name := there.backUpFarm(passphrase)
	here, req := start(t), api.RestoreRequest{Archive: name, Passphrase: passphrase}
	here.copyFrom(there, name)
	here.Sims(1)
	dt.Must(here.SetValue(ctx, "city", "Oslo"))(t)
	dt.Must(here.SaveFlow(ctx, "draw", "steps:\n  - key: BACK\n"))(t)

	holds(t, here.report(req), "taken flow outer", "skipped flow draw", "skipped value city", "taken Android 1 bank: as Android 2", "taken value account of Android 2",
		"dropped field autostart", "dropped field image", "dropped field extra_boot_args", "dropped field device.props", "dropped field reverses",
		"dropped Android 2", "dropped schedule nightly", "dropped setting farm_name", "dropped secret vpn-default.auth", "dropped secret vault.json", "dropped VPN profile oslo")
	a := here.Android(2)
	if a.UID == there.Android(1).UID || a.Spec.Image != "" || a.Spec.Autostart || len(a.Reverses)+len(a.Spec.ExtraBootArgs)+len(a.Spec.Device.Props) > 0 || a.State != api.StateMissing {
		t.Errorf("got %+v", a)
	}
	if dt.Must(here.Values(ctx))(t).Shared["city"] != "Oslo" || !strings.Contains(dt.Must(here.Flow(ctx, "draw"))(t).Text, "BACK") ||
		len(dt.Must(here.Schedules(ctx))(t).Schedules)+len(dt.Must(here.Profiles(ctx))(t).Profiles) > 0 || dt.Must(here.System(ctx))(t).Name == "Home" {
		t.Error("something was overwritten, or taken unasked")
	}
	here.wantNothingNew(req)

	// Each flag takes its part, and none what grants access.
	req.RestoreConfig = true
	holds(t, here.report(req), "taken setting farm_name", "dropped setting android.images.12", "dropped setting backup.keep", "dropped setting ai.models.m", "dropped schedule", "dropped VPN profile")
	req.RestoreSecrets = true
	holds(t, here.report(req), "taken secret vpn-default.auth", "taken VPN profile oslo", "dropped secret api-token", "dropped secret farm-key", "dropped schedule", "taken secret shop",
		"dropped secret mcp-stdio-1.token")
	if dt.Must(here.ResolveSecret(ctx, "shop"))(t).Value != "vault-secret" || dt.Must(here.Secrets(ctx))(t).Secrets[0].Hosts[0] != "shop.test" {
		t.Error("the secret came without its value or its bindings")
	}
	if key := func(r rig) string { return lab.Sh(t, r.Home.Secrets(), "cat vault.key") }; key(here) == key(there) {
		t.Error("the other vault's key was taken")
	}
	req.Trust = true
	holds(t, here.report(req), "skipped Android 1 bank", "taken Android 2", "taken schedule nightly: disabled", "taken setting android.images.12",
		"dropped setting docker.binary: docker.binary chooses a program", "dropped setting server.allowed_origins")
	for _, theirs := range []string{token.Token, there.Token} {
		if got := here.Raw("GET /api/instances", "", dt.Bearer(theirs)); got.Status != 401 {
			t.Errorf("a token of the other farm: %+v", got)
		}
	}
}

func TestARestoreRevivesNoGrantAndReissuesNoLine(t *testing.T) {
	t.Parallel()
	r, ctx := furnished(t), t.Context()
	token, operator := r.As(api.ScopeOperate, "")
	key := dt.Must(r.TrustADBKey(ctx, api.TrustRequest{Name: "guest", Key: dt.Must(adb.GenerateKey())(t).Public().String()}))(t)
	theirs := dt.Must(operator.AddSchedule(ctx, api.ScheduleRequest{ScheduleTerms: api.ScheduleTerms{Name: "theirs", Target: "outer", Selector: "1", Every: 9999}}))(t)
	name := r.backUpFarm("")

	dt.Must(r.RevokeToken(ctx, token.Name))(t)
	dt.Must(r.UntrustADBKey(ctx, key.Name))(t)
	dt.Must(r.RemoveSchedule(ctx, theirs.ID))(t)
	r.Done(r.StartRun(ctx, api.RunRequest{Selector: "2", Name: "draw"}))
	dt.Must(r.RemovePool(ctx, "words", false))(t)
	holds(t, r.report(api.RestoreRequest{Archive: name}), "taken pool words: 2 lines; 1 more", "dropped schedule theirs: the token "+token.Name+" was revoked")
	dt.Refused(operator.Instances(ctx, "all"))(t, api.CodeUnauthorized, "")
	if keys := dt.Must(r.ADBKeys(ctx))(t).Keys; len(keys) > 0 {
		t.Errorf("got %+v", keys)
	}

	// Another farm learns which lines are spent.
	other := start(t)
	name = r.backUpFarm("")
	other.copyFrom(r, name)
	holds(t, other.report(api.RestoreRequest{Archive: name}), "taken pool words: the record of 1 issued lines")
	if got := dt.Must(other.AddToPool(ctx, "words", []string{"one", "four"}))(t); got.Added != 1 || got.Spent != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAnEncryptedBackupHoldsSecrets(t *testing.T) {
	t.Parallel()
	r, ctx := furnished(t), t.Context()
	r.As(api.ScopeRead, "")
	r.Raw("POST /api/auth/login", `{"token":"`+r.Token+`"}`)
	r.Sh(2, "echo output-secret")
	dt.Must(r.SetValue(ctx, "gone", strings.Repeat("deleted-secret ", 250)))(t)
	dt.Must(r.RemoveValue(ctx, "gone"))(t)
	inFiles := []string{"vpn-secret", "shop.test", vpnKey, "header-secret", "query-secret", r.Token, string(dt.Must(r.Home.FarmKey())(t))}
	inDatabase := []string{"output-secret", "deleted-secret"}
	db := dt.Must(store.Open(ctx, r.Home.Database()))(t)
	defer db.Close()
	for _, query := range []string{`SELECT credential FROM grants`, `SELECT digest FROM sessions`} {
		inDatabase = append(inDatabase, "")
		lab.Check(t, db.QueryRow(query).Scan(&inDatabase[len(inDatabase)-1]))
	}
	holds(t, lab.Sh(t, string(r.Home), "cat farm.db*"), inDatabase...) // the control

	lacks := func(what, text string, secrets ...string) {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %.20q", what, secret)
			}
		}
	}
	plain := lab.Sh(t, r.path(r.backUpFarm("")), "tar -xzOf farm.tar.gz && cat manifest.json")
	holds(t, plain, "Bergen", "z-inner")
	lacks("the plain backup", plain, slices.Concat(inFiles, inDatabase, []string{"comment-secret"})...)

	body := fmt.Sprintf(`{"include_secrets": true, "passphrase": %q}`, passphrase)
	r.Raw("POST /api/backups/farm", body, dt.Bearer(r.Token), "Content-Type: application/json", "Idempotency-Key: k")
	dt.Eventually(t, "it is made", func() bool { return len(r.list()) == 2 })
	name := r.list()[0].Archive
	dt.Refused(r.DownloadBackup(ctx, name, io.Discard))(t, api.CodeRefused, "cannot be downloaded")
	// The age program asks on a terminal, which script gives it.
	lab.Sh(t, r.path(name), `echo "$1" | "$2" -qec "$3 -d -o $4/opened farm.tar.gz.age" /dev/null`, passphrase, lab.Program(t, "script"), lab.Program(t, "age"), r.Home.Path("run"))
	opened := lab.Sh(t, r.Home.Path("run"), "tar -xzOf opened")
	holds(t, opened, inFiles...)
	lacks("the encrypted backup", opened, inDatabase...)

	holds(t, dt.Must(r.VerifyBackup(ctx, api.VerifyRequest{Archive: name, Deep: true, Passphrase: passphrase}))(t).Check.Detail, "a sound database")
	r.restore(api.RestoreRequest{Archive: name, Passphrase: passphrase})
	lab.Check(t, fs.WalkDir(os.DirFS(string(r.Home)), ".", func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(r.Home.Path(path)) // a folder has none
		lacks(path, string(text), passphrase)
		return nil
	}))
	var replays int
	if lab.Check(t, db.QueryRow(`SELECT count(*) FROM idempotency`).Scan(&replays)); replays > 0 {
		t.Error("a digest of the passphrase is stored")
	}
}

func TestABadBackupOfAFarmChangesNothing(t *testing.T) {
	t.Parallel()
	there, here, ctx := start(t), start(t), t.Context()
	there.Sims(1)
	dt.Must(there.SetValue(ctx, "city", "Bergen"))(t)
	name := there.backUpFarm("")
	here.copyFrom(there, name)
	whole := dt.Must(os.ReadFile(here.path(name, archive.FarmFile)))(t)
	settings, database := membersOf(t, whole)[0], membersOf(t, whole)[1]
	with := func(more ...member) []byte { return tarGz(t, append([]member{settings, database}, more...)...) }
	altered := func(statements string) []byte {
		path := filepath.Join(t.TempDir(), "farm.db")
		lab.Check(t, os.WriteFile(path, database.data, 0o600))
		db := dt.Must(store.OpenPlain(path, false))(t)
		dt.Must(db.Exec(statements))(t)
		lab.Check(t, db.Close())
		return tarGz(t, settings, file("farm.db", string(dt.Must(os.ReadFile(path))(t))))
	}
	// Only its header is there: the refusal must come before the content is read.
	bomb := file("automation/flows/big.yaml", "")
	bomb.Size = 1 << 32
	const endless = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i AS name, i AS value FROM n`

	for _, c := range []struct {
		want    string
		payload []byte
	}{
		{"cannot be unpacked", whole[:len(whole)-4]},
		{"a path that no backup has", with(file("../escaped", "x"))},
		{"a path that no backup has", with(file("/tmp/escaped", "x"))},
		{"a path that no backup has", with(file(`automation\..\..\escaped`, "x"))},
		{"is a link", with(link("automation/flows", "/tmp"))},
		{"file exists", with(settings)},
		{"100 times its size", headerOnly(t, bomb)},
		{"database cannot be read", tarGz(t, settings)},
		{"database cannot be read", tarGz(t, file("farm.db", string(database.data[:len(database.data)/2])))},
		{"shared_values is not as sf makes it", altered(`DROP TABLE shared_values; CREATE VIEW shared_values AS ` + endless)},
		{"pools is not as sf makes it", altered(`ALTER TABLE pools ADD COLUMN x ANY AS (zeroblob(1e9))`)},
		{"schedules is not as sf makes it", altered(`DROP TABLE schedules`)},
		{"past the limit", altered(`UPDATE shared_values SET value = hex(zeroblob(600000))`)},
		{"uid", altered(`UPDATE androids SET uid = '../x'`)},
	} {
		here.forge(name, map[string][]byte{archive.FarmFile: c.payload}, nil)
		holds(t, here.failure(here.RestoreBackup(ctx, api.RestoreRequest{Archive: name, Trust: true})), "is damaged", c.want)
		holds(t, here.list()[0].Problem, c.want)
	}
	here.forge(name, map[string][]byte{archive.FarmFile: whole}, func(m *archive.Manifest) { m.Schema++ })
	holds(t, here.failure(here.RestoreBackup(ctx, api.RestoreRequest{Archive: name})), "a newer sf made it")

	// A work factor that would take gigabytes is refused unworked.
	var locked bytes.Buffer
	recipient := dt.Must(age.NewScryptRecipient(passphrase))(t)
	recipient.SetWorkFactor(10)
	lab.Check(t, dt.Must(age.Encrypt(&locked, recipient))(t).Close())
	here.forge(name, nil, func(m *archive.Manifest) { m.Schema, m.Files[0].Name = m.Schema-1, archive.SecretFarmFile })
	here.forge(name, map[string][]byte{archive.SecretFarmFile: bytes.Replace(locked.Bytes(), []byte(" 10\n"), []byte(" 30\n"), 1)}, nil)
	holds(t, here.failure(here.RestoreBackup(ctx, api.RestoreRequest{Archive: name, Passphrase: passphrase})), "work factor too large")
	if len(dt.Must(here.Values(ctx))(t).Shared)+len(dt.Must(here.Instances(ctx, "all"))(t).Instances) > 0 {
		t.Error("something was taken")
	}
	here.wantTidy()

	// What is only not valid is dropped, as the API would refuse it, and the rest is taken.
	bad := membersOf(t, altered(`UPDATE androids SET spec = '{"data_volume": "/etc"}'; INSERT INTO shared_values VALUES ('password', 'x');
		CREATE TRIGGER never_run AFTER INSERT ON goose_db_version BEGIN `+endless+`; END; CREATE VIEW never_read AS `+endless))
	here.forge(name, nil, func(m *archive.Manifest) { m.Files[0].Name = archive.FarmFile })
	here.forge(name, map[string][]byte{archive.FarmFile: tarGz(t, append(bad, file("automation/flows/bad.yaml", "steps: 1"), file("automation/programs/bad/flow.yaml", "steps: 1"),
		file("secrets/adbkey", "x"), file("overlays/android/13/x", "x"), file("vpn/hook.ovpn", "up /bin/sh"))...)}, nil)
	holds(t, here.report(api.RestoreRequest{Archive: name, Trust: true, RestoreSecrets: true}), "taken value city", "dropped Android 1: data_volume", "dropped value password",
		"dropped flow bad", "dropped program bad", "dropped secret adbkey", "dropped file overlays/", "dropped VPN profile hook")
}

func TestARestoreNeverGivesADirectConnectionInPlaceOfAnother(t *testing.T) {
	t.Parallel()
	there, here, ctx := start(t, "network.mode=vpn"), start(t), t.Context()
	dt.Must(there.ImportProfiles(ctx, dt.File("oslo.conf", vpnProfile), false))(t)
	for _, network := range []api.NetworkSpec{{}, {VPNProfile: "oslo"}, {Proxy: "http://192.0.2.1:8080"}, {Mode: api.NetDirect}} {
		dt.Must(there.Create(ctx, api.CreateRequest{Runtime: api.RuntimeDocker, Template: api.Spec{Network: network}}))(t)
	}
	name := there.backUpFarm("")
	here.copyFrom(there, name)
	holds(t, here.report(api.RestoreRequest{Archive: name}), "followed network.mode=vpn", "no VPN profile", "dropped field network.proxy")
	for i, want := range []string{api.NetNone, api.NetNone, api.NetNone, api.NetDirect} {
		if got := here.Android(i + 1).Spec.Network; got.Mode != want || got.Proxy != "" {
			t.Errorf("Android %d: %+v", i+1, got)
		}
	}
}
