package apk

import (
	"archive/zip"
	"bytes"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"path"
	"slices"
	"strings"
)

// The signature schemes.
const (
	SchemeJAR = 1
	SchemeV2  = 2
	SchemeV3  = 3
	SchemeV31 = 31
)

const (
	maxSigningBlock = 16 << 20
	maxJARSignature = 1 << 20
	maxSigners      = 10 // as on Android
	maxLineage      = 64
	maxCertificate  = 16 << 10

	lineageAttribute = 0x3ba06f8c
)

// blockSchemes are the schemes of the signing block with their ids, oldest first.
var blockSchemes = []struct {
	scheme int
	id     uint32
}{{SchemeV2, 0x7109871a}, {SchemeV3, 0xf05368c0}, {SchemeV31, 0x1b93ad61}}

var errSigningBlock = errors.New("its signing block is damaged")

// Signing is what an APK says of its keys.
type Signing struct {
	// Schemes lists those that it is signed with, oldest first.
	Schemes []int
	// Signers are those of the newest scheme. Nearly every app has one.
	Signers []Certificate
	// Past are the keys that the signer succeeds, oldest first.
	Past []Certificate
	// older are the signers of the older schemes, which an older Android sees.
	older []Certificate
}

// Keys returns every key by which some Android could know the app.
func (s Signing) Keys() []Certificate { return slices.Concat(s.Signers, s.Past, s.older) }

func (s *Signing) add(scheme int, signers []Certificate) {
	s.Schemes, s.older, s.Signers = append(s.Schemes, scheme), append(s.older, s.Signers...), signers
}

func (m *manifest) readSigning(r io.ReaderAt, size int64) error {
	if signers := m.jarSigners(); signers != nil {
		m.Signing.add(SchemeJAR, signers)
	}
	found, err := findSigningBlock(r, size)
	if err != nil {
		return err
	}
	m.Unpacked += int64(len(found.pairs))
	for _, known := range blockSchemes {
		signers, err := found.signers(known.scheme, known.id)
		if err != nil {
			return err
		}
		var certificates []Certificate
		for _, s := range signers {
			certificates = append(certificates, bytes.Clone(s.certificate))
			if lineage := s.lineage(); len(lineage) > len(m.Signing.Past)+1 {
				m.Signing.Past = lineage[:len(lineage)-1]
			}
		}
		if certificates != nil {
			m.Signing.add(known.scheme, certificates)
		}
	}
	m.Signed = m.Signing.Signers != nil || slices.ContainsFunc(m.archive.File, isSignatureFile)
	return nil
}

func isSignatureFile(f *zip.File) bool {
	return strings.HasPrefix(f.Name, "META-INF/") && strings.HasSuffix(f.Name, ".SF")
}

// jarSigners reads the PKCS #7 blocks of the first scheme.
func (m *manifest) jarSigners() (signers []Certificate) {
	tried := 0
	for _, f := range m.archive.File {
		if dir, name := path.Split(f.Name); dir != "META-INF/" || !slices.Contains([]string{".RSA", ".DSA", ".EC"}, strings.ToUpper(path.Ext(name))) {
			continue
		}
		if tried++; tried > maxSigners {
			break
		}
		data, _ := m.unpack(f.Name, maxJARSignature) // one that cannot be read signs nothing
		if signer := pkcs7Signer(data); signer != nil {
			signers = append(signers, signer)
		}
	}
	return signers
}

// pkcs7Signer picks, from the certificates of a block, the one that signed it.
func pkcs7Signer(data []byte) Certificate {
	var content struct {
		Type   asn1.ObjectIdentifier
		Signed struct {
			Version          int
			Digests, Content asn1.RawValue
			Certificates     asn1.RawValue `asn1:"optional,tag:0"`
			Revoked          asn1.RawValue `asn1:"optional,tag:1"`
			Signers          []struct {
				Version int
				ID      struct{ Issuer, Serial asn1.RawValue }
			} `asn1:"set"`
		} `asn1:"explicit,tag:0"`
	}
	if _, err := asn1.Unmarshal(data, &content); err != nil || len(content.Signed.Signers) == 0 {
		return nil
	}
	for rest := content.Signed.Certificates.Bytes; len(rest) > 0; {
		var one asn1.RawValue
		var err error
		if rest, err = asn1.Unmarshal(rest, &one); err != nil || len(one.FullBytes) > maxCertificate {
			return nil
		}
		if bytes.Equal(Certificate(one.FullBytes).parse().Signed.Serial.Bytes, content.Signed.Signers[0].ID.Serial.Bytes) {
			return bytes.Clone(one.FullBytes)
		}
	}
	return nil
}

