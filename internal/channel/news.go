package channel

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// news is a notice before it is any channel's.
type news struct {
	kind  api.NoticeType
	group string
	// Notices of one subject keep their order.
	subject string
	// page is an address within the panel.
	page string
	data api.NoticeData
	at   time.Time
}

func (s *Service) stamp(n news) news {
	n.at, n.data.Farm = store.Now(), s.opts.Config().FarmName
	return n
}

// post stores a notice for each channel that wants it. It waits for the disk, and for nothing else.
func (s *Service) post(n news) {
	for _, l := range s.all() {
		if !l.wants(n) {
			continue
		}
		if err := l.insert(l.newDelivery(s.stamp(n))); err != nil {
			s.opts.Log.Error("cannot store a notice", "channel", l.Name, "type", n.kind, "error", err)
		}
	}
	// Anew, since a line may have been replaced meanwhile.
	for _, l := range s.all() {
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

func (l *line) wants(n news) bool {
	// A card that was sent loses its buttons, whatever the channel has become since.
	if n.kind == api.NoticeApprovalEnded && l.Kind != api.ChannelWebhook {
		cards, err := l.read(context.Background(), `subject = ? LIMIT 1`, n.subject)
		return err != nil || len(cards) > 0
	}
	return slices.Contains(l.Events, n.group) && l.idle() == nil
}

// Announce posts that a request for approval was made, or has ended.
func (s *Service) Announce(card api.Approval) {
	n := news{kind: api.NoticeApprovalRequested, group: api.EventsApprovals, subject: card.ID, page: "approvals/" + card.ID, data: api.NoticeData{Approval: &card}}
	switch card.State {
	case api.ApprovalPending:
		n.data.Summary = fmt.Sprintf("%s asks for approval (%s)", card.Token, card.ID)
	case api.ApprovalExpired:
		n.kind, n.data.Summary = api.NoticeApprovalEnded, fmt.Sprintf("the request %s of %s has expired", card.ID, card.Token)
	default:
		n.kind, n.data.Summary = api.NoticeApprovalEnded, fmt.Sprintf("the request %s of %s was %s by %s", card.ID, card.Token, card.State, card.AnsweredBy)
	}
	s.post(n)
}

// watched are the kinds of task whose failure is an answer to somebody who sits in front of it.
var watched = []string{"shell", api.TaskAssistant}

// TaskEnded posts a task's failure.
func (s *Service) TaskEnded(t api.Task) {
	if t.OK() || t.State == api.TaskCancelled || slices.Contains(watched, t.Kind) || len(s.all()) == 0 {
		return
	}
	n := s.aboutTask(t, api.NoticeTaskFailed, api.EventsFailures)
	n.data.Summary = fmt.Sprintf("the task %s (%s) has failed", t.ID, t.Kind)
	for _, id := range t.Failed {
		// One that a person stopped has not failed.
		if result := t.Results[id]; result.Code != api.CodeCancelled {
			n.data.Androids = s.with(n.data.Androids, id, result.Detail)
		}
	}
	if failed := len(n.data.Androids); failed > 0 {
		n.data.Summary += fmt.Sprintf(" on %d of %d", failed, t.Total)
	} else if t.State != api.TaskFailed {
		return
	}
	s.post(n)
}

func (s *Service) aboutTask(t api.Task, kind api.NoticeType, group string) news {
	page := "dashboard"
	switch t.Kind {
	case api.TaskRun:
		page = "automation/runs/" + t.ID
	case api.TaskPilot:
		page = "pilot/sessions/" + t.ID
	case api.TaskBench:
		page = "pilot/bench"
	case api.TaskBackup, api.TaskRestore:
		page = "backups"
	}
	task := &api.NoticeTask{ID: t.ID, Kind: t.Kind, Title: s.quote(t.Title), Owner: t.Owner, Error: s.quote(t.Error)}
	return news{kind: kind, group: group, subject: t.ID, page: page, data: api.NoticeData{Task: task}}
}

// maxDetailed is how many Androids of one notice have a detail.
const maxDetailed = 20

func (s *Service) with(androids []api.NoticeAndroid, id int, detail string) []api.NoticeAndroid {
	if len(androids) >= maxDetailed {
		return append(androids, api.NoticeAndroid{ID: id})
	}
	return append(androids, api.NoticeAndroid{ID: id, Detail: s.quote(detail)})
}
