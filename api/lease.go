package api

import "time"

// LeaseState is where a lease is in its life.
type LeaseState string

// The states of a lease.
const (
	LeaseQueued    LeaseState = "queued"
	LeasePreparing LeaseState = "preparing" // its Androids are chosen, and are being made ready
	LeaseActive    LeaseState = "active"
	LeaseAttention LeaseState = "needs_attention" // it waits for the farm's owner, and keeps its Androids
	LeaseCompleted LeaseState = "completed"       // its proof held
	LeaseReleased  LeaseState = "released"
	LeaseExpired   LeaseState = "expired"
	LeaseRevoked   LeaseState = "revoked"
	LeaseFailed    LeaseState = "failed"
)

// Waits reports whether a lease in this state is yet to be granted.
func (s LeaseState) Waits() bool { return s == LeaseQueued || s == LeasePreparing }

// Holds reports whether a lease in this state has its Androids.
func (s LeaseState) Holds() bool { return s == LeaseActive || s == LeaseAttention }

// Ended reports whether a lease in this state will never change again.
func (s LeaseState) Ended() bool { return !s.Waits() && !s.Holds() }

// LeaseTerms is what a lease is asked for with.
type LeaseTerms struct {
	Selector string     `json:"selector,omitempty" doc:"The Androids to choose among. All if left out."`
	Where    Properties `json:"where,omitzero"`
	From     string     `json:"from,omitempty" maxLength:"64" doc:"In place of those: a snapshot from which Androids are made for this lease, and deleted after it."`
	Session  string     `json:"session,omitempty" maxLength:"64" doc:"In place of those: a signed-in app that the owner lends. The token is then a handle, good for that app alone."`
	Count    int        `json:"count,omitempty" minimum:"0" doc:"1 if left out."`

	TTL       float64  `json:"ttl,omitempty" minimum:"0" doc:"Seconds from the grant to the end, which nothing postpones. The setting leases.ttl_seconds if left out."`
	Heartbeat float64  `json:"heartbeat,omitempty" minimum:"0" doc:"It also ends after so many seconds without a request. At most the setting leases.heartbeat_seconds, which is the default."`
	WaitFor   *float64 `json:"wait_for,omitempty" minimum:"0" doc:"Seconds that it may wait in the queue. 600 if left out."`

	Note  string       `json:"note,omitempty" doc:"What it is for, for the owner to read."`
	Proof []ProofCheck `json:"proof,omitempty" doc:"What must hold for it to be completed."`
}

// Properties narrows a choice of Androids. Each that is given must hold.
type Properties struct {
	AndroidVersion string `json:"android_version,omitempty" maxLength:"32" doc:"Such as 14, which 14.0.0 is too."`
	MinSDK         int    `json:"min_sdk,omitempty" minimum:"0"`
	ABI            string `json:"abi,omitempty" maxLength:"32"`
	Runtime        string `json:"runtime,omitempty" maxLength:"32"`
	Model          string `json:"model,omitempty" maxLength:"64" doc:"A part of the model's name, in any case."`
}

// ProofCheck is one part of a proof. It has one of element, flow, file and url.
type ProofCheck struct {
	Element string `json:"element,omitempty" doc:"It is on the screen of each Android, and is no text field."`
	Flow    string `json:"flow,omitempty" doc:"This flow, as YAML, passes on each."`
	File    string `json:"file,omitempty" doc:"This file on each has the hash sha256."`
	SHA256  string `json:"sha256,omitempty"`
	URL     string `json:"url,omitempty" doc:"A GET of this, from the farm, succeeds. {lease} stands for the lease's id."`
	Status  int    `json:"status,omitempty" doc:"The status that url must answer. 200 if left out."`
	// Contains is sought in the first MiB.
	Contains string `json:"contains,omitempty" doc:"A text that the answer of url must hold."`
}

// LeaseRequest asks for Androids: all of them, or none.
type LeaseRequest struct{ LeaseTerms }

