package overlay

import (
	"archive/tar"
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

// certificate returns one in PEM, the same each time.
func certificate(subject, issuer string, authority bool) string {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der, err := x509.CreateCertificate(nil,
		&x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: subject}, IsCA: authority, BasicConstraintsValid: true},
		&x509.Certificate{Subject: pkix.Name{CommonName: issuer}}, key.Public(), key)
	must(err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func root(name string) string { return certificate(name, name, true) }

func TestNamesAreOpenSSLs(t *testing.T) {
	dir := Dir(t.TempDir())
	openssl := func(args ...string) []byte {
		cmd := exec.Command(lab.Program(t, "openssl"), args...)
		cmd.Dir = string(dir)
		out, err := cmd.Output()
		check(t, err)
		return out
	}
	for _, subject := range []string{"/CN=mitmproxy/O=mitmproxy", "/C=DE/O=Müller  & SÖHNE/CN=根", "/CN=a+OU=b/emailAddress=a@b.test", "/"} {
		openssl("req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key", "-out", "ca", "-utf8", "-subj", subject)
		want, plain := strings.TrimSpace(string(openssl("x509", "-in", "ca", "-noout", "-subject_hash_old"))), openssl("x509", "-in", "ca")
		key, err := os.ReadFile(dir.path("key"))
		check(t, err)
		for form, data := range map[string][]byte{
			"DER": openssl("x509", "-in", "ca", "-outform", "DER"), "text": openssl("x509", "-in", "ca", "-text"), "with its key": append(key, plain...),
		} {
			got, err := parseCertificates(data)
			if err != nil || len(got) != 1 || got[0].Hash != want || !bytes.Equal(got[0].PEM, plain) {
				t.Errorf("%s as %s: got %s, %v; want %s", subject, form, got, err, want)
			}
		}
		if subject != "/" && want == strings.TrimSpace(string(openssl("x509", "-in", "ca", "-noout", "-subject_hash"))) {
			t.Errorf("the control: %s has the same hash of the new kind", subject)
		}
	}
}

func TestWhatIsNoAuthorityIsRefused(t *testing.T) {
	bundle := func(count int) (all string) {
		for i := range count {
			all += root(fmt.Sprint(i))
		}
		return all
	}
	for words, c := range map[string]struct {
		text, control string
		code          api.Code
	}{
		`issuer, "CN=ca"`:            {certificate("web", "ca", false), certificate("web", "web", false), api.CodeValidation},
		"no certificate in PEM":      {"-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n", certificate("middle", "ca", true), api.CodeValidation},
		"damaged or cut short":       {root("a") + root("b")[:100], root("a") + root("b"), api.CodeValidation},
		"1 MiB at most":              {root("a") + strings.Repeat("#", maxCertificateFile), root("a") + "#", api.CodeTooLarge},
		"more than 100 certificates": {bundle(maxCertificates + 1), bundle(maxCertificates), api.CodeTooLarge},
	} {
		d := Dir(t.TempDir())
		refused(t, d.add("ca.pem", []byte(c.text)), c.code, words)
		if got := d.onDisk(t); got != "" {
			t.Errorf("%s: %s is left", words, got)
		}
		check(t, d.add("ca.pem", []byte(c.control)))
	}
}

func TestRootsInAnArchiveAreNamedAnewAndCountedOnce(t *testing.T) {
	d := Dir(t.TempDir())
	check(t, d.add("a.crt", []byte(root("a"))))
	check(t, d.add("module.zip", zipOf(item{Roots + "/misnamed", root("a") + root("b"), tar.TypeReg, 0o644})))
	plan, items, err := d.layer()
	check(t, err)
	if !slices.Equal(plan.Certificates, []string{"CN=a", "CN=b"}) || len(plan.Roots) != 2 || len(items) != 0 {
		t.Errorf("got %q, and the files %v", plan.Certificates, items)
	}
}

func TestABundleReadsTheSameHoweverItWasPasted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, want := rapid.SampledFrom([]string{"", "\ufeff", "Bag Attributes\n"}).Draw(t, "start"), ""
		end, space := rapid.SampledFrom([]string{"\n", "\r\n", "\r", "\n\n"}).Draw(t, "end"), rapid.StringMatching(`[ \t]{0,3}`).Draw(t, "space")
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`\pL{1,8}`), 1, 3).Draw(t, "names") {
			one := root(name)
			want += one
			text += strings.ReplaceAll(one, "\n", space+end+space)
		}
		roots, err := parseCertificates([]byte(text))
		check(t, err)
		var got []byte
		for _, c := range roots {
			got = append(got, c.PEM...)
		}
		if string(got) != want {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
	})
}

func FuzzCertificates(f *testing.F) {
	block, _ := pem.Decode([]byte(root("a")))
	f.Add(block.Bytes)
	f.Add([]byte(root("a") + certificate("b", "a", true)))
	f.Fuzz(func(t *testing.T, data []byte) {
		roots, err := parseCertificates(data)
		if (err == nil) == (len(roots) == 0) {
			t.Fatalf("got %d roots and %v", len(roots), err)
		}
		for _, c := range roots {
			if again, err := parseCertificates(c.PEM); err != nil || len(again) != 1 || again[0].Hash != c.Hash || len(c.Hash) != 8 {
				t.Fatalf("%s reads again as %s, %v", c, again, err)
			}
		}
	})
}
