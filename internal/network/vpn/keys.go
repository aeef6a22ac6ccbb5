package vpn

import (
	"bytes"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// isFile reports whether the option names a file that can be inlined.
func isFile(name string) bool {
	return isWrap(name) || slices.Contains([]string{"ca", "cert", "extra-certs", "key", "crl-verify", "pkcs12"}, name)
}

// wraps are the keys that wrap the control channel. A connection has one at most.
func wraps() []string { return []string{"tls-auth", "tls-crypt", "tls-crypt-v2"} }

func isWrap(name string) bool { return slices.Contains(wraps(), name) }

// recode decodes what a file option holds and encodes it afresh, so that nothing
// else that was in the file or the block comes along. Its error is the end of a
// sentence.
func recode(name string, data []byte) (string, error) {
	if name == "pkcs12" {
		return recodePKCS12(data)
	}
	var text strings.Builder
	for line := range strings.Lines(string(textfile.Decode(data))) {
		if line = strings.TrimSpace(plainBlanks(line)); line != "" {
			text.WriteString(line + "\n")
		}
	}
	switch name {
	case "tls-auth", "tls-crypt":
		return recodeStaticKey(text.String())
	case "tls-crypt-v2":
		return recodePEM(text.String(), "tls-crypt-v2 client key", func([]byte) bool { return true }, "OpenVPN tls-crypt-v2 client key")
	case "crl-verify":
		return recodePEM(text.String(), "revocation list", isDER, "X509 CRL")
	case "key":
		if strings.Contains(text.String(), "BEGIN ENCRYPTED") || strings.Contains(text.String(), "4,ENCRYPTED") {
			return "", errors.New("is locked with a passphrase, which nobody is there to type; unlock it with `openssl pkey -in OLD -out NEW`")
		}
		return recodePEM(text.String(), "private key", isDER, "PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY")
	}
	return recodePEM(text.String(), "certificate", isDER, "CERTIFICATE")
}

func recodePEM(text, what string, sound func([]byte) bool, types ...string) (string, error) {
	begun := 0
	for _, t := range types {
		begun += strings.Count(text, "-----BEGIN "+t+"-----")
	}
	if begun == 0 {
		return "", fmt.Errorf("holds no %s in PEM form", what)
	}
	var out []byte
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if slices.Contains(types, block.Type) && len(block.Bytes) > 0 && sound(block.Bytes) {
			out = append(out, pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})...)
			begun--
		}
	}
	if begun != 0 {
		return "", fmt.Errorf("holds a damaged %s; get the file again", what)
	}
	return string(out), nil
}

// hasSoundDates is false of a revocation list such as PIA's. OpenSSL 3.3 and later
// cannot read that, and OpenVPN then refuses every server.
func hasSoundDates(lists string) bool {
	for block, rest := pem.Decode([]byte(lists)); block != nil; block, rest = pem.Decode(rest) {
		var list struct {
			Signed struct {
				Version           int `asn1:"optional"`
				Signature, Issuer asn1.RawValue
				This              time.Time
				Next              time.Time                 `asn1:"optional"`
				Revoked           []pkix.RevokedCertificate `asn1:"optional"`
			}
		}
		if _, err := asn1.Unmarshal(block.Bytes, &list); err != nil {
			return false
		}
	}
	return true
}

// isDER checks the outline only: crypto/x509 refuses old certificates that OpenSSL takes.
func isDER(data []byte) bool {
	var fields []asn1.RawValue
	_, err := asn1.Unmarshal(data, &fields)
	return err == nil && len(fields) >= 3
}

func recodeStaticKey(text string) (string, error) {
	const begin, end = "-----BEGIN OpenVPN Static key V1-----\n", "-----END OpenVPN Static key V1-----\n"
	_, text, begun := strings.Cut(text, begin)
	if !begun {
		return "", errors.New("holds no OpenVPN static key")
	}
	text, _, ended := strings.Cut(text, end)
	key, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if !ended || err != nil || len(key) != 256 {
		return "", errors.New("holds a damaged static key; get the file again")
	}
	return begin + fold(hex.EncodeToString(key), 32) + end, nil
}

// recodePKCS12 takes the binary file, or the base64 of an inline block.
func recodePKCS12(data []byte) (string, error) {
	if decoded, err := base64.StdEncoding.DecodeString(string(bytes.Join(bytes.Fields(data), nil))); err == nil {
		data = decoded
	}
	// A sequence that opens with the version, 3. It may be BER, which encoding/asn1 refuses.
	if len(data) < 64 || data[0] != 0x30 || !bytes.Contains(data[2:8], []byte{asn1.TagInteger, 1, 3}) {
		return "", errors.New("holds no PKCS #12 bundle")
	}
	return fold(base64.StdEncoding.EncodeToString(data), 64), nil
}

func fold(text string, width int) string {
	var b strings.Builder
	for line := range slices.Chunk([]byte(text), width) {
		b.WriteString(string(line) + "\n")
	}
	return b.String()
}
