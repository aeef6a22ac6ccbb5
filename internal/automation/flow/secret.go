package flow

import (
	"regexp"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// A secret of the vault is no variable: the flow never has its value, and only
// the steps that can check where it goes may name one.
var secretPattern = regexp.MustCompile(`^\{secret\.([A-Za-z0-9][\w.-]{0,63})\}`)

const misplaced = "a secret of the vault can only be all the text of a type step, or go in an http step's headers, body or the path of its url; for these very characters, write {{secret.%s}}"

// splitRequest is splitText for a part of a request, which may name secrets too.
func splitRequest(s string) Text { return splitParts(s, false, true) }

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

// withSecrets notes the variables and the secrets of a part of a request.
func (p *parser) withSecrets(at *yamldoc.Node, t Text) Text {
	for _, name := range t.Variables() {
		p.useVariable(name, at)
	}
	for _, name := range t.Secrets() {
		p.flow.sent = append(p.flow.sent, p.reference(name, at))
	}
	return t
}

// checkSecrets names the secrets that a run cannot use, or not where they stand.
// Outside a request, {secret.NAME} is plain text while the vault has no such secret.
func (f *Flow) checkSecrets(in Inputs) (problems []api.Problem) {
	if in.Vault == nil {
		return nil
	}
	lacking := func(r reference) bool { return in.Lacks(r.name) }
	for _, secret := range slices.Concat(f.sent, slices.DeleteFunc(slices.Clone(f.typed), lacking)) {
		if err := in.Vault(secret.name); err != nil {
			problems = append(problems, secret.problem("%v", err))
		}
	}
	for _, stray := range f.strays {
		if !lacking(stray) {
			problems = append(problems, stray.problem(misplaced, stray.name))
		}
	}
	return problems
}
