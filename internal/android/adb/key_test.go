package adb

import (
	"bytes"
	"crypto/md5"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/superfarm/superfarm/lab"
)

func TestKeysMatchStockADBs(t *testing.T) {
	a := lab.ADBServer(t)
	theirs, line := must(ParseKey(must(os.ReadFile(a.PrivateKey)))), strings.TrimSpace(string(must(os.ReadFile(a.PublicKey))))
	if public := publicKeyOf(a); !public.Equal(theirs.Public()) || public.String() != line || public.Equal(testKeys()[0].Public()) {
		t.Errorf("adb's key reads as %s", public)
	}
	sum := md5.Sum(must(base64.StdEncoding.DecodeString(strings.Fields(line)[0])))
	if got := theirs.Public().Fingerprint(); len(got) != 47 || strings.ReplaceAll(got, ":", "") != strings.ToUpper(hex.EncodeToString(sum[:])) {
		t.Errorf("Fingerprint = %s", got)
	}

	ours, path := testKeys()[0], filepath.Join(t.TempDir(), "key")
	check(t, os.WriteFile(path, ours.PEM(), 0o600))
	if got, want := strings.Fields(a.Run(t, "pubkey", path))[0], strings.Fields(ours.Public().String())[0]; got != want {
		t.Errorf("adb derives %s, and we %s", got, want)
	}
}

func TestKeyFileVariants(t *testing.T) {
	key := testKeys()[0]
	variants := func(text string) [][]byte {
		wide := []byte{0xff, 0xfe}
		for _, unit := range utf16.Encode([]rune(text)) {
			wide = le.AppendUint16(wide, unit)
		}
		return [][]byte{[]byte(text), []byte("\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")), []byte("\n" + text + "\n\n"), wide}
	}
	pkcs1 := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key.rsa)})
	for _, file := range append(variants(string(key.PEM())), pkcs1) {
		if got, err := ParseKey(file); err != nil || !bytes.Equal(got.PEM(), key.PEM()) {
			t.Errorf("%.40q: %v", file, err)
		}
	}
	for _, file := range variants(key.Public().String() + " \x1b[2J\n") {
		if got, err := ParsePublicKey(file); !got.Equal(key.Public()) || got.Comment != "superfarm  [2J" {
			t.Errorf("%.40q: %v, %v", file, got, err)
		}
	}
}

func TestBadKeysSayWhatIsWrong(t *testing.T) {
	key := testKeys()[0]
	line := key.Public().String()
	for file, want := range map[string]string{
		"":                               "700 characters",
		"ssh-rsa AAAAB3Nza user@host":    "700 characters",
		string(key.PEM()):                "this is a private key",
		line + "\n" + line:               "single line",
		line[:40] + "AAAAAA" + line[46:]: "damaged",
		strings.Repeat(line, 10):         "longer than",
	} {
		if _, err := ParsePublicKey([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: %v, want %q", file, err, want)
		}
	}
	for file, want := range map[string]string{
		line: "expected PEM",
		strings.ReplaceAll(string(key.PEM()), "PRIVATE", "ENCRYPTED PRIVATE"): "unencrypted",
	} {
		if _, err := ParseKey([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: %v, want %q", file, err, want)
		}
	}
}
