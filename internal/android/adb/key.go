package adb

import (
	"crypto"
	"crypto/md5"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	keyBits     = 2048
	modulusSize = keyBits / 8
	// publicKeySize is the size of Android's RSAPublicKey: the modulus's length
	// in words, -1/n mod 2^32, n, R^2 mod n and the exponent, all little-endian.
	publicKeySize = 4 + 4 + modulusSize + modulusSize + 4
	// tokenSize is the size of a challenge, which is signed as a SHA-1 digest.
	tokenSize = 20
)

// Key is a host's identity: an RSA-2048 private key, as in ~/.android/adbkey.
type Key struct{ rsa *rsa.PrivateKey }

// GenerateKey makes a new key.
func GenerateKey() (*Key, error) {
	private, err := rsa.GenerateKey(rand.Reader, keyBits)
	if err != nil {
		return nil, fmt.Errorf("generate an ADB key: %w", err)
	}
	return &Key{private}, nil
}

// ParseKey reads a private key in PEM form, either PKCS #8 or PKCS #1.
func ParseKey(file []byte) (*Key, error) {
	block, _ := pem.Decode(textfile.Decode(file))
	if block == nil {
		return nil, errors.New("not an ADB private key: expected PEM text, as in ~/.android/adbkey")
	}
	var parsed any
	var err error
	switch block.Type {
	case "PRIVATE KEY":
		parsed, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	case "RSA PRIVATE KEY":
		parsed, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	default:
		err = fmt.Errorf("expected an unencrypted PRIVATE KEY, found %q", printable(block.Type))
	}
	if err != nil {
		return nil, fmt.Errorf("not an ADB private key: %w", err)
	}
	private, ok := parsed.(*rsa.PrivateKey)
	if !ok || private.N.BitLen() != keyBits {
		return nil, errors.New("not an ADB private key: Android takes only 2048-bit RSA; make one with `adb keygen`")
	}
	return &Key{private}, nil
}

// PEM returns the key as adb stores it.
func (k *Key) PEM() []byte {
	der, err := x509.MarshalPKCS8PrivateKey(k.rsa)
	if err != nil {
		panic(err) // the key was validated when it was made or parsed
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

// Public returns the half that a device keeps.
func (k *Key) Public() *PublicKey { return &PublicKey{Comment: "superfarm", rsa: k.rsa.PublicKey} }

func (k *Key) sign(token []byte) ([]byte, error) {
	return rsa.SignPKCS1v15(nil, k.rsa, crypto.SHA1, token)
}

// PublicKey is the public half of a Key, as in ~/.android/adbkey.pub.
type PublicKey struct {
	// Comment is the owner's own claim, usually user@host. It proves nothing.
	Comment string
	rsa     rsa.PublicKey
}

// ParsePublicKey reads one line in the format of adbkey.pub.
func ParsePublicKey(file []byte) (*PublicKey, error) {
	if len(file) > minPayload {
		return nil, fmt.Errorf("not an ADB public key: it is longer than %d bytes", minPayload)
	}
	line := strings.TrimSpace(string(textfile.Decode(file)))
	switch {
	case strings.Contains(line, "PRIVATE KEY-----"):
		return nil, errors.New("this is a private key: give the public one, such as ~/.android/adbkey.pub")
	case strings.Contains(line, "\n"):
		return nil, errors.New("not an ADB public key: expected a single line, as in ~/.android/adbkey.pub")
	}
	encoded, comment, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(raw) != publicKeySize {
		return nil, errors.New("not an ADB public key: expected 700 characters of base64, as in ~/.android/adbkey.pub")
	}
	modulus := slices.Clone(raw[8 : 8+modulusSize])
	slices.Reverse(modulus)
	n, e := new(big.Int).SetBytes(modulus), le.Uint32(raw[publicKeySize-4:])
	key := &PublicKey{Comment: printable(comment), rsa: rsa.PublicKey{N: n, E: int(e)}}
	if n.BitLen() != keyBits || n.Bit(0) == 0 || e < 3 || e%2 == 0 || e > math.MaxInt32 || !slices.Equal(key.encode(), raw) {
		return nil, errors.New("the ADB public key is damaged: print it again with `adb pubkey ~/.android/adbkey`")
	}
	return key, nil
}

func (p *PublicKey) encode() []byte {
	littleEndian := func(n *big.Int) []byte {
		b := n.FillBytes(make([]byte, modulusSize))
		slices.Reverse(b)
		return b
	}
	n := p.rsa.N
	inverse := new(big.Int).ModInverse(n, big.NewInt(1<<32))
	rr := new(big.Int).Lsh(big.NewInt(1), 2*keyBits)

	b := le.AppendUint32(nil, modulusSize/4)
	b = le.AppendUint32(b, -uint32(inverse.Uint64()))
	b = append(b, littleEndian(n)...)
	b = append(b, littleEndian(rr.Mod(rr, n))...)
	return le.AppendUint32(b, uint32(p.rsa.E))
}

// String returns the key as a line of adbkey.pub, without the newline.
func (p *PublicKey) String() string {
	return strings.TrimSpace(base64.StdEncoding.EncodeToString(p.encode()) + " " + printable(p.Comment))
}

// Fingerprint returns what Android's "Allow USB debugging?" dialog shows. It is
// an MD5 sum, for people to compare; programs use Equal.
func (p *PublicKey) Fingerprint() string {
	return strings.ReplaceAll(fmt.Sprintf("% X", md5.Sum(p.encode())), " ", ":")
}

// Equal reports whether two keys are the same, whatever their comments.
func (p *PublicKey) Equal(q *PublicKey) bool {
	if p == nil || q == nil {
		return p == q
	}
	return p.rsa.Equal(&q.rsa)
}

func (p *PublicKey) signed(token, signature []byte) bool {
	return rsa.VerifyPKCS1v15(&p.rsa, crypto.SHA1, token, signature) == nil
}
