package channeltest

import (
	"encoding/json"
	"slices"
	"strings"
)

// element is a block of Slack's Block Kit, or anything in one.
type element struct {
	Type     string          `json:"type"`
	BlockID  string          `json:"block_id"`
	ActionID string          `json:"action_id"`
	Elements []element       `json:"elements"`
	Text     json.RawMessage `json:"text"`
	Style    json.RawMessage `json:"style"`
	URL      string          `json:"url"`
	Value    string          `json:"value"`
	Border   int             `json:"border"`
}

// holds says what may stand in what, of the part of Block Kit that the stand-in knows.
var holds = map[string][]string{
	"message":                {"rich_text", "actions"},
	"rich_text":              {"rich_text_section", "rich_text_preformatted"},
	"rich_text_section":      {"text", "link"},
	"rich_text_preformatted": {"text", "link"},
	"actions":                {"button"},
}

func readBlocks(text string) (m Message, fault string) {
	root := element{Type: "message"}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&root.Elements) != nil {
		return m, "invalid_blocks_format"
	}
	if len(root.Elements) > 50 || !m.show(root, map[string]bool{}) {
		return m, "invalid_blocks"
	}
	return m, ""
}

// show adds an element to the message, and reports whether it is valid.
func (m *Message) show(e element, actions map[string]bool) bool {
	switch e.Type {
	case "text":
		var text string
		err := json.Unmarshal(e.Text, &text)
		m.Text += text
		return err == nil && text != ""
	case "link":
		m.Text += e.URL + "\n"
		return e.URL != ""
	case "button":
		return m.showButton(e, actions)
	}
	before := len(m.Text)
	for _, inner := range e.Elements {
		if !slices.Contains(holds[e.Type], inner.Type) || !m.show(inner, actions) {
			return false
		}
	}
	if e.Type == "rich_text_preformatted" {
		m.Code += m.Text[before:]
	}
	return len(e.Elements) > 0 && len(e.BlockID) <= 255 && (e.Type != "actions" || len(e.Elements) <= 25)
}

func (m *Message) showButton(e element, actions map[string]bool) bool {
	var label struct{ Type, Text string }
	if json.Unmarshal(e.Text, &label) != nil || label.Type != "plain_text" || label.Text == "" || len([]rune(label.Text)) > 75 ||
		len(e.Value) > 2000 || len(e.ActionID) > 255 || actions[e.ActionID] || !slices.Contains([]string{"", `"primary"`, `"danger"`}, string(e.Style)) {
		return false
	}
	if m.Buttons == nil {
		m.Buttons = map[string]string{}
	}
	actions[e.ActionID], m.Buttons[label.Text] = e.ActionID != "", e.Value
	return true
}