// Lease is the sole use of some Androids, for a time.
type Lease struct {
	ID    string     `json:"id" example:"l7"`
	State LeaseState `json:"state" enum:"queued,preparing,active,needs_attention,completed,released,expired,revoked,failed"`
	Token string     `json:"token,omitempty" doc:"What reaches its Androids, once it is granted. It is shown only in the answer to the request."`
	Owner string     `json:"owner" doc:"The name of the token that asked."`
	Agent bool       `json:"agent,omitempty" doc:"An agent asked through the gate. It has no token, and that agent's tools reach the Androids."`
	LeaseTerms
	Androids []int  `json:"androids"`
	Package  string `json:"package,omitempty" doc:"The app of its session."`
	Position int    `json:"position,omitempty" doc:"Its place in the queue, from 1."`
	Reason   string `json:"reason,omitempty" doc:"Why it waits, needs attention or has ended."`
	Code     Code   `json:"code,omitempty" doc:"The kind of failure."`

	Created time.Time `json:"created"`
	Granted time.Time `json:"granted,omitzero"`
	Expires time.Time `json:"expires,omitzero" doc:"Its hard end."`
	RenewBy time.Time `json:"renew_by,omitzero" doc:"When it ends unless it is heard from."`
	Ended   time.Time `json:"ended,omitzero"`
	Minutes float64   `json:"minutes" doc:"The device-minutes that it has used."`
	Verdict *Verdict  `json:"verdict,omitempty" doc:"The last check of its proof."`
}

// LeaseAnswer holds one lease.
type LeaseAnswer struct {
	Lease Lease `json:"lease"`
}

// LeaseList is the leases that a token may see: those that hold, the queue in its order, then the ended, newest first.
type LeaseList struct {
	Leases []Lease `json:"leases"`
}

// Verdict is what the farm found when it checked a proof.
type Verdict struct {
	Time     time.Time `json:"time"`
	Proven   bool      `json:"proven"`
	Findings []Finding `json:"findings"`
}

// Finding is one check on one Android.
type Finding struct {
	Check   int    `json:"check" doc:"Its place in the proof, from 1."`
	Android int    `json:"android,omitempty"`
	OK      bool   `json:"ok"`
	Detail  string `json:"detail"`
	Task    string `json:"task,omitempty" doc:"The run of a flow."`
}

// LeaseUsage is a month's device-minutes.
type LeaseUsage struct {
	Month       string       `json:"month" example:"2026-12" doc:"In UTC. A lease counts for the month of its grant."`
	Budget      float64      `json:"budget,omitempty" doc:"For the farm. Absent if there is none."`
	TokenBudget float64      `json:"token_budget,omitempty" doc:"For each token."`
	Tokens      []TokenUsage `json:"tokens" doc:"For all but an admin, only the caller's own."`
}

// TokenUsage is one token's part of a month.
type TokenUsage struct {
	Name     string  `json:"name"`
	Minutes  float64 `json:"minutes" doc:"Of leases that have ended."`
	Reserved float64 `json:"reserved" doc:"What its present leases take if they run to their end."`
}

// The ways in which an Android is put back after a lease.
const (
	ResetClean    = "clean"
	ResetSnapshot = "snapshot"
	ResetNone     = "none"
)

// ResetSpec says what is done to an Android between two holders.
type ResetSpec struct {
	Policy   string `json:"policy,omitempty" doc:"clean, snapshot or none. If left out, snapshot where one is named, and otherwise clean."`
	Snapshot string `json:"snapshot,omitempty"`
}

// TenancyState says why an Android is not for everybody's use.
type TenancyState string

// The states of an Android that leases concern.
const (
	TenancyLeased    TenancyState = "leased"
	TenancyAttention TenancyState = "needs_attention" // leased, and admins may act on it meanwhile
	TenancyResetting TenancyState = "resetting"
	TenancySetAside  TenancyState = "set_aside" // its reset failed
	TenancyBrokered  TenancyState = "brokered"  // it has a signed-in app that is lent
)

// Tenancy is who has an Android.
type Tenancy struct {
	State  TenancyState `json:"state" enum:"leased,needs_attention,resetting,set_aside,brokered"`
	Lease  string       `json:"lease,omitempty"`
	Owner  string       `json:"owner,omitempty" doc:"The token that asked for that lease."`
	Reason string       `json:"reason,omitempty" doc:"Why it is set aside or needs attention. Only admins see it."`
}

