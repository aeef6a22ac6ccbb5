package flow

import (
	"regexp"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// A secret of the vault is no variable: the flow never has its value, and only
// the steps that can check where it goes may name one.
var secretPattern = regexp.MustCompile(`^\{secret\.([A-Za-z0-9][\w.-]{0,63})\}`)

func leadingSecret(s string) (written, name string) {
	if s[0] != '{' {
		return "", ""
	}
	if m := secretPattern.FindStringSubmatch(s); m != nil {
		return m[0], m[1]
	}
	return "", ""
}

// SecretNamed returns NAME for a text that is {secret.NAME} and nothing else, or "".
func SecretNamed(text string) string {
	if m := secretPattern.FindStringSubmatch(text); m != nil && m[0] == text {
		return m[1]
	}
	return ""
}

// Secrets returns the names of the vault's secrets that t uses.
func (t Text) Secrets() (names []string) {
	for _, p := range t.parts {
		if p.secret != "" {
			names = append(names, p.secret)
		}
	}
	return names
}

// withSecrets notes the variables and the secrets of a text that may have both.
func (p *parser) withSecrets(at *yamldoc.Node, t Text) Text {
	for _, name := range t.Variables() {
		p.useVariable(name, at)
	}
	for _, name := range t.Secrets() {
		p.flow.secrets = append(p.flow.secrets, p.reference(name, at))
	}
	return t
}

func (p *parser) refuseSecrets(at *yamldoc.Node, t Text) {
	if names := t.Secrets(); len(names) > 0 {
		p.problem(at, "a secret of the vault can only be all the text of a type step, or go in an http step's headers, body or the path of its url; for these very characters, write {{secret.%s}}", names[0])
	}
}
