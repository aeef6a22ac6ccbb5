package channel

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/channel/courier"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// maxBody is how many characters a message quotes. Even if each takes two of Telegram's 4,096, the rest fits.
const maxBody = 1700

// A button's value is one of these and the id of its delivery.
const (
	sayYes = "approve"
	sayNo  = "deny"
)

// message words a delivery for a chat.
func (l *line) message(d *delivery) courier.Message {
	data := d.notice.Data
	body, whole := bodyOf(data)
	m := courier.Message{ID: d.id, Notice: d.notice, Title: excerpt.Cut(data.Farm, 60) + ": " + data.Summary, Body: body}
	if d.notice.Type != api.NoticeApprovalRequested || len(l.Approvers) == 0 {
		return m
	}
	if whole {
		m.Buttons = append(m.Buttons, courier.Button{Label: "Approve", Value: sayYes + " " + d.id})
	} else {
		m.Title += ". It is too long to show, so it can be approved only in the panel"
	}
	m.Buttons = append(m.Buttons, courier.Button{Label: "Deny", Value: sayNo + " " + d.id, Danger: true})
	return m
}

// bodyOf returns a notice's particulars, and whether they all fit. What others wrote is quoted, so it cannot pass for a line of ours.
func bodyOf(data api.NoticeData) (_ string, whole bool) {
	var lines []string
	if card := data.Approval; card != nil {
		if card.Reason != "" {
			lines = append(lines, fmt.Sprintf("Because: %q", card.Reason))
		}
		if card.Steps == nil {
			lines = append(lines, callLines("", card.ApprovalCall)...)
		}
		for i, step := range card.Steps {
			lines = append(lines, callLines(fmt.Sprintf("%d. ", i+1), step)...)
		}
		if card.State == api.ApprovalPending {
			lines = append(lines, "It expires at "+card.Expires.UTC().Format("15:04:05 MST")+".")
		}
	}
	if t := data.Task; t != nil {
		if lines = append(lines, fmt.Sprintf("%q, by %s", t.Title, t.Owner)); t.Error != "" {
			lines = append(lines, fmt.Sprintf("%q", t.Error))
		}
	}
	var others []string
	for _, a := range data.Androids {
		if a.Detail == "" {
			others = append(others, fmt.Sprint(a.ID))
		} else {
			lines = append(lines, fmt.Sprintf("Android %d: %q", a.ID, a.Detail))
		}
	}
	if len(data.Androids) > 1 && others != nil {
		lines = append(lines, "Androids: "+strings.Join(others, ", "))
	}
	body := strings.Join(lines, "\n")
	return excerpt.Cut(body, maxBody), utf8.RuneCountInString(body) <= maxBody
}

// unescape undoes what storing a card did to its arguments, so that a command reads as it would run.
var unescape = strings.NewReplacer(`\\`, `\\`, `\u0026`, "&", `\u003c`, "<", `\u003e`, ">")

func callLines(number string, c api.ApprovalCall) []string {
	lines := []string{number + c.Summary, fmt.Sprintf("  Tool: %s (%s) %s", c.Tool, c.Class, unescape.Replace(string(c.Arguments)))}
	var ids []string
	for _, android := range c.Androids {
		ids = append(ids, fmt.Sprint(android.ID))
	}
	if ids != nil {
		lines = append(lines, "  Androids: "+strings.Join(ids, ", "))
	}
	if len(c.Packages) > 0 {
		lines = append(lines, "  In: "+strings.Join(c.Packages, ", "))
	}
	if c.Label != "" {
		lines = append(lines, fmt.Sprintf("  The app calls it (untrusted): %q", c.Label))
	}
	if c.Admin {
		lines = append(lines, "  It would run with an admin's rights.")
	}
	return lines
}
