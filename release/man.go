package main

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/superfarm/superfarm/internal/platform/version"
)

// manPages returns a page for cmd and for each command below it. Cobra's own
// generator would read the help as Markdown, which it is not.
func manPages(cmd *cobra.Command, when time.Time) tree {
	pages := tree{pageName(cmd) + ".1.gz": gzipped(manPage(cmd, when), gzip.BestCompression)}
	for _, sub := range cmd.Commands() {
		maps.Copy(pages, manPages(sub, when))
	}
	return pages
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func manPage(cmd *cobra.Command, when time.Time) []byte {
	var p page
	fmt.Fprintf(&p, ".TH %s 1 %s \"Super Farm %s\" \"Super Farm\"\n.nh\n.ad l\n", strings.ToUpper(pageName(cmd)), when.Format(time.DateOnly), version.Version)
	p.line(".SH NAME\n%s \\- %s", pageName(cmd), cmd.Short)
	p.line(".SH SYNOPSIS\n\\fB%s\\fR%s", cmd.CommandPath(), strings.TrimPrefix(cmd.UseLine(), cmd.CommandPath()))
	if cmd.Aliases != nil {
		p.line(".PP\nAlso called %s.", strings.Join(cmd.Aliases, ", "))
	}
	if text := strings.TrimPrefix(cmd.Long, cmd.Short+".\n\n"); text != "" {
		p.line(".SH DESCRIPTION")
		p.prose(text)
	}
	if cmd.HasSubCommands() {
		p.line(".SH COMMANDS")
	}
	for _, sub := range cmd.Commands() {
		p.line(".TP\n\\fB%s\\fR(1)\n%s", pageName(sub), sub.Short)
	}
	p.line(".SH OPTIONS")
	cmd.LocalFlags().VisitAll(p.option)
	p.line(".SH EXAMPLES")
	p.prose(cmd.Example)
	if parent := cmd.Parent(); parent != nil {
		p.line(".SH SEE ALSO\n\\fBsf\\fR(1) for the options of every command")
		if parent.HasParent() {
			p.line(".br\n\\fB%s\\fR(1)", pageName(parent))
		}
	} else {
		p.line(".SH SEE ALSO\nThe manual, which begins at \\fI%s/README.md\\fR in the folder that has \\fIbin/sf\\fR.", docFolder)
	}
	return p.Bytes()
}

type page struct{ bytes.Buffer }

// plain keeps roff from reading, or prettifying, what a user may copy.
var plain = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`, "^", `\(ha`)

// line writes roff, with text in its blanks.
func (p *page) line(roff string, text ...string) {
	blanks := make([]any, len(text))
	for i, words := range text {
		if blanks[i] = plain.Replace(words); strings.HasPrefix(words, ".") {
			blanks[i] = `\&` + plain.Replace(words)
		}
	}
	fmt.Fprintf(p, roff+"\n", blanks...)
}

// prose fills each paragraph, unless it has an indented line.
func (p *page) prose(text string) {
	for i, paragraph := range strings.Split(text, "\n\n") {
		if i > 0 {
			p.line(".PP")
		}
		laidOut := strings.Contains("\n"+paragraph, "\n ")
		if laidOut {
			p.line(".nf")
		}
		for line := range strings.SplitSeq(paragraph, "\n") {
			p.line("%s", line)
		}
		if laidOut {
			p.line(".fi")
		}
	}
}

func (p *page) option(f *pflag.Flag) {
	if f.Hidden {
		return
	}
	// The set's own usage knows the value's name, and which defaults are worth a word.
	one := pflag.NewFlagSet("", pflag.ContinueOnError)
	one.AddFlag(f)
	names, usage, _ := strings.Cut(strings.TrimSpace(one.FlagUsages()), "   ")
	p.line(".TP\n\\fB%s\\fR\n%s", names, strings.Join(strings.Fields(usage), " "))
}
