package mend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// tries is how often one question is put before an answer that is not valid ends it.
const tries = 2

// consult asks the model. Small models like to pick something, most often by its
// place in the list, so it is asked again with every place changed, and the answers must agree.
func (s *Service) consult(ctx context.Context, stuck engine.Stuck, settings config.Automation) (engine.Suggestion, error) {
	// Nothing in another app can be right, and a model cannot tell rows apart where the matcher could not.
	if stuck.Package != "" && stuck.Screen.Package != stuck.Package || stuck.Like != nil && stuck.Like.InRow() {
		return engine.Suggestion{}, nil
	}
	client, err := s.opts.Model()
	if err != nil {
		return engine.Suggestion{}, err
	}
	q, err := newQuestion(stuck, settings.LLM.NumCtx)
	if err != nil || len(q.options) == 0 {
		return engine.Suggestion{}, err
	}
	first, err := q.ask(ctx, client)
	if err != nil || first == nil {
		return engine.Suggestion{}, err
	}
	node := stuck.Tree.Nodes[first.N]
	doubt := match.Doubt(nameOf(stuck), match.Describe(stuck.Tree, node))
	if node.Editable && node.Password != flow.IsSecretName(nameOf(stuck), settings.ForbiddenFieldWords) {
		doubt = "a field for secrets and a plain one cannot stand in for each other"
	}
	if doubt != "" {
		return engine.Suggestion{}, fmt.Errorf("the model chose element %d, which was not taken: %s", node.N, doubt)
	}
	half := len(q.options) / 2
	q.options = slices.Concat(q.options[half:], q.options[:half])
	second, err := q.ask(ctx, client)
	if err != nil {
		return engine.Suggestion{}, err
	}
	if second == nil || second.N != first.N {
		return engine.Suggestion{}, errors.New("the model gave two different answers, so neither was taken")
	}
	return engine.Suggestion{Node: node, Source: api.FixModel, Reason: "the model " + settings.LLM.Model + " chose it twice"}, nil
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// nameOf returns what the missing element was called: its first text, less a prefix such as id:.
func nameOf(stuck engine.Stuck) string {
	if stuck.Like != nil && stuck.Like.Name() != "" {
		return stuck.Like.Name()
	}
	name, err := strconv.Unquote(quoted.FindString(stuck.Element))
	if err != nil {
		return stuck.Element
	}
	if prefix, rest, _ := strings.Cut(name, ":"); slices.Contains([]string{"id", "text", "desc", "regex"}, prefix) {
		return rest
	}
	return name
}

// ask returns the element that the model chooses, or nil for none.
func (q *question) ask(ctx context.Context, client *llm.Client) (*api.Element, error) {
	request := q.request()
	for range tries {
		reply, err := client.Chat(ctx, request)
		if err != nil && !errors.Is(err, llm.ErrCutOff) {
			return nil, err
		}
		if n, ok := readAnswer(reply.Content, len(q.options)); ok && n == 0 {
			return nil, nil
		} else if ok {
			return &q.options[n-1].Element, nil
		}
		request.Messages[1].Content += reminder
	}
	return nil, fmt.Errorf("the model gave no valid answer in %d tries", tries)
}

// readAnswer takes the object alone, or in the fence that servers without schemas let through.
func readAnswer(text string, options int) (n int, ok bool) {
	text = strings.TrimPrefix(strings.Trim(strings.TrimSpace(text), "`"), "json")
	var answer struct{ Element *int }
	if json.Unmarshal([]byte(text), &answer) != nil || answer.Element == nil {
		return 0, false
	}
	return *answer.Element, *answer.Element >= 0 && *answer.Element <= options
}
