package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// given returns a flag's value, or nil if the flag was not typed.
func given[T any](flags *pflag.FlagSet, name string, get func(string) (T, error)) *T {
	if value, err := get(name); err == nil && flags.Changed(name) {
		return &value
	}
	return nil
}

// notEmpty refuses flags that were given as "", as an unset shell variable is.
// Left out, they would mean something else: a wider grant, or another farm.
func notEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		flag := cmd.Flag(name)
		text := flag.Value.String()
		if list, is := flag.Value.(pflag.SliceValue); is {
			text = strings.Join(list.GetSlice(), "")
		}
		if flag.Changed && strings.TrimSpace(text) == "" {
			return usagef("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// portFlag returns --port, or nil if it was not given.
func portFlag(cmd *cobra.Command) (*int, error) {
	port := given(cmd.Flags(), "port", cmd.Flags().GetInt)
	if port != nil && (*port < 0 || *port > math.MaxUint16) {
		return nil, usagef("--port takes a number from 0 to 65535, not %d", *port)
	}
	return port, nil
}

// positive is a flag's whole number from 1. The API takes 0 for "left out", so
// a 0 that someone typed has to be refused here.
type positive struct {
	n    *int
	most int
}

// upTo returns the value of a flag that sets *n, whose default is what *n holds.
func upTo(n *int, most int) positive { return positive{n, most} }

func (positive) Type() string     { return "N" }
func (p positive) String() string { return strconv.Itoa(*p.n) }

func (p positive) Set(s string) error {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 || n > p.most {
		return fmt.Errorf("takes a whole number from 1 to %d, not %q", p.most, s)
	}
	*p.n = n
	return nil
}

// seconds is a flag's length of time: a number of seconds, or such as 1m30s.
type seconds float64

func (*seconds) Type() string     { return "SECONDS" }
func (s *seconds) String() string { return strconv.FormatFloat(float64(*s), 'g', -1, 64) }

func (s *seconds) Set(text string) error {
	f, ok := parseNumber(text)
	if d, err := time.ParseDuration(text); err == nil {
		f, ok = d.Seconds(), true
	}
	if !ok || f <= 0 || f > (365*24*time.Hour).Seconds() {
		return fmt.Errorf("takes a time above 0, such as 2.5 or 10m, not %q", text)
	}
	*s = seconds(f)
	return nil
}

func (s *seconds) duration() time.Duration { return time.Duration(float64(*s) * float64(time.Second)) }
