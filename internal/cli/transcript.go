package cli

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

// gutter begins each line of a model's, so that none can pass for the farm's.
const gutter = "│ "

// transcript prints a conversation's entries, each once.
type transcript struct {
	*app
	// live is for a turn that this command began: calls are remarks, and a failure is the command's own.
	live bool
	// next is the n of the first entry that has not been printed.
	next int
	// words is what has been printed of the model's next entry.
	words   string
	failure error
}

func (t *transcript) update(c api.Conversation) {
	for _, e := range c.Entries {
		if e.N >= t.next && e.N <= c.Settled {
			t.next = e.N + 1
			t.entry(e)
		}
	}
	if partial := strings.TrimRightFunc(c.Partial, unicode.IsSpace); partial != "" && t.chatty() {
		t.say(partial)
	} else if c.State == api.ConversationWaiting {
		t.endWords()
	}
}

// say prints what is new of the model's words.
func (t *transcript) say(words string) {
	rest, continues := strings.CutPrefix(words, t.words)
	if !continues {
		t.endWords()
		t.notef("(The model begins again.)")
		rest = words
	}
	if t.words == "" {
		t.Out.Text(gutter)
	}
	t.Out.Text(strings.ReplaceAll(term.CleanLines(rest), "\n", "\n"+gutter))
	t.words = words
}

func (t *transcript) endWords() {
	if t.words != "" {
		t.Out.Text("\n")
		t.words = ""
	}
}

func (t *transcript) entry(e api.Entry) {
	if e.Kind == api.EntryError && t.live {
		t.failure = noAnswerError{api.Errorf(e.Code, "%s", e.Text)}
	}
	if t.json {
		return
	}
	if t.live && t.quiet {
		switch e.Kind {
		case api.EntryAnswer:
			t.Out.Print(term.Lines(e.Text))
		case api.EntryRecord:
			t.Err.Linef("%s", e.Text)
		default:
		}
		return
	}
	if e.Kind == api.EntryModel || e.Kind == api.EntryAnswer {
		t.say(e.Text)
	}
	t.endWords()
	remarks := t.Out
	if t.live {
		remarks = t.Err
	}
	switch {
	case e.Kind == api.EntryRecord:
		t.Out.Print(t.Out.Paint(term.Bold, e.Text))
	case e.Kind == api.EntryNote:
		remarks.Linef("%s %s", remarks.Paint(term.Yellow, "!"), e.Text)
	case e.Call != nil:
		t.call(remarks, e.Call)
	case t.live:
	case e.Kind == api.EntryUser:
		t.Out.Linef("> %s", hanging(e.Text, 2))
	case e.Kind == api.EntryError:
		t.Out.Linef("%s %s", t.Out.Paint(term.Red, "✗"), hanging(e.Text, 2))
	}
}

func (t *transcript) call(out *term.Output, call *api.EntryCall) {
	mark := out.Paint(term.Red, "✗")
	switch call.State {
	case api.CallDone:
		mark = out.Paint(term.Green, "✓")
	case api.CallUnfinished:
		mark = out.Paint(term.Yellow, "?")
	}
	about := strings.TrimPrefix(string(call.Class)+", "+string(call.State), ", ")
	out.Linef("%s %.64s (%s): %.600s", mark, call.Tool, about, cmp.Or(call.Summary, string(call.Arguments)))
	if call.Result != "" && (!t.live || call.State != api.CallDone) {
		out.Linef("    %s", hanging(call.Result, 4))
	}
	if call.Device != "" && !t.live {
		out.Linef("    Untrusted text from a device:\n      %s", hanging(call.Device, 6))
	}
}