// ReadmitRequest puts an Android that was set aside back in service.
type ReadmitRequest struct {
	AsIs bool `json:"as_is,omitempty" doc:"Take it as it is, instead of trying its reset again."`
}

// ObserveRequest reads a leased Android's screen.
type ObserveRequest struct {
	Android    int  `json:"android,omitempty" doc:"It may be left out if the lease has one."`
	Screenshot bool `json:"screenshot,omitempty" doc:"A handle gets none."`
}

// Observation is a screen, read in one call.
type Observation struct {
	Android int    `json:"android"`
	Step    int    `json:"step" doc:"Its place in the trajectory, or 0 if that is full."`
	Screen  Screen `json:"screen"`
	PNG     []byte `json:"png,omitempty"`
	Outside bool   `json:"outside,omitempty" doc:"For a handle: another app is in front, so nothing is listed. The action launch goes back."`
}

// The actions of an ActRequest.
const (
	ActTap       = "tap"
	ActLongPress = "long_press"
	ActSwipe     = "swipe"
	ActScroll    = "scroll"
	ActType      = "type"
	ActKey       = "key"
	ActLaunch    = "launch"
)

// ActRequest makes one input, and then observes.
type ActRequest struct {
	ObserveRequest
	Move
}

// Move is one input.
type Move struct {
	Action    string    `json:"action" enum:"tap,long_press,swipe,scroll,type,key,launch"`
	Element   string    `json:"element,omitempty" maxLength:"2000" doc:"What to touch, scroll or type into: a text, or id:, text:, desc: or regex: and a value."`
	At        []float64 `json:"at,omitempty" minItems:"2" maxItems:"2" doc:"In place of element: x and y, from 0 to 1. A swipe starts there."`
	To        []float64 `json:"to,omitempty" minItems:"2" maxItems:"2" doc:"Where a swipe ends."`
	Direction string    `json:"direction,omitempty" enum:"up,down,left,right" doc:"Where a scroll goes to in the content."`
	Text      string    `json:"text,omitempty" maxLength:"4096"`
	Key       string    `json:"key,omitempty" maxLength:"64"`
	Package   string    `json:"package,omitempty" maxLength:"255" doc:"What to launch. A handle may leave it out."`
}

// LeaseResetRequest puts Androids back in the middle of a lease.
type LeaseResetRequest struct {
	Android int `json:"android,omitempty" doc:"All of the lease's if left out."`
}

// AttentionRequest calls the farm's owner to a lease.
type AttentionRequest struct {
	Reason string `json:"reason" minLength:"1" maxLength:"300"`
}

// Step is one thing that was done under a lease.
type Step struct {
	N        int       `json:"n"`
	Time     time.Time `json:"time"`
	Road     string    `json:"road" doc:"LEASE for the routes of the lease itself, and otherwise an HTTP method, ADB or TOOL."`
	What     string    `json:"what" doc:"observe, act, reset, check, complete or attention; or the path, ADB service or tool."`
	Androids []int     `json:"androids,omitempty"`
	Input    any       `json:"input,omitempty" doc:"The action, where it can hold no secret."`
	Task     string    `json:"task,omitempty"`
	Error    string    `json:"error,omitempty"`
	Screen   string    `json:"screen,omitempty" doc:"The file of the export that has the screen after it."`
	Picture  string    `json:"picture,omitempty"`
}

// Trajectory is a lease and what was done under it.
type Trajectory struct {
	Lease Lease  `json:"lease"`
	Steps []Step `json:"steps"`
	Full  bool   `json:"full,omitempty" doc:"It met its limit, and lacks what came later."`
}

// AppSession is an app that the owner has signed in to, and lends.
type AppSession struct {
	Name    string    `json:"name"`
	Android int       `json:"android"`
	Package string    `json:"package"`
	Tokens  []string  `json:"tokens" doc:"The tokens that may lease it, besides admins."`
	Created time.Time `json:"created"`
}

// AppSessionList is the sessions that a token may lease.
type AppSessionList struct {
	Sessions []AppSession `json:"sessions"`
}

// AppSessionRequest lends an app.
type AppSessionRequest struct {
	Name    string   `json:"name"`
	Android int      `json:"android"`
	Package string   `json:"package"`
	Tokens  []string `json:"tokens,omitempty" maxItems:"64"`
}
