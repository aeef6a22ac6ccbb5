package vpn

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
)

// zipOf packs files, which are given as name and content in turn. A content
// that starts with -> makes a link.
func zipOf(files ...string) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		header := &zip.FileHeader{Name: files[i]}
		if strings.HasPrefix(files[i+1], "->") {
			header.SetMode(fs.ModeSymlink)
		}
		must(must(archive.CreateHeader(header)).Write([]byte(strings.TrimPrefix(files[i+1], "->"))))
	}
	return must(&packed, archive.Close()).Bytes()
}

// checkImport compares each file's name and outcome, or its error, with what is wanted.
func checkImport(t *testing.T, s *Store, found []Found, replace bool, want ...string) {
	t.Helper()
	got := must(s.Import(found, replace))
	if len(got) != len(want) {
		t.Fatalf("got %+v, want %q", got, want)
	}
	for i, one := range got {
		if words, refused := strings.CutPrefix(want[i], "!"); refused {
			wantError(t, one.File, one.Err, words)
		} else if outcome := one.Name + " " + string(one.Outcome); one.Err != nil || outcome != want[i] {
			t.Errorf("%s: got %s (%v), want %s", one.File, outcome, one.Err, want[i])
		}
	}
}

func TestAFolderAndItsZipImportAlike(t *testing.T) {
	cert, _ := madeUp()
	files := []string{
		".git/x.ovpn", "hidden",
		"README.txt", "ignored",
		"Sa\u0303o Paulo (UDP).OVPN", client(""),
		"__MACOSX/tcp/._oslo.ovpn", "\x00",
		"big.ovpn", strings.Repeat("#", MaxSize+1),
		"broken.ovpn", "remote a\nca ca.crt",
		"tcp/CA.crt", cert,
		"tcp/oslo.ovpn", "remote a 443 tcp\nca /etc/openvpn/ca.crt",
		"udp/ca.crt", "not a certificate",
		"udp/oslo.ovpn", client(""),
		"udp/rome.ovpn", `remote a` + "\n" + `ca "C:\\keys\\ca.crt"`,
		"wg0.conf", wgProfile,
		"東京.conf", wgProfile,
	}
	inFolder := ReadPath(t.Context(), folder(t, files...))
	inZip := ReadPath(t.Context(), filepath.Join(folder(t, "all.zip", string(zipOf(files...))), "all.zip"))
	for _, found := range [][]Found{inFolder, inZip, must(ReadUpload(t.Context(), "", zipOf(files...)))} {
		checkImport(t, newStore(t), found, false,
			"Sao-Paulo-UDP added", "!256 KiB", `!"ca.crt" (ca)`, "tcp-oslo added", "udp-oslo added", "!holds no certificate", "wg0 added", "profile-922642ef added")
	}
	packed := must(Pack(inFolder))
	checkImport(t, newStore(t), must(ReadUpload(t.Context(), "", packed)), false, "Sao-Paulo-UDP added", "tcp-oslo added", "udp-oslo added", "wg0 added", "profile-922642ef added")
}

func TestAProfileInAHiddenFolderCanBeAskedForByName(t *testing.T) {
	found := ReadPath(t.Context(), filepath.Join(folder(t, ".config/.work", client("")), ".config", ".work"))
	checkImport(t, newStore(t), must(ReadUpload(t.Context(), "", must(Pack(found)))), false, "work added")
}

func TestANamedFileIsLookedForOnlyBesideTheProfile(t *testing.T) {
	cert, _ := madeUp()
	dir := folder(t, "ca.crt", cert, "in/keys/ca.crt", cert, "in/login.txt", "ada\nhunter2\n", "in/mine.crt", "private note\n"+cert)
	read := func(lines string) Found {
		return ReadPath(t.Context(), lab.WriteFile(t, filepath.Join(dir, "in"), "x.ovpn", "remote a\n"+lines))[0]
	}
	for _, name := range []string{filepath.ToSlash(filepath.Join(dir, "ca.crt")), "../ca.crt", "keys/ca.crt", "..", "keys"} {
		wantError(t, name, read("ca "+name).Err, "did not come with it")
	}
	wantError(t, "a text file", read("ca login.txt").Err, "holds no certificate")
	if runtime.GOOS != "windows" {
		lab.Check(t, os.Symlink("../ca.crt", filepath.Join(dir, "in", "link.crt")))
		wantError(t, "a link", read("ca link.crt").Err, "is a link")
	}
	got := read("ca /elsewhere/mine.crt\nauth-user-pass login.txt")
	if lab.Check(t, got.Err); !strings.Contains(got.Profile.Text(), cert) || strings.Contains(got.Profile.Text(), "private note") || !got.Profile.NeedsLogin {
		t.Errorf("the control:\n%s", got.Profile.Text())
	}
}

