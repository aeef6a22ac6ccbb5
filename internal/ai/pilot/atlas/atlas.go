// Package atlas maps the screens of an app and what each action did there.
// It keeps digests of what a model may see, and no text.
package atlas

import "hash/fnv"

// ID is a digest.
type ID uint64

// Digest returns the ID of some texts, in their order.
func Digest(parts ...string) ID {
	h := fnv.New64a()
	for _, part := range parts {
		h.Write([]byte(part))
		h.Write([]byte{0})
	}
	return ID(h.Sum64())
}
