package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	maxProofBytes = 1 << 20
	proofForms    = "element=E, flow=FILE, file=PATH:SHA256, url=URL, JSON or a .json file"
)

// readProof reads one value of --proof.
func (a *app) readProof(ctx context.Context, text string) ([]api.ProofCheck, error) {
	kind, value, found := strings.Cut(text, "=")
	switch kind = strings.ToLower(kind); {
	case strings.HasPrefix(text, "{"), strings.HasPrefix(text, "["):
		return parseChecks(text)
	case !found || !slices.Contains([]string{"element", "url", "file", "flow"}, kind):
		if !strings.HasSuffix(strings.ToLower(text), ".json") {
			return nil, api.Errorf(api.CodeBadContract, "--proof takes %s, not %.60q", proofForms, text)
		}
		data, err := a.readProofFile(ctx, text)
		if err != nil {
			return nil, err
		}
		return parseChecks(data)
	case value == "":
		return nil, api.Errorf(api.CodeBadContract, "--proof: nothing follows %s=; it takes %s", kind, proofForms)
	case kind == "element":
		return []api.ProofCheck{{Element: value}}, nil
	case kind == "url":
		return []api.ProofCheck{{URL: value}}, nil
	case kind == "flow":
		flow, err := a.readProofFile(ctx, value)
		return []api.ProofCheck{{Flow: flow}}, err
	}
	if at := strings.LastIndexByte(value, ':'); at >= 0 {
		return []api.ProofCheck{{File: value[:at], SHA256: value[at+1:]}}, nil
	}
	return []api.ProofCheck{{File: value}}, nil
}

func (a *app) readProofFile(ctx context.Context, path string) (string, error) {
	data, err := a.readInput(ctx, path, maxProofBytes)
	text := string(textfile.Decode(data))
	if err == nil && strings.TrimSpace(text) == "" {
		err = api.Errorf(api.CodeBadContract, "--proof: %s is empty", inputName(path))
	}
	return text, err
}

// parseChecks reads one check or a list. A field that is misspelt or given twice would weaken the proof, so it is refused.
func parseChecks(text string) (checks []api.ProofCheck, err error) {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "{") {
		text = "[" + text + "]"
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&checks)
	switch wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err); {
	case mistyped:
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "a check"), wrong.Value)
	case err != nil:
	case len(checks) == 0 || !json.Valid([]byte(text)):
		err = errors.New("it is not one list of checks")
	case !utf8.ValidString(text):
		err = errors.New("it is not UTF-8")
	default:
		err = repeatedField(text)
	}
	if err != nil {
		return nil, api.Errorf(api.CodeBadContract, `--proof: %.200v; give checks such as {"element": "Saved"} or {"url": "…", "contains": "…"}`, err)
	}
	return checks, nil
}

// repeatedField takes a list of checks that has been decoded, and so has no nested value.
func repeatedField(text string) error {
	var seen []string
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		token, err := decoder.Token()
		if err != nil || token == json.Delim(']') {
			return err
		}
		name, isName := token.(string)
		if !isName {
			seen = nil
			continue
		}
		if slices.ContainsFunc(seen, func(other string) bool { return strings.EqualFold(other, name) }) {
			return fmt.Errorf("a check has %q twice, and only the last would count", name)
		}
		seen = append(seen, name)
		if _, err := decoder.Token(); err != nil {
			return err
		}
	}
}
