package promises_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commandSurface has each command with its arguments and flags.
func commandSurface(root *cobra.Command) surface {
	s := surface{}
	s.addCommand(root)
	return s
}

func (s surface) addCommand(cmd *cobra.Command) {
	path := cmd.CommandPath()
	s.add(path)
	for _, alias := range cmd.Aliases {
		s.add(path, "alias "+alias)
	}
	s.addArguments(path, strings.Fields(strings.Replace(cmd.Use, " -- ", " ", 1))[1:])
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Name == "help" {
			return
		}
		subject := path + " --" + f.Name
		s.add(subject, "default "+f.DefValue, map[bool]string{true: "takes a value", false: "takes none"}[f.NoOptDefVal == ""])
		if f.Shorthand != "" {
			s.add(subject, "-"+f.Shorthand)
		}
		if cmd.PersistentFlags().Lookup(f.Name) != nil {
			s.add(subject, "for all below")
		}
	})
	for _, sub := range cmd.Commands() {
		s.addCommand(sub)
	}
}

// addArguments reads a usage line, to which sf holds a command's arguments: NAME, [NAME], NAME... or one|other.
func (s surface) addArguments(path string, words []string) {
	least, many := 0, false
	for i, word := range words {
		if !strings.HasPrefix(word, "[") {
			least++
		}
		many = many || strings.Contains(word, "...")
		for choice := range strings.SplitSeq(strings.Trim(word, "[]."), "|") {
			if choice == strings.ToLower(choice) {
				s.add(path, fmt.Sprintf("argument %d = %s", i+1, choice))
			}
		}
	}
	s.add(path, bound("arguments", atLeast, least))
	if !many {
		s.add(path, bound("arguments", atMost, len(words)))
	}
}

func TestAChangedCommandIsJudged(t *testing.T) {
	of := func(use, flag, short string, value int) surface {
		root, cmd := &cobra.Command{Use: "sf"}, &cobra.Command{Use: use}
		cmd.Flags().IntP(flag, short, value, "")
		root.AddCommand(cmd)
		return commandSurface(root)
	}
	before := of("mic ID [on|off]", "count", "n", 1)
	for words, after := range map[string]surface{
		"sf mic is gone":           of("mike ID [on|off]", "count", "n", 1),
		"now needs arguments >= 2": of("mic ID on|off", "count", "n", 1),
		"now needs arguments <= 1": of("mic ID", "count", "n", 1),
		`lost "argument 2 = off"`:  of("mic ID [on|mute]", "count", "n", 1),
		"sf mic --count is gone":   of("mic ID [on|off]", "number", "n", 1),
		`lost "-n"`:                of("mic ID [on|off]", "count", "", 1),
		`lost "default 1"`:         of("mic ID [on|off]", "count", "n", 2),
		"":                         of("mic [SELECTOR] [on|off|solo] [FILE...]", "count", "n", 1),
	} {
		wantBreaks(t, before, after, words)
	}
}
