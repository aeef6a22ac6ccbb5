package vpn

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// checkSanitised holds for whatever Parse accepts. It reports whether it did.
func checkSanitised(t interface{ Fatalf(string, ...any) }, text string) bool {
	p, err := Parse([]byte(text))
	if err != nil {
		return false
	}
	again, err := Parse([]byte(p.Text()))
	if err != nil || again.Text() != p.Text() || again.NeedsLogin != p.NeedsLogin || !slices.Equal(again.Dropped, p.Dropped) {
		t.Fatalf("sanitising again changed it (%v):\n%s", err, p.Text())
	}
	if p.WireGuard != nil {
		return true
	}
	for i := range p.Remotes {
		a := attempt
		a.Remote = i
		run, err := p.OpenVPN(a)
		if err != nil || run != must(again.OpenVPN(a)) {
			t.Fatalf("the run differs (%v):\n%s", err, run)
		}
		for _, s := range must(scan(strings.Split(run, "\n"), 1)) {
			_, plain := ruleFor(s.name)
			inline := s.block && (isFile(s.name) || s.name == "auth-user-pass")
			allowed := plain && !s.block || inline || isFarms(s) || s.name == "remote" && s.args[0] == "192.0.2.1"
			if s.err != nil || !allowed {
				t.Fatalf("%+v is in\n%s", s, run)
			}
		}
	}
	return true
}

func TestSanitisingIsIdempotent(t *testing.T) {
	cert, key := madeUp()
	openVPN := []string{
		"remote b 443 tcp", "remote ::1", "proto tcp", "port 53", "remote-random", "cipher bf-cbc", "cipher none", "cipher AES-256-GCM", "data-ciphers ?aes-128-cbc",
		"comp-lzo", "tls-cipher DHE-RSA-AES256-SHA", "compress", "tls-remote /CN=a", "up /x", "# Dropped: x, \x1b", "auth-user-pass", "providers legacy default", "dhcp-option DNS 10.0.0.1",
		"tls-auth [inline] 0\n" + block("tls-auth", staticKey), block("cert", cert) + block("key", key), block("auth-user-pass", " a\nb \n"),
		block("connection", "remote c\nmssfix\n"), block("connection", "remote d\n"+block("tls-crypt", staticKey)),
		"verify-x509-name \"%s\"", "setenv UV_X '%s'", "pull-filter ignore %s", "%s",
	}
	wireGuard := []string{peer("b:1", "0.0.0.0/0"), peer("c:1", "10.0.0.1"), "[Interface]", "DNS = 10.0.0.1, %s", "MTU = 1280", "Address = ::ffff:1.2.3.4", "x%s = 1"}
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		text, lines := client(""), openVPN
		if rapid.IntRange(0, 3).Draw(t, "provider") == 3 {
			text, lines = wgProfile, wireGuard
		}
		for _, line := range rapid.SliceOfN(rapid.SampledFrom(lines), 0, 10).Draw(t, "lines") {
			if strings.Contains(line, "%s") {
				line = fmt.Sprintf(line, rapid.StringOfN(rapid.RuneFrom([]rune(`ab é"'\#;<>/-`)), 1, 8, -1).Draw(t, "text"))
			}
			text += line + "\n"
		}
		if checkSanitised(t, text) {
			accepted++
		}
	})
	if accepted < 20 {
		t.Errorf("only %d profiles were accepted", accepted)
	}
}

func FuzzParse(f *testing.F) {
	fingerprint := "remote a\npeer-fingerprint " + strings.Repeat("ab:", 31) + "ab\n"
	f.Add(wgProfile)
	f.Add(client(block("tls-crypt", staticKey)))
	f.Add(fingerprint + "cipher BF-CBC\nverify-x509-name 'a b' name\nsetenv opt up \"x\\\\\"\n<connection>\nremote b 1 tcp\nmssfix\n</connection>\n")
	f.Add("# Dropped: a, b\n" + fingerprint + block("auth-user-pass", "a\nb\n") + "dns server 1 address 10.0.0.1\ntls-remote /a/b\n")
	f.Fuzz(func(t *testing.T, text string) { checkSanitised(t, text) })
}

func TestEditorsVariantsReadLikeTheCleanFile(t *testing.T) {
	for _, clean := range []string{client("cipher AES-256-CBC\nup x\n" + block("tls-auth", staticKey)), wgProfile} {
		for name, variant := range map[string]string{
			"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
			"CR":           strings.ReplaceAll(clean, "\n", "\r"),
			"UTF-16":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
			"blanks":       "\n" + strings.ReplaceAll(clean, "\n", " \n\n\t"),
			"web page":     strings.NewReplacer(" ", "\u00a0", "\n", "\u200b\n\u00a0").Replace(clean),
			"joined":       strings.ReplaceAll(clean, "\n", "\n\uFEFF") + "\x1a",
			"quoted":       strings.NewReplacer(wgKey, `"`+wgKey+`"`, "wg.test:51820", "“wg.test:51820”").Replace(clean),
			"spaced names": strings.NewReplacer("[Peer]", "[ Peer ]", "AllowedIPs", "Allowed IPs", "[Interface]", "```ini\n[Interface]").Replace(clean),
			"no last end":  strings.TrimSpace(clean),
			"long comment": "# " + strings.Repeat("\xe4", 1000) + "\n" + clean,
			"case":         strings.NewReplacer("remote ", "Remote ", "<ca>", "<CA>", "AES-256-CBC", "aes-256-cbc", "[Peer]", "[PEER]", "Address", "address").Replace(clean),
		} {
			if got := parsed(t, variant).Text(); got != parsed(t, clean).Text() {
				t.Errorf("%s:\n%s", name, got)
			}
		}
	}
}

func TestAMistypedSettingIsNotDroppedInSilence(t *testing.T) {
	for text, want := range map[string]string{
		client("<connection>\nremote b.test\nproto=tcp\n</connection>"): "proto is written with only",

		client("proto=tcp"):                 "proto is written with only a space after it",
		client("remote-cert-tls: server"):   "remote-cert-tls is written with only",
		client("–remote-cert-tls server"):   "no dash before it",
		client("verify-x509-name “a” name"): "a curly quote is no quote",
	} {
		_, err := Parse([]byte(text))
		wantError(t, text[len(text)-30:], err, want)
	}
	for _, harmless := range []string{"proto=udp", "tun-mtu=1500", "setenv FRIENDLY_NAME “My VPN”"} {
		if _, err := Parse([]byte(client(harmless))); err != nil {
			t.Errorf("%s: %v", harmless, err)
		}
	}
	if text := parsed(t, client("verify-x509-name \"“a\u00a0b”\" name")).Text(); !strings.Contains(text, "“a\u00a0b”") {
		t.Errorf("what is in quotes was changed:\n%s", text)
	}
}

func TestAnEditorsSpacesAreNoPartOfALogin(t *testing.T) {
	for text, password := range map[string]string{
		"ada\nx y\n":             "x y",
		"  ada\n  x y\n":         "x y",
		"ada\t\n \nx y\t\n":      "x y",
		"# work\nada\nx y\n":     "x y",
		"ada\n x y \nthe rest\n": " x y ",
	} {
		inline := parsed(t, client(block("auth-user-pass", text))).login
		stored, err := newStore(t, "secrets/vpn-a.auth", text).Login("a")
		if inline.Username != "ada" || inline.Password != password || stored != inline {
			t.Errorf("%q: inline %q, stored %q, %v", text, inline, stored, err)
		}
	}
}
