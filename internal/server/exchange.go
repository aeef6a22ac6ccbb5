package server

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/control/denylist"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// exchange is one request, and what is learned of it on its way to an answer.
type exchange struct {
	w     *recorder
	r     *http.Request
	body  *requestBody
	cfg   *config.Server
	log   *slog.Logger
	began time.Time

	// address is the client's, and secure says whether it uses TLS; both as a
	// trusted proxy reports them, if there is one.
	address string
	secure  bool

	route   route
	caller  *auth.Caller // nil until authenticated
	session *session     // nil unless the caller came by cookie

	auditing bool // whether the audit log was on when the request came
	audit    api.AuditEntry
	input    any // for a lease's trajectory: the request, if it can hold no secret
	recorded bool
}

type exchangeKey struct{}

func (s *Server) newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{w: &recorder{ResponseWriter: w}, cfg: &s.Config().Server, log: s.Log, began: time.Now()}
	x.r = r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x))
	x.body = newRequestBody(w, r)
	// A long answer leaves before its handler returns, and a crash must not find it sent and unrecorded.
	// The line of a download waits, to say whether it was cut off, and a socket's to say who it was.
	x.w.beginning = func(status int) {
		if x.changes() || x.route.audited && x.route.produces == "" && !x.route.socket {
			s.record(x, status)
		}
	}
	x.auditing = x.cfg.AuditLog
	x.address, x.secure = clientOf(r, x.cfg.Proxies())
	return x
}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func (x *exchange) changes() bool {
	return !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, x.r.Method)
}

// noteRequest tells the audit log what kind of change was accepted, where the
// route alone does not say. Never a value: those can be secrets.
func (x *exchange) noteRequest(request any) {
	flags := func(set map[string]bool) {
		maps.DeleteFunc(set, func(_ string, on bool) bool { return !on })
		x.audit.Detail = strings.Join(slices.Sorted(maps.Keys(set)), " ")
	}
	switch request := request.(type) {
	case api.TapRequest, api.LongPressRequest, api.SwipeRequest:
		x.input = request
	case api.BulkRequest:
		flags(map[string]bool{string(request.Action): true, "force": request.Force, "keep_data": request.KeepData, "no_backup": request.NoBackup})
	case api.RestoreRequest:
		flags(map[string]bool{
			request.Archive: true, "force": request.Force, "keep_network": request.KeepNetwork, "trust": request.Trust,
			"restore_config": request.RestoreConfig, "restore_secrets": request.RestoreSecrets, "restore_pools": request.RestorePools,
			"with_data": request.WithData,
		})
	case api.FarmBackupRequest:
		flags(map[string]bool{"secrets": request.Passphrase != ""})
	case api.ShellRequest:
		flags(map[string]bool{"root": request.Root || denylist.WantsRoot(request.Argv), "force": request.Force})
	case api.SnapshotRestoreRequest:
		flags(map[string]bool{"force": request.Force})
	case api.RunRequest:
		flags(map[string]bool{"from": request.From != "", "force": request.Force})
	case terminalQuery:
		flags(map[string]bool{"root": request.Root})
	case api.BulkPatchRequest:
		x.noteRequest(request.PatchRequest)
	case api.PatchRequest:
		x.audit.Detail = strings.Join(slices.Sorted(maps.Keys(request.Patch)), " ")
	}
}

