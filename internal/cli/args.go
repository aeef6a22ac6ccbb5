package cli

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/selector"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// param is an argument in a usage line: NAME, [NAME], NAME... or one|other.
type param struct {
	name           string
	optional, many bool
}

func params(cmd *cobra.Command) []param {
	var list []param
	for _, word := range strings.Fields(cmd.Use)[1:] {
		if word != "--" {
			list = append(list, param{
				name:     strings.Trim(word, "[]."),
				optional: strings.HasPrefix(word, "["),
				many:     strings.Contains(word, "..."),
			})
		}
	}
	return list
}

// onlyGroups reports whether any word after cmd must be one of its commands.
func onlyGroups(cmd *cobra.Command) bool { return cmd.HasSubCommands() && len(params(cmd)) == 0 }

// paramAt returns the parameter that takes the argument at index i.
func paramAt(list []param, i int) (param, bool) {
	switch {
	case i < len(list):
		return list[i], true
	case len(list) > 0 && list[len(list)-1].many:
		return list[len(list)-1], true
	}
	return param{}, false
}

// checkArgs holds args to cmd's usage line. Afterwards atoi and atof cannot fail
// on an argument whose name says that it is a number.
func checkArgs(cmd *cobra.Command, args []string) error {
	if onlyGroups(cmd) && len(args) > 0 {
		return unknownCommand(cmd, args[0])
	}
	list := params(cmd)
	if len(args) < len(list) && !list[len(args)].optional {
		return usagef("%s is missing", list[len(args)].name)
	}
	if _, takesMore := paramAt(list, len(list)); len(args) > len(list) && !takesMore {
		hint := ""
		if len(list) > 0 && list[0].name == "SELECTOR" {
			hint = "; a selector joins its parts with commas, and an argument with spaces needs quotes"
		}
		return usagef("unexpected argument %q%s", args[len(list)], hint)
	}
	for i, arg := range args {
		p, _ := paramAt(list, i)
		if err := p.check(arg); err != nil {
			return err
		}
	}
	return nil
}

func (p param) check(arg string) error {
	switch p.name {
	case "SELECTOR":
		// Here and not only in the daemon, to which an empty one may mean "all".
		_, err := selector.Parse(arg)
		return err
	case "ID":
		if !isID(arg) {
			return usagef("ID is the number of one Android, as `sf ls` shows it, not %q", arg)
		}
	case "ID|off":
		if arg != "off" && !isID(arg) {
			return usagef("give the number of one Android, as `sf ls` shows it, or off, not %q", arg)
		}
	case "PORT":
		if n, err := strconv.Atoi(arg); err != nil || n < 1 || n > math.MaxUint16 {
			return usagef("PORT is a number from 1 to 65535, not %q", arg)
		}
	case "X", "Y", "X1", "Y1", "X2", "Y2", "LAT", "LON", "SCALE":
		if _, ok := parseNumber(arg); !ok {
			return usagef("%s is a number such as 0.5, not %q", p.name, arg)
		}
	case "TEXT", "GOAL", "ARGV", "VALUE", "FIELD=VALUE":
		if !utf8.ValidString(arg) { // JSON would change it without a word
			return usagef("%s must be UTF-8, and %.80q is not", p.name, arg)
		}
	default:
		if choices := p.choices(); choices != nil {
			return oneOf("the argument", &arg, choices...)
		}
		if arg == "" {
			return usagef("%s is empty", p.name)
		}
	}
	return nil
}

func isID(arg string) bool {
	n, err := strconv.Atoi(arg)
	return err == nil && n >= 0 && n <= api.MaxID
}

// choices returns the words of a parameter such as on|off.
func (p param) choices() []string {
	if p.name != strings.ToLower(p.name) {
		return nil
	}
	return strings.Split(p.name, "|")
}

// oneOf checks that *word is a choice in any letter case, and gives it the choice's.
func oneOf(what string, word *string, choices ...string) error {
	if lower := strings.ToLower(*word); slices.Contains(choices, lower) {
		*word = lower
		return nil
	}
	return usagef("%s is one of %s, not %q%s", what, strings.Join(choices, ", "), *word, suggest.Hint(*word, choices))
}

func parseNumber(s string) (float64, bool) {
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

func atoi(checked string) int {
	n, _ := strconv.Atoi(checked)
	return n
}

func atof(checked string) float64 {
	f, _ := parseNumber(checked)
	return f
}

// optionalArg returns args[i], or fallback if there is none.
func optionalArg(args []string, i int, fallback string) string {
	if i < len(args) {
		return args[i]
	}
	return fallback
}

// shield marks an argument as not a flag. No real argument holds this byte.
const shield = "\x00"

// shieldNegatives keeps the parser from taking -33.9 for a run of short flags.
func shieldNegatives(root *cobra.Command, args []string) []string {
	args = append([]string{}, args...) // not nil, which cobra takes for os.Args
	cmd, _, err := root.Find(args)
	if err != nil {
		return args
	}
	cmd = shieldGoal(cmd, args)
	for i := 1; i < len(args) && args[i-1] != "--"; i++ {
		digits := strings.TrimPrefix(strings.TrimPrefix(args[i], "-"), ".")
		negative := strings.HasPrefix(args[i], "-") && digits != "" && '0' <= digits[0] && digits[0] <= '9'
		if negative && !takesValue(cmd, args[i-1]) {
			args[i] = shield + args[i]
		}
	}
	return args
}

func takesValue(cmd *cobra.Command, arg string) bool {
	flag := cmd.Flag(strings.TrimPrefix(arg, "--"))
	if len(arg) == 2 && arg[0] == '-' {
		flag = cmd.Flags().ShorthandLookup(arg[1:])
	}
	return strings.HasPrefix(arg, "-") && flag != nil && flag.NoOptDefVal == ""
}

func unshield(args []string) {
	for i, arg := range args {
		args[i] = strings.TrimPrefix(arg, shield)
	}
}
