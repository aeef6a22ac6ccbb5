package api

import (
	"encoding/json"
	"time"
)

// TaskAssistant is the kind of the task in which the Assistant answers one message.
const TaskAssistant = "assistant"

// ConversationState says what a conversation is doing.
type ConversationState string

// The states.
const (
	ConversationIdle      ConversationState = "idle"
	ConversationAnswering ConversationState = "answering"
	ConversationWaiting   ConversationState = "waiting" // for an approval
)

// Conversation is a chat with the Assistant. Only its token and admins see it.
type Conversation struct {
	ID       string            `json:"id" example:"c5f3a9c1e07b2"`
	Title    string            `json:"title" doc:"The start of its first message."`
	Owner    string            `json:"owner" doc:"The token that began it, and alone can go on with it."`
	Model    string            `json:"model" doc:"The profile."`
	Plan     bool              `json:"plan" doc:"Plan mode: only reads run, and changes are proposed as one list."`
	State    ConversationState `json:"state" enum:"idle,answering,waiting"`
	Task     string            `json:"task,omitempty" doc:"The task of its latest message."`
	Created  time.Time         `json:"created"`
	Updated  time.Time         `json:"updated"`
	Length   int               `json:"length" doc:"How many entries it has."`
	Settled  int               `json:"settled" doc:"The entries up to this n will not change again. Pass it as after."`
	Revision int64             `json:"revision" doc:"Differs after each change, of partial too. With ?revision= and ?wait=SECONDS, a read waits for that."`
	// The rest is not in lists.
	Entries []Entry `json:"entries,omitempty" doc:"Those whose n is above ?after."`
	Partial string  `json:"partial,omitempty" doc:"What the model has written so far of its next entry. It may be withdrawn."`
}

// EntryKind says who wrote an entry.
type EntryKind string

// The kinds. A turn begins with EntryUser and ends with EntryRecord, right after EntryAnswer or EntryError.
const (
	EntryUser   EntryKind = "user"
	EntryModel  EntryKind = "model"  // the model's words on its way to an answer
	EntryTool   EntryKind = "tool"   // a call and its result
	EntryNote   EntryKind = "note"   // the farm's word on the model's conduct, such as a call written as text
	EntryAnswer EntryKind = "answer" // the model's own words, which nothing has checked
	EntryError  EntryKind = "error"  // why the turn ended with no answer
	EntryRecord EntryKind = "record" // the farm's account of what ran
)

// Entry is one item of a conversation. Secrets in it are masked.
type Entry struct {
	N      int         `json:"n" doc:"Its place, from 1."`
	Kind   EntryKind   `json:"kind" enum:"user,model,tool,note,answer,error,record"`
	Time   time.Time   `json:"time"`
	Text   string      `json:"text,omitempty" doc:"For every kind but tool."`
	Code   Code        `json:"code,omitempty" doc:"For an error: cancelled, interrupted, timeout and so on."`
	Call   *EntryCall  `json:"call,omitempty" doc:"For a tool."`
	Record *FarmRecord `json:"record,omitempty" doc:"For a record, whose text says the same in one line."`
}

// CallUnfinished is the final state of an EntryCall whose turn ended before it did. It may have taken effect.
const CallUnfinished CallState = "unfinished"

// EntryCall is a call of a tool by the model.
type EntryCall struct {
	Tool      string          `json:"tool" doc:"As the model wrote it."`
	Arguments json.RawMessage `json:"arguments,omitempty" doc:"As the model wrote them."`
	Class     ToolClass       `json:"class,omitempty" enum:"read,change,destructive"`
	Summary   string          `json:"summary,omitempty" doc:"The call in the farm's words. Empty if the farm did not understand it."`
	State     CallState       `json:"state" enum:"done,failed,refused,pending,running,unfinished" doc:"Only the last entry of a turn that is under way is pending or running."`
	Approval  string          `json:"approval,omitempty" doc:"The id of its request for approval. That waits while the state is pending."`
	Task      string          `json:"task,omitempty"`
	Result    string          `json:"result,omitempty" doc:"The farm's words."`
	Device    string          `json:"device,omitempty" doc:"What a device or an app wrote, which is not to be trusted."`
	Image     bool            `json:"image,omitempty" doc:"It gave a picture. Pictures are not stored."`
}

// FarmRecord says what a turn did. It comes from the gate's results, and from nothing that the model said.
type FarmRecord struct {
	Ran        []string `json:"ran" doc:"The summaries of the changes that ran and succeeded."`
	Failed     []string `json:"failed" doc:"Those that ran and failed, at least in part."`
	NotRun     []string `json:"not_run" doc:"The calls that were refused, denied or withdrawn."`
	Unfinished []string `json:"unfinished" doc:"The changes whose end was not seen, and that may have taken effect."`
	Reads      int      `json:"reads" doc:"How many calls only read."`
}

// ConversationList holds conversations, the latest first.
type ConversationList struct {
	Conversations []Conversation `json:"conversations"`
}

// ConversationRequest is the body of POST /api/ai/conversations.
type ConversationRequest struct {
	Model string `json:"model,omitempty" maxLength:"64" doc:"A profile that can call tools. Empty is the default one."`
	Plan  bool   `json:"plan,omitempty"`
}

// MessageRequest is the body of POST /api/ai/conversations/{id}/messages.
type MessageRequest struct {
	Text string `json:"text" minLength:"1" maxLength:"32000"`
}
