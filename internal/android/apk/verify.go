package apk

import (
	"archive/zip"
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	_ "crypto/sha512" // for crypto.SHA512
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// ErrAltered is Verify's verdict on an APK that Android would refuse.
var ErrAltered = errors.New("the APK was changed or damaged after it was signed")

// algorithms are those that are checked. DSA and the digests of fs-verity are not.
var algorithms = map[uint32]struct {
	hash crypto.Hash
	pss  bool
}{
	0x0101: {crypto.SHA256, true}, 0x0102: {crypto.SHA512, true},
	0x0103: {crypto.SHA256, false}, 0x0104: {crypto.SHA512, false},
	0x0201: {crypto.SHA256, false}, 0x0202: {crypto.SHA512, false},
}

// Verify checks the signatures of the newest scheme in the signing block, and
// that they cover the file as it is. It leaves to Android an APK without such a
// block, a key that is neither RSA nor ECDSA, and the proof of a rotation.
func Verify(r io.ReaderAt, size int64) error {
	found, err := findSigningBlock(r, size)
	var newest []signer
	for i := len(blockSchemes) - 1; i >= 0 && newest == nil && err == nil; i-- {
		newest, err = found.signers(blockSchemes[i].scheme, blockSchemes[i].id)
	}
	if err != nil {
		return err
	} else if newest == nil {
		return checkStripped(r, size)
	}
	digests := map[crypto.Hash][]byte{}
	for _, s := range newest {
		hash, signed, err := s.verify()
		if err != nil {
			return err
		} else if hash == 0 {
			continue
		}
		if digests[hash] == nil {
			if digests[hash], err = found.digest(r, size, hash); err != nil {
				return err
			}
		}
		if !bytes.Equal(digests[hash], signed) {
			return ErrAltered
		}
	}
	return nil
}

// verify checks the first signature of a known kind, and returns the digest that
// it vouches for. The certificate's key decides whether there must be one: else
// anyone could sign in another's name, with an algorithm that nobody checks.
func (s signer) verify() (crypto.Hash, []byte, error) {
	key := parseKey(Certificate(s.certificate).parse().Signed.Key.FullBytes)
	ecKey, _ := key.(*ecdsa.PublicKey)
	rsaKey, _ := key.(*rsa.PublicKey)
	if ecKey == nil && (rsaKey == nil || rsaKey.N.BitLen() < 1024 || rsaKey.N.BitLen() > 16384) {
		return 0, nil, nil
	}
	if stated, ok := parseKey(s.key).(interface{ Equal(crypto.PublicKey) bool }); ok && !stated.Equal(key) {
		return 0, nil, ErrAltered
	}
	for record := range s.signatures.items() {
		id := record.u32(0)
		algorithm, known := algorithms[id]
		if !known {
			continue
		}
		signature, _ := record.from(4).prefixed()
		h := algorithm.hash.New()
		h.Write(s.signed)
		var good bool
		switch {
		case ecKey != nil:
			good = ecdsa.VerifyASN1(ecKey, h.Sum(nil), signature)
		case algorithm.pss:
			good = rsa.VerifyPSS(rsaKey, algorithm.hash, h.Sum(nil), signature, &rsa.PSSOptions{SaltLength: rsa.PSSSaltLengthEqualsHash}) == nil
		default:
			good = rsa.VerifyPKCS1v15(rsaKey, algorithm.hash, h.Sum(nil), signature) == nil
		}
		for digest := range s.digests.items() {
			if sum, _ := digest.from(4).prefixed(); good && digest.u32(0) == id {
				return algorithm.hash, sum, nil
			}
		}
		break
	}
	return 0, nil, ErrAltered
}

// parseKey returns nil for a key that it cannot read, where package x509 may return a nil pointer.
func parseKey(der []byte) crypto.PublicKey {
	key, err := x509.ParsePKIXPublicKey(der)
	if err != nil {
		return nil
	}
	return key
}

// digest hashes all but the signing block as the schemes do: in chunks, and then their digests.
func (s signingBlock) digest(r io.ReaderAt, size int64, kind crypto.Hash) ([]byte, error) {
	const chunkSize = 1 << 20
	end := make([]byte, size-s.end)
	if n, err := r.ReadAt(end, s.end); n < len(end) {
		return nil, err
	}
	binary.LittleEndian.PutUint32(end[16:], uint32(s.start)) // where the directory was before the block went in
	var sums []byte
	hash, buffer := kind.New(), make([]byte, 64<<10)
	for _, section := range []*io.SectionReader{
		io.NewSectionReader(r, 0, s.start),
		io.NewSectionReader(r, s.directory, s.end-s.directory),
		io.NewSectionReader(bytes.NewReader(end), 0, int64(len(end))),
	} {
		for left := section.Size(); left > 0; left -= chunkSize {
			hash.Reset()
			hash.Write(binary.LittleEndian.AppendUint32([]byte{0xa5}, uint32(min(left, chunkSize))))
			if _, err := io.CopyBuffer(hash, io.LimitReader(section, chunkSize), buffer); err != nil {
				return nil, err
			}
			sums = hash.Sum(sums)
		}
	}
	hash.Reset()
	hash.Write(binary.LittleEndian.AppendUint32([]byte{0x5a}, uint32(len(sums)/hash.Size())))
	hash.Write(sums)
	return hash.Sum(nil), nil
}

// checkStripped refuses an APK whose JAR signature says that it had a signing
// block. A zip tool that rewrites an APK drops the block.
func checkStripped(r io.ReaderAt, size int64) error {
	archive, err := OpenZip(r, size)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(archive.File, isSignatureFile)
	if i < 0 {
		return nil
	}
	content, err := archive.File[i].Open()
	if errors.Is(err, zip.ErrAlgorithm) { // Android takes any unknown method for deflate
		return nil
	} else if err != nil {
		return ErrAltered
	}
	defer content.Close()
	if head, _ := io.ReadAll(io.LimitReader(content, 4096)); bytes.Contains(head, []byte("\nX-Android-APK-Signed:")) {
		return fmt.Errorf("%w: its signing block is gone", ErrAltered)
	}
	return nil
}
