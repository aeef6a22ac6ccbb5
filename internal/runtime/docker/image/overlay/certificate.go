package overlay

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	// Roots is the folder of the certificates that Android trusts.
	Roots = "system/etc/security/cacerts"

	maxCertificateFile = 1 << 20
	pemBegin           = "-----BEGIN CERTIFICATE-----"
)

// Certificate is a root for Android to trust.
type Certificate struct {
	Subject string
	// Hash is OpenSSL's subject_hash_old, by which Android finds the file.
	Hash string
	PEM  []byte
}

func (p *Plan) addRoots(e entry) error {
	data, err := e.read(maxCertificateFile + 1)
	if err != nil {
		return err
	}
	if len(data) > maxCertificateFile {
		return api.Errorf(api.CodeTooLarge, "a file of certificates may hold %d MiB at most", maxCertificateFile>>20)
	}
	roots, err := parseCertificates(data)
	for _, root := range roots {
		if !slices.ContainsFunc(p.Roots, func(have Certificate) bool { return bytes.Equal(have.PEM, root.PEM) }) {
			p.Roots, p.Certificates = append(p.Roots, root), append(p.Certificates, root.Subject)
		}
	}
	if len(p.Roots) > maxCertificates {
		return api.Errorf(api.CodeTooLarge, "with it the overlay has more than %d certificates, which is the limit; Android has the public roots already", maxCertificates)
	}
	return err
}

// parseCertificates reads DER, or PEM with any number of certificates. Whatever
// else the file holds, such as a private key, is left behind.
func parseCertificates(data []byte) ([]Certificate, error) {
	blocks, err := pemBlocks(data)
	if err != nil {
		return nil, err
	}
	if len(blocks) == 0 {
		blocks = [][]byte{data}
	}
	var roots []Certificate
	for _, der := range blocks {
		c, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, fmt.Errorf("it is no certificate in PEM or DER (%w); export the authority's certificate as one of them", err)
		}
		subject := fmt.Sprintf("%.200s", cmp.Or(c.Subject.String(), "(no subject)"))
		if !c.IsCA && !bytes.Equal(c.RawIssuer, c.RawSubject) {
			return nil, fmt.Errorf("%q is a server's certificate, not an authority's; add that of its issuer, %.200q", subject, c.Issuer)
		}
		sum := md5.Sum(c.RawSubject)
		roots = append(roots, Certificate{
			Subject: subject, Hash: fmt.Sprintf("%08x", binary.LittleEndian.Uint32(sum[:])),
			PEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}),
		})
	}
	return roots, nil
}

// pemBlocks returns the certificates of a text, however it was indented or spaced.
func pemBlocks(data []byte) (blocks [][]byte, _ error) {
	var rest []byte
	for line := range strings.Lines(strings.ReplaceAll(string(textfile.Decode(data)), "\r", "\n")) {
		if line = strings.Trim(line, " \t\n\ufeff"); line != "" {
			rest = append(rest, line+"\n"...)
		}
	}
	begun := bytes.Count(rest, []byte(pemBegin))
	for block, after := pem.Decode(rest); block != nil; block, after = pem.Decode(after) {
		if block.Type == "CERTIFICATE" {
			blocks = append(blocks, block.Bytes)
		}
	}
	if len(blocks) < begun { // pem.Decode skips a damaged block in silence
		return nil, errors.New("a certificate in it is damaged or cut short; export it again")
	}
	return blocks, nil
}
