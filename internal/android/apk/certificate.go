package apk

import (
	"crypto/sha256"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
)

// Certificate is a signer's X.509 certificate, in DER.
type Certificate []byte

// SHA256 returns the digest by which apksigner and the stores name it.
func (c Certificate) SHA256() string {
	sum := sha256.Sum256(c)
	return hex.EncodeToString(sum[:])
}

// HashCode returns the number by which `dumpsys package` names it: Java's hash of its bytes.
func (c Certificate) HashCode() uint32 {
	hash := uint32(1)
	for _, b := range c {
		hash = 31*hash + uint32(int8(b))
	}
	return hash
}

// certificate is as much of X.509 as is needed. Package x509 refuses some that
// old apps are signed with for good, such as those with a negative serial number.
type certificate struct {
	Signed struct {
		Version                                           int `asn1:"optional,explicit,default:0,tag:0"`
		Serial, Algorithm, Issuer, Validity, Subject, Key asn1.RawValue
	}
}

func (c Certificate) parse() (parsed certificate) {
	_, _ = asn1.Unmarshal(c, &parsed) // what cannot be read stays empty
	return parsed
}

// Subject returns whom it names, or "".
func (c Certificate) Subject() string {
	var name pkix.RDNSequence
	if _, err := asn1.Unmarshal(c.parse().Signed.Subject.FullBytes, &name); err != nil {
		return ""
	}
	return name.String()
}
