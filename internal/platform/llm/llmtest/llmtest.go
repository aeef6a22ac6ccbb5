// Package llmtest is a scripted model server. It speaks both Ollama's API and
// OpenAI's, streamed or not, and refuses a chat that a strict server would.
package llmtest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/superfarm/superfarm/internal/platform/llm"
)

// Model is the name of the server's model.
const Model = "scripted"

// Reply is what the model does when it is asked.
type Reply struct {
	Text  string
	Calls []llm.Call
	// Status, if not 0, is a refusal, with Text as its message. It asks for no pause.
	Status int
	// Cut drops the connection after all but the answer's end.
	Cut bool
	// Long ends the answer as one that has reached max_tokens.
	Long bool
	// Tokens, if not 0, is the count of the request's tokens. OpenAI streams it only if asked to.
	Tokens int
	// Hold, if not nil, keeps back the answer's end until it is closed or the client leaves.
	Hold <-chan struct{}
}

// Say is an answer in words.
func Say(text string) Reply { return Reply{Text: text} }

// Call is an answer that calls one tool.
func Call(tool, arguments string) Reply {
	return Reply{Calls: []llm.Call{{Name: tool, Arguments: arguments}}}
}

// Chat is a request that the server got.
type Chat struct {
	Provider string
	Header   http.Header
	Body     string
	Messages []llm.Message
	Tools    []string
	Stream   bool

	wantsUsage bool
}

// Last returns the text of the last message.
func (c Chat) Last() string { return c.Messages[len(c.Messages)-1].Content }

// Server is a model server on loopback.
type Server struct {
	URL string

	t      testing.TB
	mu     sync.Mutex
	answer func(Chat) Reply
	chats  []Chat
}

// Start starts a server with a Script. It stops with the test.
func Start(t testing.TB, script ...Reply) *Server {
	s := &Server{t: t}
	s.Script(script...)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/tags", fixed(`{"models":[{"name":"`+Model+`:latest"}]}`))
	mux.HandleFunc("GET /v1/models", fixed(`{"data":[{"id":"`+Model+`"},{"id":"other"}]}`))
	mux.HandleFunc("POST /api/chat", func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, llm.Ollama) })
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, llm.OpenAI) })
	server := httptest.NewServer(mux)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.URL = server.URL
	return s
}

func fixed(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// Script gives these replies in order, and the last one from then on. With none, the model says "Done."
func (s *Server) Script(replies ...Reply) {
	if len(replies) == 0 {
		replies = []Reply{Say("Done.")}
	}
	s.Answer(func(Chat) Reply {
		s.mu.Lock()
		defer s.mu.Unlock()
		next := replies[0]
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return next
	})
}

// Answer makes each reply with a function.
func (s *Server) Answer(answer func(Chat) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// Chats returns the requests so far.
func (s *Server) Chats() []Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.chats)
}

// Settings returns the settings, as key=value, of a profile for this server.
func (s *Server) Settings(profile, provider string) []string {
	return []string{"ai.models." + profile + `={"provider":"` + provider + `","base_url":"` + s.URL + `","model":"` + Model + `"}`}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, provider string) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	chat, err := parse(provider, body)
	if err != nil {
		s.t.Errorf("the model's server got a bad request: %v\n%s", err, body)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	chat.Header = r.Header
	s.mu.Lock()
	s.chats = append(s.chats, chat)
	answer := s.answer
	s.mu.Unlock()
	reply := answer(chat)

	if reply.Status != 0 {
		var complaint any = reply.Text
		if provider == llm.OpenAI {
			complaint = object{"message": reply.Text}
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(reply.Status)
		_ = json.NewEncoder(w).Encode(object{"error": complaint})
		return
	}
	var parts []string
	if provider == llm.Ollama {
		parts = ollamaParts(reply, chat.Stream)
	} else if parts = openAIParts(reply, chat); chat.Stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	_, _ = io.WriteString(w, strings.Join(parts[:len(parts)-1], ""))
	_ = http.NewResponseController(w).Flush()
	if reply.Hold != nil {
		select {
		case <-reply.Hold:
		case <-r.Context().Done():
		}
	}
	if reply.Cut {
		panic(http.ErrAbortHandler)
	}
	_, _ = io.WriteString(w, parts[len(parts)-1])
}
