package fence

import "regexp"

var block = regexp.MustCompile(`(?s)^(?:(.*?)\n)??<<<DEVICE-CONTENT [0-9a-f]+: [^\n]*\n(.*)\nEND-DEVICE-CONTENT [0-9a-f]+>>>$`)

// Split returns what stands before the block that ends a text, and what is in that block, if it has one.
func Split(text string) (own, device string) {
	if m := block.FindStringSubmatch(text); m != nil {
		return m[1], m[2]
	}
	return text, ""
}
