package simdroid

import (
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/apk"
)

// signature is who signed an installed app, by the numbers that dumpsys prints.
type signature struct {
	Scheme int      `json:"scheme"`
	Keys   []uint32 `json:"keys"`
	Past   []uint32 `json:"past,omitempty"`
}

// platformKey signs the system's own apps.
var platformKey = signature{Scheme: apk.SchemeV3, Keys: []uint32{0x5f51ed01}}

// signatureOf returns the signature as this version sees it: before Android 13,
// a rotation that only scheme 3.1 tells of has not happened.
func (s *system) signatureOf(signing apk.Signing) signature {
	if len(signing.Signers) == 0 {
		return signature{}
	}
	signers, past, scheme := signing.Signers, signing.Past, slices.Max(signing.Schemes)
	if scheme == apk.SchemeV31 && s.sdk < 33 && len(past) > 0 {
		signers, past = past[:1], nil
	}
	sig := signature{Scheme: min(scheme, apk.SchemeV3)}
	for _, key := range signers {
		sig.Keys = append(sig.Keys, key.HashCode())
	}
	for _, key := range past {
		sig.Past = append(sig.Past, key.HashCode())
	}
	slices.Sort(sig.Keys)
	return sig
}

// succeeds reports whether an app signed so may update one signed as old. What
// an earlier simulator installed has no keys on record, and takes any.
func (sig signature) succeeds(old signature) bool {
	return old.Keys == nil || slices.Equal(sig.Keys, old.Keys) || len(old.Keys) == 1 && slices.Contains(sig.Past, old.Keys[0])
}

// describe is the text in `dumpsys package`, where a lineage ends with the present key.
func (sig signature) describe(pkg string) string {
	var keys, past []string
	for _, key := range sig.Keys {
		keys = append(keys, fmt.Sprintf("%x", key))
	}
	if sig.Past != nil {
		for _, key := range slices.Concat(sig.Past, sig.Keys) {
			past = append(past, fmt.Sprintf("%x flags: 17", key))
		}
	}
	return fmt.Sprintf("PackageSignatures{%x version:%d, signatures:[%s], past signatures:[%s]}", hash("signatures "+pkg), sig.Scheme, strings.Join(keys, ", "), strings.Join(past, ", "))
}
