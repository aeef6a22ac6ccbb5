package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/secrets"
)

type typeArgs struct {
	some
	Text    string `json:"text,omitempty" limit:"2048"`
	Secret  string `json:"secret,omitempty" limit:"64" doc:"In place of text, the name of a secret in the farm's vault"`
	Element string `json:"element,omitempty" doc:"As for tap"`
	Clear   bool   `json:"clear,omitempty" doc:"Replace what the field holds"`
	Enter   bool   `json:"enter,omitempty" doc:"Then press ENTER"`
}

func (a *typeArgs) check() error {
	if line, ends := strings.CutSuffix(a.Text, "\n"); ends && line != "" {
		a.Text, a.Enter = line, true
	}
	switch {
	case a.Text != "" && a.Secret != "", a.Text == "" && a.Secret == "" && !a.Clear:
		return api.Errorf(api.CodeValidation, "give either text or secret; or clear alone, to empty the field")
	case strings.ContainsAny(a.Text, "\n\t"): // the rest could go to another field than was checked
		return api.Errorf(api.CodeValidation, "text: a line break or a tab cannot be typed; type each line with a call of its own and enter: true, or use press_key TAB")
	}
	return device.CheckTypable(a.Text)
}

func (a *typeArgs) summary() string {
	field, what := "the focused field", fmt.Sprintf("%q", a.Text)
	if a.Element != "" {
		field = fmt.Sprintf("the element %q", a.Element)
	}
	if a.Secret != "" {
		what = fmt.Sprintf("the secret %q", a.Secret)
	}
	summary := fmt.Sprintf("On {}, type %s into %s", what, field)
	if a.Text+a.Secret == "" {
		summary = "On {}, empty " + field
	} else if a.Clear {
		summary += ", in place of what it holds"
	}
	if a.Enter {
		summary += ", and press ENTER"
	}
	return summary
}

// step words it for a flow. into is the field's name, or "".
func (a *typeArgs) step(into string) step {
	if a.Text+a.Secret == "" {
		s := step{text: strings.TrimSuffix("clear: "+into, ": ")}
		if a.Enter {
			s.text += "\n  - key: ENTER"
		}
		return s
	}
	entries := []string{"text: " + element.Quote(a.Text)}
	if a.Secret != "" {
		entries[0] = fmt.Sprintf(`text: "{secret.%s}"`, a.Secret)
	}
	if into != "" {
		entries = append(entries, "into: "+into)
	}
	if a.Clear {
		entries = append(entries, "clear: true")
	}
	if a.Enter {
		entries = append(entries, "enter: true")
	}
	return step{text: "type: {" + strings.Join(entries, ", ") + "}"}
}

func (d *Deps) typeText(ctx context.Context, env tool.Env, a *typeArgs) (*tool.Action, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	chosen, err := d.choose(env, &a.Selector)
	if err != nil {
		return nil, err
	}
	if a.Secret != "" {
		if _, err := secrets.For(d.Vault, env.Caller).Secret(a.Secret); err != nil {
			return nil, fmt.Errorf("secret: %w; read_screen names those that a password field can take", err)
		}
	}
	var into engine.Finder
	if a.Element != "" {
		if into, err = d.finder(env, chosen, &a.Element); err != nil {
			return nil, err
		}
	}
	return d.prepareInput(ctx, env, a.Selector, chosen, input{
		summary: a.summary(), variables: map[string]string{"text": a.Text},
		preview: func(tree *uitree.Tree) (string, *uitree.Node, error) {
			if into == nil {
				return tree.Package(), focused(tree), nil
			}
			return previewElement(into, tree)
		},
		make: func(ctx context.Context, h *hand) (step, error) {
			var name string
			if into != nil {
				t, err := h.locate(ctx, into)
				if err != nil {
					return step{}, err
				}
				// Typing begins with a tap, which the approval of a text does not cover on a button.
				if !framesField(t) {
					return step{}, fmt.Errorf("%s is not a field; tap it if it opens one, and then type without element", into)
				}
				name, _ = d.nameOf(t.Tree, t.Node)
			}
			_, err := h.Type(ctx, engine.Typing{Text: a.Text, Vault: a.Secret, Into: into, Clear: a.Clear})
			if err == nil && a.Enter {
				err = h.Press(ctx, device.KeyEnter)
			}
			if err != nil && strings.Contains(err.Error(), `name one with "into"`) {
				err = api.Errorf(api.CodeConflict, "no field has the focus; name one as element")
			}
			return a.step(name), err
		},
	})
}

// framesField reports whether a target is a field, lies in one, or has one inside.
func framesField(t engine.Target) bool {
	for _, n := range t.Tree.Nodes {
		if n.Editable && n.Visible() && (element.Inside(n, t.Node) || element.Inside(t.Node, n)) {
			return true
		}
	}
	return false
}

// secretsFor tells an agent what a password field of an app can take.
func (d *Deps) secretsFor(env tool.Env, app string) string {
	stored, _ := d.Vault.List() // a vault that cannot be read has none to offer
	var names []string
	for _, s := range stored {
		if slices.Contains(s.Packages, app) {
			names = append(names, s.Name)
		}
	}
	if names == nil || !env.Caller.Has(api.ScopeOperate) {
		return "A password field takes only a secret of the vault, and there is none for this app; the owner can store one with `sf secret set NAME --package PACKAGE`."
	}
	return "A password field takes only a secret of the vault, as type_text's secret. For this app: " + strings.Join(names, ", ") + "."
}