func TestAZipWritesNothingOutsideTheStore(t *testing.T) {
	s := newStore(t)
	packed := zipOf("../../a.ovpn", client(""), "/b.ovpn", client(""), `..\c.conf`, wgProfile, "d.ovpn", "->b.ovpn", "e.ovpn", "remote a\nca x", "x", "->y")
	checkImport(t, s, must(ReadUpload(t.Context(), "", packed)), false, "a added", "b added", "c added", "!is a link", "!is a link")
	if got := must(fs.Glob(os.DirFS(string(s.home)), "*/*")); fmt.Sprint(got) != "[vpn/a.ovpn vpn/b.ovpn vpn/c.conf]" {
		t.Error(got)
	}
}

func TestZipsThatAreRefusedWhole(t *testing.T) {
	var many []string
	for i := range maxMembers + 1 {
		many = append(many, fmt.Sprint(i), "")
	}
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	for range maxUnpacked/MaxSize + 1 {
		must(must(archive.Create("a.ovpn")).Write(make([]byte, MaxSize+1)))
	}
	lab.Check(t, archive.Close())
	for words, data := range map[string][]byte{
		"30000 files": zipOf(many...),
		"128 MiB":     bomb.Bytes(),
		"cut short":   zipOf("a.ovpn", client(""))[:100],
		"no .ovpn":    zipOf("a.txt", ""),
	} {
		_, err := ReadUpload(t.Context(), "", data)
		wantError(t, words, err, words)
	}
}

func TestANameThatIsTakenLosesNothing(t *testing.T) {
	s := newStore(t)
	file := func(name, text string) Found { return Found{File: name, Profile: parsed(t, text)} }
	first, second, third := file("a.ovpn", client("")), file("A.ovpn", client("mssfix")), file("a.conf", wgProfile)
	checkImport(t, s, []Found{first, first}, false, "a added", "a unchanged")
	checkImport(t, s, []Found{second}, false, "A-2 renamed")
	checkImport(t, s, []Found{second}, false, "A-2 unchanged")
	checkImport(t, s, []Found{third, first}, true, "a replaced", "a-3 renamed")
	var got []string
	for _, e := range must(s.List()) {
		got = append(got, e.Name+" "+e.Provider)
	}
	if fmt.Sprint(got) != "[A-2 openvpn a wireguard a-3 openvpn]" || len(must(os.ReadDir(s.home.Path("vpn")))) != 3 {
		t.Error(got)
	}
}

func TestAFilePutThereByHandIsSanitisedAtEachRead(t *testing.T) {
	cert, _ := madeUp()
	s := newStore(t, "vpn/My VPN.ovpn", client("up /x"), "vpn/other.ovpn", "remote a\nca ca.crt", "vpn/ca.crt", cert, "outside.ovpn", client(""))
	for _, name := range []string{"My-VPN", "my vpn", "My VPN.ovpn"} {
		if e := must(s.Get(name)); e.Name != "My-VPN" || strings.Contains(e.Text(), "up /x") || fmt.Sprint(e.Dropped) != "[up]" {
			t.Errorf("%s: %+v", name, e)
		}
	}
	if all := must(s.List()); len(all) != 2 || all[1].Err == nil {
		t.Errorf("got %+v", all)
	}
	if _, err := s.Get("../outside"); api.CodeOf(err) != api.CodeNotFound {
		t.Errorf("a path: %v", err)
	}
	lab.Check(t, s.Remove("other"))
	wantError(t, "again", s.Remove("other"), "no VPN profile")
}

func TestCredentials(t *testing.T) {
	s := newStore(t, "secrets/vpn-hand.auth", "\uFEFFbob\r\n pass word\r\n\r\n", "secrets/vpn-half.auth", "hunter2\n", "secrets/api-token", "x")
	login := sidecar.Login{Username: "ada", Password: ` "é\ #`}
	lab.Check(t, s.SetLogin("work", login))
	if got := must(s.Login("work")); got != login || must(s.Login("hand")) != (sidecar.Login{Username: "bob", Password: " pass word"}) {
		t.Errorf("got %q", got)
	}
	if mode := must(os.Stat(s.home.Path("secrets", "vpn-work.auth"))).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("its mode is %v", mode)
	}
	if _, err := s.Login("half"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("half a login: %v", err)
	}
	wantError(t, "a path", s.SetLogin("x/../../y", login), "cannot name")
	wantError(t, "two lines", s.SetLogin("work", sidecar.Login{Username: "a\nb", Password: "c"}), "line break")
	lab.Check(t, s.RemoveLogin("hand"))
	if _, err := s.Login("hand"); api.CodeOf(err) != api.CodeNotFound || fmt.Sprint(must(s.Logins())) != "[half work]" {
		t.Errorf("after the removal: %v", err)
	}
}

func TestNamesInOtherScriptsStayApart(t *testing.T) {
	keys := map[string]bool{}
	for _, file := range []string{"東京.conf", "大阪.conf", "東京 1.conf", "大阪 1.conf", "Москва.ovpn", strings.Repeat("a", 80) + "東", strings.Repeat("a", 80) + "大"} {
		name := nameOf(file)
		if keys[NameKey(file)] || NameKey(name) != NameKey(file) || !isLoginName(name) {
			t.Errorf("%s is %q", file, name)
		}
		keys[NameKey(file)] = true
	}
	if NameKey("Москва.ovpn") != NameKey("москва") {
		t.Error("letter case counts")
	}
}
