//go:build linux || darwin

package tree_test

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

func TestNoPathLeadsOut(t *testing.T) {
	r := grow(t, "d/a.txt", "inside\n")
	for _, way := range []string{"../out/a.txt", "d/../../out/a.txt", "d/..", "..", r.out + "/a.txt", r.at("d/a.txt"), "//etc/passwd"} {
		r.forbidden(way, "could lead out")
	}
	for _, spelling := range []string{"d/a.txt", "./d//a.txt", "d/./a.txt/"} {
		if page := must(r.Read(t.Context(), spelling, 0, 0))(t); page.Text != "inside\n" || page.Path != "d/a.txt" {
			t.Errorf("%s: %+v", spelling, page)
		}
	}
	for _, bad := range []string{"a\x00b", "a\nb", "\xff", strings.Repeat("a", 256), strings.Repeat("a/", 65), strings.Repeat("abcdefghijklmnopqrstuvwxyz/", 40)} {
		refused(r.create(bad, ""))(t, api.CodeValidation, "")
	}
}

func TestEveryLinkIsRejected(t *testing.T) {
	r := grow(t, "d/a.txt", "inside\n", ".env", "hidden\n")
	links := map[string]string{"out": r.out, "up": "..", "near": "d", "file": "d/a.txt", "env": ".env", "dangling": "../out/new.txt", "loop": "loop"}
	for name, target := range links {
		check(t, os.Symlink(target, r.at(name)))
		r.forbidden(name, "symbolic link")
		r.forbidden(name+"/a.txt", "symbolic link")
	}
	if got := r.shown(); got != "d/a.txt" || all(t, r.out) != "a.txt" {
		t.Errorf("it shows %q, and outside is %q", got, all(t, r.out))
	}
	if e := must(r.List(t.Context(), api.WorkdirQuery{}))(t).Entries[1]; e.Path != "dangling" || e.Kind != api.PathSymlink || e.Size != 0 {
		t.Errorf("a link is listed as %+v", e)
	}
	refused(tree.Open(r.at("near"), tree.Guard{}))(t, api.CodeForbidden, "symbolic link")
	refused(tree.Open(r.at("up/in"), tree.Guard{}))(t, api.CodeForbidden, "symbolic link")

	// The control: the standard library's root gives out the dotfile.
	root := must(os.OpenRoot(r.in))(t)
	defer root.Close()
	if got := must(root.ReadFile("env"))(t); string(got) != "hidden\n" {
		t.Errorf("os.Root read %q", got)
	}
}

func TestAPipeIsRejectedAndBlocksNothing(t *testing.T) {
	r := grow(t, "a.txt", "text\n")
	check(t, syscall.Mkfifo(r.at("pipe"), 0o644))
	r.forbidden("pipe", "only plain files")
	if got := r.shown(); got != "a.txt" {
		t.Errorf("it shows %q", got)
	}
}

func TestCredentialsAreDeniedInAnyLetterCase(t *testing.T) {
	r := grow(t)
	denied := []string{
		".env", ".git/config", "a/.ssh/known", "release.jks", "RELEASE.JKS2/x.JkS", "debug.Keystore", "Server.PEM", "tls.key", "upload.P12", "platform.pk8",
		"ID_RSA", "id_ed25519.pub", "AdbKey", "Key.Properties", "LOCAL.properties", "prod.env", "Secrets/plain.txt", "FARM.DB", "farm.db-wal", "Bridge.yaml",
		"old.key.bak", "old.jks~", "smb.pem. ", "kelvin.\u212Aey", "long.jk\u017F", "joined.p\u200cem", "\uFF0Ewide",
	}
	for _, name := range denied {
		r.put(name, "secret\n")
		r.forbidden(name, "is denied")
		r.forbidden("absent/"+name, "is denied") // so the answer does not say what exists
	}
	near := []string{"env.txt", "key.yaml", "keyboard.txt", "monkey", "pem/notes.md", "press.key.yaml", "secretsanta.txt"}
	for _, name := range near {
		r.put(name, "text\n")
	}
	if got := r.shown(); got != strings.Join(near, " ") {
		t.Errorf("it shows %q", got)
	}
	if got := paths(must(r.List(t.Context(), api.WorkdirQuery{}))(t)); got != "RELEASE.JKS2 a env.txt key.yaml keyboard.txt monkey pem press.key.yaml secretsanta.txt" {
		t.Errorf("it lists %q", got)
	}
}

