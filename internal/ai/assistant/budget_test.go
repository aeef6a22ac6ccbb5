package assistant

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/platform/fence"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// anyChat draws a chat that waits for the model, and returns the user's latest message.
func anyChat(t *rapid.T) (chat []llm.Message, goal string) {
	words := func(label string) string { return strings.Repeat("é ", rapid.IntRange(1, 1000).Draw(t, label)) }
	for turn := range rapid.IntRange(1, 4).Draw(t, "turns") {
		if turn > 0 {
			chat = append(chat, llm.Message{Role: llm.Assistant, Content: words("answer")})
		}
		goal = fmt.Sprint("goal ", turn, " ", words("goal"))
		chat = append(chat, llm.Message{Role: llm.User, Content: goal})
		for range rapid.IntRange(0, 3).Draw(t, "steps") {
			at := len(chat)
			chat = append(chat, llm.Message{Role: llm.Assistant})
			for range rapid.IntRange(1, 2).Draw(t, "calls") {
				id := fmt.Sprint(len(chat))
				chat[at].Calls = append(chat[at].Calls, llm.Call{ID: id, Name: "read_screen"})
				chat = append(chat, llm.Message{Role: llm.Result, CallID: id, Content: "Read.\n" + fence.Device("planted "+words("screen"))})
			}
		}
	}
	return chat, goal
}

func TestAShortenedChatIsStillWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chat, goal := anyChat(t)
		room := rapid.IntRange(0, tokens(chat...)+100).Draw(t, "room")
		got, fits := fit(chat, room)
		switch {
		case fits && tokens(got...) > room, !fits && room > llm.Tokens(goal)+800:
			t.Fatalf("fits: %t, with %d tokens in %d", fits, tokens(got...), room)
		case room >= tokens(chat...) && !reflect.DeepEqual(got, chat):
			t.Fatal("it was shortened with no need")
		case !slices.ContainsFunc(got, func(m llm.Message) bool { return m.Role == llm.User && strings.Contains(m.Content, goal) }):
			t.Fatal("the goal is gone")
		case got[0].Role != llm.User || got[len(got)-1].CallID != chat[len(chat)-1].CallID:
			t.Fatal("it begins or ends wrongly")
		}
		var open []llm.Call
		for _, m := range got {
			if own, _ := fence.Split(m.Content); strings.Contains(own, "planted") || strings.Contains(own, "DEVICE") {
				t.Fatalf("a block is open: %s", m.Content)
			}
			if isResult := m.Role == llm.Result; isResult != (len(open) > 0) || isResult && open[0].ID != m.CallID {
				t.Fatalf("%+v stands where %+v is open", m, open)
			} else if isResult {
				open = open[1:]
			} else {
				open = m.Calls
			}
		}
	})
}

func TestTheFirstMessageOutlastsAllButTheLatest(t *testing.T) {
	long := strings.Repeat("x", 2000)
	got, fits := fit([]llm.Message{
		{Role: llm.User, Content: "the goal"},
		{Role: llm.Assistant, Content: long},
		{Role: llm.User, Content: long},
		{Role: llm.Assistant, Content: long},
		{Role: llm.User, Content: "go on"},
	}, 100)
	if !fits || len(got) != 1 || got[0].Content != "the goal\n\ngo on" {
		t.Errorf("got %+v", got)
	}
}
