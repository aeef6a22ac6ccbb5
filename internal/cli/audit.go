package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/audit"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

func (a *app) auditCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "audit",
		Short: "Read and check the log of who did what",
		Long: `These commands read the farm's files and need no daemon. While $SUPERFARM_URL or
$SUPERFARM_TOKEN is set, they ask the daemon instead.`,
		Example: `sf audit ls
sf audit verify`,
	}, a.auditLsCommand(), &cobra.Command{
		Use:   "verify",
		Short: "Check that the audit log is as it was written",
		Long: `It exits with 1 if an entry was changed, moved or removed. Keep the head that it
prints somewhere else: while the log has that entry, nothing before it was rewritten.`,
		Example: `sf audit verify`,
		RunE:    offline(a.verifyAudit),
	})
}

// auditLog returns the home's log, or nil after connecting if the command is delegated.
func (a *app) auditLog() (*audit.Log, error) {
	if delegated() {
		return nil, a.connect()
	}
	dir, err := a.homeFiles()
	if err != nil {
		return nil, err
	}
	return audit.ForHome(dir, config.OpenAnyway(dir.Config()).Current())
}

func (a *app) auditLsCommand() *cobra.Command {
	var anonymous bool
	limit := 50
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the newest entries",
		Example: `sf audit ls -n 20
sf audit ls --anonymous`,
		RunE: offline(func(ctx context.Context, _ []string) error {
			var list api.AuditList
			log, err := a.auditLog()
			switch {
			case err != nil:
			case log != nil:
				list.Entries, err = log.List(limit, anonymous)
			default:
				list, err = a.farm.Audit(ctx, limit, anonymous)
			}
			if err != nil {
				return err
			}
			if list.Entries == nil {
				list.Entries = []api.AuditEntry{}
			}
			return a.answer(list, func() {
				listing(a, list.Entries, "The log is empty.", []string{"SEQ", "TIME", "WHO", "WHAT", "STATUS", "ANDROIDS", "DETAIL"}, auditRow)
			})
		}),
	}
	cmd.Flags().VarP(upTo(&limit, audit.MaxList), "limit", "n", "list at most this many")
	cmd.Flags().BoolVar(&anonymous, "anonymous", false, "list the requests that had no valid token")
	return cmd
}

func auditRow(e api.AuditEntry) []any {
	status := "-"
	if e.Status != 0 {
		status = strconv.Itoa(e.Status)
	}
	return []any{e.Seq, when(e.Time), orDash(cmp.Or(e.Actor, e.Address)), e.Method + " " + e.Path, status,
		orDash(idList(e.Androids)), strings.TrimSpace(e.Task + " " + e.Detail)}
}

func (a *app) verifyAudit(ctx context.Context, _ []string) error {
	var verdict api.AuditVerdict
	log, err := a.auditLog()
	switch {
	case err != nil:
	case log != nil:
		verdict, err = log.Verify()
	default:
		verdict, err = a.farm.VerifyAudit(ctx)
	}
	if err != nil {
		return err
	}
	err = a.answer(verdict, func() {
		switch {
		case !verdict.OK:
		case verdict.Entries == 0:
			a.warnf("The audit log is empty, so this proves nothing. If that is a surprise, check which farm this is.")
		default:
			a.donef("The audit log is intact (entries: %d; head: %s)", verdict.Entries, verdict.Head)
		}
	})
	if err != nil || verdict.OK {
		return err
	}
	where := cmp.Or(verdict.File, "the audit log")
	if verdict.Line > 0 {
		where += ":" + strconv.Itoa(verdict.Line)
	}
	return fmt.Errorf("the audit log is not as it was written: %s: %s (entries intact before that: %d)", where, verdict.Problem, verdict.Entries)
}

// record puts a command that worked without the daemon in the audit log. The
// command has had its effect by then, so a log that fails only earns a warning.
func (a *app) record(dir home.Dir, cfg *config.Config, command, detail string) {
	name := strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	log, err := audit.ForHome(dir, cfg)
	if err == nil {
		err = log.Append(api.AuditEntry{Actor: "local:" + name, Method: "CLI", Path: "sf " + command, Detail: detail})
	}
	if err != nil {
		a.warnf("This could not be recorded in the audit log: %v", err)
	}
}
