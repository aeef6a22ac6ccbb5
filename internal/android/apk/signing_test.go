package apk_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/lab"
)

func verify(data []byte) error { return apk.Verify(bytes.NewReader(data), int64(len(data))) }

func bytesOf(t testing.TB, o lab.APKOptions) []byte { return []byte(lab.APKContent(t, o)) }

func apksigner(t *testing.T, args ...string) (said string, ok bool) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), lab.Program(t, "apksigner"), args...)
	cmd.Env = append(os.Environ(), "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func TestAgreesWithAPKSigner(t *testing.T) {
	only := func(scheme string) (flags []string) {
		for _, s := range []string{"v1", "v2", "v3"} {
			flags = append(flags, "--"+s+"-signing-enabled", fmt.Sprint(s == scheme))
		}
		return flags
	}
	for name, c := range map[string]struct {
		path    string
		schemes []int
	}{
		"v1":        {lab.APK(t, lab.APKOptions{Key: "rsa", TargetSDK: 29, SignFlags: only("v1")}), []int{1}},
		"v2":        {lab.APK(t, lab.APKOptions{Key: "rsa", SignFlags: only("v2"), Padding: 2<<20 + 1}), []int{2}},
		"rotated":   {lab.APK(t, lab.APKOptions{Key: "new", OldKey: "old"}), []int{1, 2, 3}},
		"framework": {lab.FrameworkAPK(t), nil},
	} {
		t.Run(name, func(t *testing.T) {
			info := readFile(t, c.path)
			said, verifies := apksigner(t, "verify", "--print-certs", "--min-sdk-version", "28", c.path)
			var want, got []string
			for _, m := range regexp.MustCompile(`(?m)^Signer .* certificate (?:DN|SHA-256 digest): (.*)`).FindAllStringSubmatch(said, -1) {
				want = append(want, m[1])
			}
			for _, signer := range info.Signing.Signers {
				got = append(got, signer.Subject(), signer.SHA256())
			}
			if diff := cmp.Diff(want, got); diff != "" || verifies != info.Signed || !slices.Equal(info.Signing.Schemes, c.schemes) {
				t.Errorf("schemes %v; -apksigner +ours:\n%s\n%s", info.Signing.Schemes, diff, said)
			}
			data, _ := os.ReadFile(c.path)
			if err := verify(data); err != nil {
				t.Error(err)
			}
			if past := info.Signing.Past; name == "rotated" {
				lineage, _ := apksigner(t, "lineage", "--in", c.path, "--print-certs")
				if len(past) != 1 || !strings.Contains(lineage, "#1 in lineage certificate SHA-256 digest: "+past[0].SHA256()) {
					t.Errorf("%d past keys, and apksigner says %s", len(past), lineage)
				}
			}
		})
	}
}

// Debian's apksigner cannot write scheme 3.1, whose block differs from that of 3 only in its id.
func TestScheme31(t *testing.T) {
	data := bytes.Replace(bytesOf(t, lab.APKOptions{}), []byte("\xc0\x68\x53\xf0"), []byte("\x61\xad\x93\x1b"), 1)
	info, err := read(data)
	if err != nil || !slices.Contains(info.Signing.Schemes, apk.SchemeV31) || info.Signing.Signers[0].Subject() != "CN=test" || verify(data) != nil {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestHashCodeIsJavas(t *testing.T) {
	// 31*(31*(31+1)+2) - 1, since Java's bytes are signed.
	if got := (apk.Certificate{1, 2, 0xff}).HashCode(); got != 30813 {
		t.Error(got)
	}
}

func TestAChangeAfterSigningShows(t *testing.T) {
	signed := bytesOf(t, lab.APKOptions{})
	block := bytes.Index(signed, []byte("\x1a\x87\x09\x71")) - 16
	directory := bytes.Index(signed, []byte("APK Sig Block 42")) + 16
	if err := verify(signed); err != nil || block < 0 {
		t.Fatal(block, err)
	}
	rapid.Check(t, func(t *rapid.T) {
		data, at := bytes.Clone(signed), rapid.IntRange(0, len(signed)-1).Draw(t, "at")
		data[at] ^= rapid.ByteRange(1, 255).Draw(t, "bits")
		_, unreadable := read(data)
		// Of the block itself, the padding and the older scheme are not covered.
		if err := verify(data); err == nil && unreadable == nil && (at < block || at >= directory) {
			t.Fatalf("byte %d of %d was changed unnoticed", at, len(data))
		}
	})

	forged := bytes.Clone(signed)
	forged[bytes.LastIndex(forged[:directory], []byte("test"))] = 'b' // the name in the certificate
	if err := verify(forged); !errors.Is(err, apk.ErrAltered) {
		t.Errorf("another signer's name: %v", err)
	}

	unchecked := bytes.Clone(forged)
	unchecked[bytes.LastIndex(unchecked[:directory], []byte("\x00\x00\x00\x01\x02\x00\x00"))+4] = 3 // the last signature: ECDSA becomes DSA
	if err := verify(unchecked); !errors.Is(err, apk.ErrAltered) {
		t.Errorf("another signer's name, under an algorithm that is not checked: %v", err)
	}

	// The newest scheme has the key twice: in its certificate, and on its own. Either is then no point of the curve.
	const point = "\x03\x42\x00\x04"
	last := bytes.LastIndex(signed[:directory], []byte(point))
	for _, at := range []int{last, bytes.LastIndex(signed[:last], []byte(point))} {
		data := bytes.Clone(signed)
		data[at+len(point)] ^= 1
		if err := verify(data); err != nil && !errors.Is(err, apk.ErrAltered) {
			t.Errorf("a key that cannot be read: %v", err)
		}
	}

	// Tools that write a sales channel into the padding do not all keep its length right.
	marked := bytes.Clone(signed)
	marked[bytes.LastIndex(marked[:directory], []byte("werB"))-1] = 1
	if _, err := read(marked); err != nil || verify(marked) != nil {
		t.Errorf("damage after the signatures: %v, %v", err, verify(marked))
	}

	var rezipped bytes.Buffer
	from, _ := zip.NewReader(bytes.NewReader(signed), int64(len(signed)))
	to := zip.NewWriter(&rezipped)
	if err := errors.Join(to.AddFS(from), to.Close()); err != nil {
		t.Fatal(err)
	}
	if err := verify(rezipped.Bytes()); !errors.Is(err, apk.ErrAltered) {
		t.Errorf("zipped again: %v", err)
	}
}

func FuzzSigning(f *testing.F) {
	f.Add(bytesOf(f, lab.APKOptions{}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if info, err := read(data); err == nil && verify(data) == nil && len(info.Signing.Signers) > 0 && !info.Signed {
			t.Fatal("it has signers, and is not signed")
		}
	})
}
