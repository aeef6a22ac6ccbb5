package api

import "time"

// The limits on channels.
const (
	MaxChannels = 16
	// MaxApprovers is how many people can answer through one channel.
	MaxApprovers = 50
)

// ChannelKind is what a channel sends to.
type ChannelKind string

// The kinds of channel.
const (
	ChannelWebhook  ChannelKind = "webhook"
	ChannelSlack    ChannelKind = "slack"
	ChannelTelegram ChannelKind = "telegram"
)

// The groups of notices that a channel can ask for.
const (
	EventsApprovals = "approvals"
	EventsAttention = "attention"
	EventsFailures  = "failures"
	EventsTunnels   = "tunnels"
)

// Channel is a place outside the farm that is told what happens. It never shows a credential.
type Channel struct {
	Name      string      `json:"name"`
	Kind      ChannelKind `json:"kind" enum:"webhook,slack,telegram"`
	Target    string      `json:"target" doc:"A webhook's scheme and host, or the chat."`
	Events    []string    `json:"events" enum:"approvals,attention,failures,tunnels"`
	Approvers []string    `json:"approvers" doc:"The platform's ids of those who may answer a request for approval."`
	FarmURL   string      `json:"farm_url,omitempty"`
	Receiver  string      `json:"receiver,omitempty" doc:"The path to which the platform posts answers. Without one, the farm fetches them."`
	Paused    bool        `json:"paused"`
	Owner     string      `json:"owner" doc:"The token that made or last changed it. It stops when that does."`
	Waiting   int         `json:"waiting" doc:"How many notices are still to be delivered."`
	Problem   string      `json:"problem,omitempty" doc:"Why it does not work now."`
}

// ChannelList is the farm's channels, by name.
type ChannelList struct {
	Channels []Channel `json:"channels"`
}

// ChannelRequest makes a channel.
type ChannelRequest struct {
	Name      string      `json:"name"`
	Kind      ChannelKind `json:"kind" enum:"webhook,slack,telegram"`
	Events    []string    `json:"events,omitempty" maxItems:"16" doc:"Of approvals, attention, failures and tunnels. All if left out."`
	Approvers []string    `json:"approvers,omitempty"`
	FarmURL   string      `json:"farm_url,omitempty" doc:"The farm's address as others reach it, for links."`

	URL           string `json:"url,omitempty" doc:"For a webhook, where it is posted."`
	Chat          string `json:"chat,omitempty" doc:"For Slack and Telegram, the id of the channel or chat."`
	Token         string `json:"token,omitempty" doc:"For Slack and Telegram, the bot's token."`
	AppToken      string `json:"app_token,omitempty" doc:"For Slack, the app-level token with which the farm fetches answers in Socket Mode."`
	SigningSecret string `json:"signing_secret,omitempty" doc:"For Slack, the secret with which it signs the answers that it posts to the farm."`
	Inbound       bool   `json:"inbound,omitempty" doc:"Have Telegram post answers to farm_url, instead of fetching them."`
	APIURL        string `json:"api_url,omitempty" doc:"Another server for the platform's API, such as GovSlack's or a local Bot API server."`
}

// NewChannel is a channel that was just made.
type NewChannel struct {
	Channel Channel `json:"channel"`
	Secret  string  `json:"secret,omitempty" doc:"The key that signs a webhook. It is shown this once."`
}

// ChannelPatchRequest changes what is given of a channel. Where it sends to cannot be changed.
type ChannelPatchRequest struct {
	Events    *[]string `json:"events,omitempty" maxItems:"16"`
	Approvers *[]string `json:"approvers,omitempty"`
	Paused    *bool     `json:"paused,omitempty"`
}

// NoticeType says what a notice is about.
type NoticeType string

// The types of notice.
const (
	NoticeApprovalRequested NoticeType = "approval.requested"
	NoticeApprovalEnded     NoticeType = "approval.ended"
	NoticeAttention         NoticeType = "attention.needed"
	NoticeTaskFailed        NoticeType = "task.failed"
	NoticeAndroidFailed     NoticeType = "android.failed"
	NoticeTunnelDown        NoticeType = "tunnel.down"
	NoticeTunnelUp          NoticeType = "tunnel.up"
	NoticeTest              NoticeType = "channel.test"
)

// Notice is the body of a webhook.
type Notice struct {
	Type      NoticeType `json:"type"`
	Timestamp time.Time  `json:"timestamp"`
	Data      NoticeData `json:"data"`
}

// NoticeData is what happened.
type NoticeData struct {
	Farm     string          `json:"farm"`
	Summary  string          `json:"summary" doc:"One line, in the farm's words."`
	Link     string          `json:"link" doc:"The page of the panel that has more."`
	Approval *Approval       `json:"approval,omitempty"`
	Task     *NoticeTask     `json:"task,omitempty"`
	Androids []NoticeAndroid `json:"androids,omitempty"`
}

// NoticeTask is the task that a notice is about.
type NoticeTask struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	Title string `json:"title"`
	Owner string `json:"owner"`
	Error string `json:"error,omitempty"`
}

// NoticeAndroid is an Android that a notice is about.
type NoticeAndroid struct {
	ID     int    `json:"id"`
	Detail string `json:"detail,omitempty" doc:"It may quote a device or a server, so it is untrusted."`
}

// DeliveryState is how far a notice has got.
type DeliveryState string

// The states of a delivery. One is skipped if there is no longer anything to say.
const (
	DeliveryWaiting DeliveryState = "waiting"
	DeliverySent    DeliveryState = "sent"
	DeliveryFailed  DeliveryState = "failed"
	DeliverySkipped DeliveryState = "skipped"
)

// Delivery is one notice on its way through one channel.
type Delivery struct {
	ID       string        `json:"id" doc:"The header webhook-id, which is the same in each attempt."`
	Type     NoticeType    `json:"type"`
	Summary  string        `json:"summary"`
	Created  time.Time     `json:"created"`
	State    DeliveryState `json:"state" enum:"waiting,sent,failed,skipped"`
	Attempts int           `json:"attempts"`
	Due      time.Time     `json:"due,omitzero" doc:"While it waits, when it is tried next."`
	Error    string        `json:"error,omitempty" doc:"Why the last attempt failed."`
}

// DeliveryList is a channel's latest deliveries, newest first.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries"`
}

// ChannelReceipt answers a platform that has proved who it is.
type ChannelReceipt struct {
	Approval string        `json:"approval,omitempty" doc:"The request that was answered."`
	State    ApprovalState `json:"state,omitempty"`
	Refusal  *Error        `json:"refusal,omitempty" doc:"Why nothing was changed. The status is still 200, or the platform would send it again."`
}