func TestAPrivateKeyIsDeniedUnderAnyName(t *testing.T) {
	r := grow(t, "account.json", `{"private_key": "-----BEGIN PRIVATE KEY-----\nMIIE"}`, "cert.txt", "-----BEGIN CERTIFICATE-----\nMIIE")
	refused(r.Read(t.Context(), "account.json", 0, 0))(t, api.CodeForbidden, "is denied")
	refused(r.Whole("account.json", 1<<20))(t, api.CodeForbidden, "is denied")
	refused(r.edit("cert.txt", "CERTIFICATE", "PRIVATE KEY"))(t, api.CodeForbidden, "takes none")
	refused(r.Apply(tree.Upload("new.txt", []byte(r.disk("account.json")))))(t, api.CodeForbidden, "takes none")
	if hits := must(r.Search(t.Context(), api.WorkdirQuery{Query: "MIIE"}))(t).Hits; len(hits) != 1 || hits[0].Path != "cert.txt" {
		t.Errorf("got %+v", hits)
	}
}

func TestWhatIsBarredIsDeniedUnderAnyName(t *testing.T) {
	open := grow(t, "farm/config.yaml", "setting\n", "notes.txt", "note\n")
	check(t, os.Link(filepath.Join(open.out, "a.txt"), open.at("linked.txt")))
	if got := open.shown(); got != "farm/config.yaml linked.txt notes.txt" {
		t.Fatalf("with nothing barred it shows %q", got)
	}
	r := open.guarded(tree.Guard{Barred: []string{open.at("farm"), filepath.Join(open.out, "a.txt"), open.at("absent")}})
	for _, name := range []string{"farm", "farm/config.yaml", "farm/new.txt", "linked.txt"} {
		r.forbidden(name, "is denied")
	}
	if got := r.shown(); got != "notes.txt" || paths(must(r.List(t.Context(), api.WorkdirQuery{}))(t)) != got {
		t.Errorf("it shows %q", got)
	}
}

func TestWhereAWorkdirMayBe(t *testing.T) {
	r := grow(t)
	for folder, allowed := range map[string]bool{
		"/": false, "/proc/self": false, "/sys": false, "/dev": false, "/process": true, filepath.Dir(r.in): true, r.in + "-other": true,
		r.in: false, r.at("logs"): false, r.at("automation"): false, r.at("automation/flows"): true,
	} {
		if err := tree.CheckTop(folder, home.Dir(r.in)); (err == nil) != allowed {
			t.Errorf("%s: %v", folder, err)
		}
	}
}

func TestASecretCannotBeSpelledOut(t *testing.T) {
	open := grow(t, "a.yaml", "password: hunter2-of-old\n")
	r := open.guarded(tree.Guard{Secrets: mask.New("hunter2-of-old"), Key: []byte("a key")})
	if got := must(r.Read(t.Context(), "a.yaml", 0, 0))(t); got.Text != "password: •••\n" || got.Revision == open.current("a.yaml").ExpectedRevision {
		t.Errorf("got %+v", got)
	}
	for _, guess := range []api.WorkdirQuery{{Query: "word: hun"}, {Query: "HUNTER", IgnoreCase: true}, {Query: `: h.*\d`, Regex: true}} {
		if with, without := must(r.Search(t.Context(), guess))(t).Hits, must(open.Search(t.Context(), guess))(t).Hits; len(with) != 0 || len(without) != 1 {
			t.Errorf("%q finds %v, and unguarded %v", guess.Query, with, without)
		}
	}
	refused(r.edit("a.yaml", "hun", "hun "))(t, api.CodeForbidden, "one of the farm's secrets")
	refused(r.edit("a.yaml", "wrong", "guess"))(t, api.CodeForbidden, "one of the farm's secrets")
	refused(r.Whole("a.yaml", 1<<20))(t, api.CodeForbidden, "one of the farm's secrets")
	r.put("wide.txt", "\xff\xfe"+strings.Join(strings.Split("hunter2-of-old", ""), "\x00")+"\x00")
	refused(r.Whole("wide.txt", 1<<20))(t, api.CodeForbidden, "one of the farm's secrets")
	for _, name := range []string{"a.yaml", "wide.txt"} {
		refused(fs.ReadFile(r.FS(false), name))(t, api.CodeForbidden, "one of the farm's secrets")
		must(fs.ReadFile(r.FS(true), name))(t)
	}
	must(open.edit("a.yaml", "hun", "hun "))(t)
}

func cleanStaysInside(t interface{ Fatalf(string, ...any) }, typed string) {
	clean, err := tree.Clean(typed)
	if err != nil {
		return
	}
	again, _ := tree.Clean(clean)
	hidden := clean != "." && slices.ContainsFunc(strings.Split(clean, "/"), func(name string) bool { return name[0] == '.' })
	if !filepath.IsLocal(clean) || hidden || again != clean || clean != path.Clean("./"+typed) {
		t.Fatalf("%q became %q, and then %q", typed, clean, again)
	}
}

func TestACleanPathStaysInside(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cleanStaysInside(t, rapid.StringMatching(`(\.|\.\.|/|/|a|é|\\| |\.git){0,9}`).Draw(t, "path"))
	})
}

func FuzzClean(f *testing.F) {
	f.Add("./a//b/../.c")
	f.Fuzz(func(t *testing.T, typed string) { cleanStaysInside(t, typed) })
}
