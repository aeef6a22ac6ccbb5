package tree

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

const (
	maxPath  = 1024 // bytes
	maxName  = 255
	maxDepth = 64
)

// Clean returns a path in one spelling, in which the top is a dot. It refuses
// one that could leave the tree or names what is denied, and reads no disk.
func Clean(typed string) (string, error) {
	names, err := split(typed)
	return join(names), err
}

func split(typed string) ([]string, error) {
	if len(typed) > maxPath {
		return nil, api.Errorf(api.CodeValidation, "the path has %d bytes, and the limit is %d", len(typed), maxPath)
	}
	names := slices.DeleteFunc(strings.Split(typed, "/"), func(name string) bool { return name == "" || name == "." })
	if slices.Contains(names, "..") || strings.HasPrefix(typed, "/") && len(names) > 0 {
		return nil, api.Errorf(api.CodeForbidden, "%.200q could lead out of the workdir; write it from the workdir's top, as in flows/login.yaml, with no .. and no leading /", typed)
	}
	if len(names) > maxDepth {
		return nil, api.Errorf(api.CodeValidation, "the path is %d folders deep, and the limit is %d", len(names), maxDepth)
	}
	for _, name := range names {
		switch {
		case len(name) > maxName || !excerpt.IsPlain(name):
			return nil, api.Errorf(api.CodeValidation, "%.200q cannot be a path; a name in it has up to %d bytes of UTF-8, and no control characters", typed, maxName)
		case denied(name):
			return nil, errDenied(typed)
		}
	}
	return names, nil
}

func join(names []string) string { return path.Join(append([]string{"."}, names...)...) }

func errDenied(path string) error {
	return api.Errorf(api.CodeForbidden, "%.200q is denied: a workdir serves no dotfile, key, keystore or credentials, and none of the farm's own files", path)
}

// The names that are denied, besides those that start with a dot.
var (
	deniedEnds = []string{
		".pem", ".key", ".p8", ".pk8", ".p12", ".pfx", ".pkcs12", ".ppk", ".jks", ".jceks", ".bks", ".keystore", ".keytab",
		".kdbx", ".gpg", ".ovpn", ".env", ".token", ".tfstate", ".tfvars",
	}
	deniedStarts = []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "adbkey", "farm.db"}
	deniedNames  = []string{
		"secrets", "secrets.json", "secrets.yaml", "secrets.yml", "secrets.properties", "credentials", "credentials.json", "service-account.json",
		"keystore.properties", "key.properties", "signing.properties", "local.properties", "kubeconfig", "bridge.yaml",
	}
	// copyEnds are what people and editors add to the name of a copy.
	copyEnds = []string{".bak", ".backup", ".old", ".orig", ".base64", ".b64"}
)

func denied(name string) bool {
	name = fold(name)
	if strings.HasPrefix(name, ".") {
		return true
	}
	for before := ""; name != before; {
		// SMB and FAT drop a name's last dots and spaces.
		before, name = name, strings.TrimRight(name, ". ~")
		for _, end := range copyEnds {
			name = strings.TrimSuffix(name, end)
		}
	}
	return slices.Contains(deniedEnds, path.Ext(name)) || slices.Contains(deniedNames, name) ||
		slices.ContainsFunc(deniedStarts, func(start string) bool { return strings.HasPrefix(name, start) })
}

// fold gives one spelling to all the names that some file system takes for one:
// K and the Kelvin sign are k, and HFS+ passes over characters that do not show.
func fold(name string) string {
	if isASCII(name) {
		return strings.ToLower(name)
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKC.String(name))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// glob chooses files, in any letter case. One without a slash looks at a file's name alone.
type glob []string

func parseGlob(pattern string) (glob, error) {
	if len(pattern) > maxName {
		return nil, api.Errorf(api.CodeValidation, "the pattern has %d bytes, and the limit is %d", len(pattern), maxName)
	}
	if pattern == "" {
		pattern = "*"
	}
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	parts := strings.Split(strings.ToLower(strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")), "/")
	for _, part := range parts {
		if _, err := path.Match(part, ""); err != nil || strings.Contains(part, "{") && strings.Contains(part, ",") {
			return nil, api.Errorf(api.CodeValidation, "%q is not a pattern; one has *, ?, [a-z] and ** for any folders, as in *.apk or flows/**/*.yaml, and no {a,b}", pattern)
		}
	}
	return parts, nil
}

// matches needs to go back only to the last **, so no pattern is slow.
func (g glob) matches(names []string) bool {
	at, star, resume := 0, -1, 0
	for next := 0; next < len(names); {
		switch {
		case at < len(g) && g[at] == "**":
			star, resume = at, next
			at++
		case at < len(g) && matchName(g[at], names[next]):
			at, next = at+1, next+1
		case star >= 0:
			resume++
			at, next = star+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(g[at:], func(part string) bool { return part != "**" })
}

func matchName(pattern, name string) bool {
	ok, _ := path.Match(pattern, strings.ToLower(name)) // parseGlob has checked it
	return ok
}