// signingBlock is the block that ends just before a zip's directory.
type signingBlock struct {
	pairs block // nil if there is none
	// The offsets of the block, the directory and the directory's end record.
	start, directory, end int64
}

func findSigningBlock(r io.ReaderAt, size int64) (found signingBlock, err error) {
	const magic = "APK Sig Block 42"
	if found.directory, found.end, err = findDirectory(r, size); err != nil {
		return found, err
	}
	footer := make([]byte, 8+len(magic))
	if found.directory < int64(len(footer)) || found.directory > found.end {
		return found, nil
	}
	if _, err := r.ReadAt(footer, found.directory-int64(len(footer))); err != nil || string(footer[8:]) != magic {
		return found, err
	}
	length := binary.LittleEndian.Uint64(footer)
	if length < uint64(len(footer)) || length > maxSigningBlock || int64(length)+8 > found.directory {
		return found, errSigningBlock
	}
	found.start = found.directory - int64(length) - 8
	whole := make(block, int(length)+8-len(footer))
	if _, err := r.ReadAt(whole, found.start); err != nil {
		return found, err
	}
	if binary.LittleEndian.Uint64(whole) != length {
		return found, errSigningBlock
	}
	found.pairs = whole[8:]
	return found, nil
}

// signer is one signer of the signing block.
type signer struct {
	// signed is what the signatures cover: the three that follow.
	signed, digests, certificate, attributes block
	signatures, key                          block
}

func (s signingBlock) signers(scheme int, id uint32) (all []signer, err error) {
	var list block
	for rest := s.pairs; len(rest) > 0 && list == nil; {
		length := int64(rest.u32(0))
		if rest.u32(4) != 0 || length < 4 || length > int64(len(rest))-8 {
			if len(rest) == len(s.pairs) {
				return nil, errSigningBlock
			}
			break // Android too makes do with the schemes that come before
		}
		if rest.u32(8) == id {
			if list, _ = rest[12 : 8+length].prefixed(); len(list) == 0 {
				return nil, errSigningBlock
			}
		}
		rest = rest[8+length:]
	}
	sdkRange := 8
	if scheme == SchemeV2 {
		sdkRange = 0
	}
	for item := range list.items() {
		var one signer
		var rest, certificates block
		one.signed, rest = item.prefixed()
		one.signatures, rest = rest.from(sdkRange).prefixed()
		one.key, _ = rest.prefixed()
		one.digests, rest = one.signed.prefixed()
		certificates, rest = rest.prefixed()
		one.certificate, _ = certificates.prefixed()
		one.attributes, _ = rest.from(sdkRange).prefixed()
		if all = append(all, one); len(all) > maxSigners || len(one.certificate) == 0 || len(one.certificate) > maxCertificate {
			return nil, errSigningBlock
		}
	}
	return all, nil
}

// lineage returns the keys that the app has had, up to the signer's own.
func (s signer) lineage() (keys []Certificate) {
	for attribute := range s.attributes.items() {
		if attribute.u32(0) != lineageAttribute {
			continue
		}
		for node := range attribute.from(8).items() { // after the id and a version
			signed, _ := node.prefixed()
			key, _ := signed.prefixed()
			if len(keys) == maxLineage || len(key) > maxCertificate {
				return nil
			}
			keys = append(keys, Certificate(bytes.Clone(key)))
		}
	}
	return keys
}

// prefixed splits off what a leading length covers. Both are nil if that is more than there is.
func (b block) prefixed() (item, rest block) {
	length := int64(b.u32(0))
	if length+4 > int64(len(b)) {
		return nil, nil
	}
	return b[4 : 4+length], b[4+length:]
}

// items yields each of a run of prefixed items.
func (b block) items() iter.Seq[block] {
	return func(yield func(block) bool) {
		for rest := b; len(rest) > 0; {
			var item block
			if item, rest = rest.prefixed(); !yield(item) {
				return
			}
		}
	}
}