// noteAnswer tells the audit log which Androids and task an answer is about.
func (x *exchange) noteAnswer(answer any) {
	instances := func(list []api.Instance) {
		for _, instance := range list {
			x.audit.Androids = append(x.audit.Androids, instance.ID)
		}
	}
	switch answer := answer.(type) {
	case api.TaskAnswer:
		x.audit.Task, x.audit.Androids = answer.Task.ID, answer.Task.Targets
	case api.Backup:
		x.audit.Detail = answer.Archive
	case api.ImageAccepted:
		x.audit.Detail = answer.Image + " " + answer.Digest
	case api.Installation:
		x.audit.Task, x.audit.Androids = answer.Task.ID, answer.Task.Targets
	case api.PilotSession:
		x.audit.Task = answer.ID
		for _, android := range answer.Androids {
			x.audit.Androids = append(x.audit.Androids, android.ID)
		}
	case api.PilotTraining:
		x.audit.Task, x.audit.Androids = answer.Task.ID, answer.Task.Targets
	case api.Results:
		x.audit.Androids = slices.Sorted(maps.Keys(answer.Results))
	case api.Instance:
		x.audit.Androids = []int{answer.ID}
	case api.InstanceList:
		instances(answer.Instances)
	case api.Attached:
		instances(answer.Instances)
	case api.NewToken:
		x.audit.Detail, x.audit.Androids = answer.Name+" "+string(answer.Scope), answer.Androids
	case api.Secret:
		x.audit.Detail = strings.Join(slices.Concat(answer.Hosts, answer.Packages), " ")
		if answer.Resolvable {
			x.audit.Detail = "resolvable " + x.audit.Detail
		}
	case api.NewChannel:
		x.noteAnswer(answer.Channel)
	case api.Channel:
		x.audit.Detail = strings.Join(append([]string{answer.Name, string(answer.Kind), answer.Target}, answer.Approvers...), " ")
	case api.LeaseAnswer:
		x.audit.Detail, x.audit.Androids = answer.Lease.ID+" "+string(answer.Lease.State), answer.Lease.Androids
	case api.Observation:
		x.audit.Androids = []int{answer.Android}
	case api.AppSession:
		x.audit.Detail, x.audit.Androids = strings.Join(append([]string{answer.Name, answer.Package}, answer.Tokens...), " "), []int{answer.Android}
	case api.ADBKey:
		x.audit.Detail, x.audit.Androids = answer.Name+" "+string(answer.Scope)+" "+answer.Fingerprint, answer.Androids
	}
}

// account counts, logs and audits a request that is over.
func (s *Server) account(x *exchange) {
	status, took := cmp.Or(x.w.status, http.StatusInternalServerError), time.Since(x.began)
	s.Metrics.observe(cmp.Or(x.route.id, "none"), status, took)
	// The route and not the path, which is the caller's own text.
	s.Log.Debug("request", "route", x.route.pattern, "status", status, "ms", took.Milliseconds(), "address", x.address)
	refused := status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests
	if x.changes() || refused || x.route.audited {
		s.record(x, status)
	}
}

// record writes a request's one line in the audit log. It has neither body nor query.
func (s *Server) record(x *exchange, status int) {
	if x.recorded {
		return
	}
	x.recorded = true
	entry := x.audit
	entry.Method, entry.Path, entry.Status = x.r.Method, x.r.URL.EscapedPath(), status
	entry.Address, entry.Caller = x.address, x.r.Header.Get("X-SF-Caller")
	s.witness(x, entry)
	// The request that turns the log off is its last line, and the one that turns it on its first.
	if x.auditing || s.Admin.Auditing() {
		s.Admin.Record(x.caller, entry)
	}
}

// recorder remembers an answer's status and, if asked, its body.
type recorder struct {
	http.ResponseWriter
	status int
	keep   bool
	kept   []byte
	// beginning is called before the first byte of the answer.
	beginning func(status int)
}

func (r *recorder) begin(status int) {
	if r.status == 0 {
		r.status = status
		r.beginning(status)
	}
}

func (r *recorder) WriteHeader(status int) {
	r.begin(status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(p []byte) (int, error) {
	r.begin(http.StatusOK)
	if r.keep {
		r.kept = append(r.kept, p...)
	}
	// A client that has stopped reading must not hold a device's stream for ever.
	_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(idleTimeout))
	return r.ResponseWriter.Write(p)
}

// Unwrap lets http.ResponseController and the socket's upgrade through.
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
