//go:build linux

// Package limits_test holds docs/limits.md to what the built program does.
package limits_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// row is a line of the page's table.
type row struct {
	input   string
	limit   int
	setting string
}

// A trial gives the farm an input of a size, or of a count, and returns its refusal.
type trial struct {
	try func(f *farm, n int) error
	// works is a size that must be taken, if the limit itself costs too much or is
	// cut short by another. It is ten times the usual one or more.
	works int
	// after is what the farm says, next, of an input whose size it has accepted.
	after string
	// lower is what the row's setting becomes for the trial, once its default is checked.
	lower int
	// slack is by how much the limit may be passed, and says is a refusal that has no figure.
	slack int
	says  string
	// declared is "FILE NAME" of the limit's constant, for one that takes too long
	// to pass or needs more than a simulated Android. try then only has to work.
	declared string
}

var (
	figure = regexp.MustCompile(`^([\d,]+)(?: (\w+))?$`)
	shifts = map[string]int{"KiB": 10, "MiB": 20, "GiB": 30}
)

func readRows(page string) (rows []row, err error) {
	for line := range strings.Lines(page) {
		cells := strings.Split(line, "|")
		if len(cells) != 5 || strings.HasPrefix(cells[1], " **") || cells[1] == " Input " || cells[1] == "---" {
			continue
		}
		m := figure.FindStringSubmatch(strings.TrimSpace(cells[2]))
		if m == nil {
			return nil, fmt.Errorf("the limit of%sis not one figure", cells[1])
		}
		n, _ := strconv.Atoi(strings.ReplaceAll(m[1], ",", ""))
		rows = append(rows, row{strings.TrimSpace(cells[1]), n << shifts[m[2]], strings.Trim(cells[3], " `")})
	}
	return rows, nil
}

func TestLimits(t *testing.T) {
	page, err := os.ReadFile(lab.InModule(t, "docs/limits.md"))
	lab.Check(t, err)
	rows, err := readRows(string(page))
	lab.Check(t, err)
	f, left := startFarm(t), trials()
	for _, r := range rows {
		c, ok := left[r.input]
		if delete(left, r.input); !ok {
			t.Errorf("the row %q has no trial", r.input)
			continue
		}
		t.Run(r.input, func(t *testing.T) {
			f.begin(t)
			if err := c.run(f, r); err != nil {
				t.Errorf("%.600v", err)
			}
		})
	}
	for input := range left {
		t.Errorf("the trial %q has no row", input)
	}

	t.Run("a wrong figure fails", func(t *testing.T) {
		f.begin(t)
		for _, r := range rows {
			if r.input != "Steps of a flow" && r.input != "Lines of a pool" && r.input != "An upload" {
				continue
			}
			for _, off := range []int{-1, 1} {
				if trials()[r.input].run(f, row{r.input, r.limit + off, r.setting}) == nil {
					t.Errorf("%s: %d passes too", r.input, r.limit+off)
				}
			}
		}
	})
}

func (c trial) run(f *farm, r row) error {
	if r.setting != "" {
		unit := 1
		if strings.HasSuffix(r.setting, "_mb") {
			unit = 1 << 20
		}
		if got := f.setting(r.setting); got*unit != r.limit {
			return fmt.Errorf("the default of %s is %d", r.setting, got)
		}
		if c.lower > 0 {
			f.set(r.setting, c.lower)
			r.limit = c.lower * unit
		}
	}
	if c.declared != "" {
		if got := constant(f.t, c.declared); got != r.limit {
			return fmt.Errorf("%s is %d, and the page says %d", c.declared, got, r.limit)
		}
	}
	if c.try == nil {
		return nil
	}
	size := r.limit
	if c.works > 0 {
		size = c.works
	}
	switch err := c.try(f, size); {
	case err == nil && c.after != "":
		return fmt.Errorf("at %d it does not say %q", size, c.after)
	case err != nil && (c.after == "" || !strings.Contains(err.Error(), c.after) || names(err.Error(), r.limit)):
		return fmt.Errorf("at %d, which is within the limit: %w", size, err)
	}
	if c.declared != "" {
		return nil
	}
	return c.pass(f, r)
}

// pass goes just past the limit.
func (c trial) pass(f *farm, r row) error {
	before := f.holdings()
	err := c.try(f, r.limit+c.slack+1)
	switch said := fmt.Sprint(err); {
	case err == nil:
		return fmt.Errorf("%d is taken", r.limit+c.slack+1)
	case c.says != "" && !strings.Contains(said, c.says), c.says == "" && !names(said, r.limit), !strings.Contains(said, r.setting):
		return fmt.Errorf("the refusal does not name the limit of %d %s: %w", r.limit, r.setting, err)
	case len(said) > 4<<10:
		return fmt.Errorf("the refusal has %d bytes: %w", len(said), err)
	case f.holdings() != before:
		return fmt.Errorf("the farm has changed, though it said: %w", err)
	}
	return nil
}

// names reports whether a message has a number, plain or in a unit of bytes.
func names(message string, n int) bool {
	forms := []string{strconv.Itoa(n)}
	for unit, shift := range shifts {
		if n%(1<<shift) == 0 {
			forms = append(forms, fmt.Sprintf(`%d(\.0)? %s`, n>>shift, unit))
		}
	}
	// A colon beside it makes it a line or a column.
	return regexp.MustCompile(`(^|[ (=])(` + strings.Join(forms, "|") + `)($|[^\d:])`).MatchString(message)
}

// constant returns the value of "FILE NAME", which must be made of literals.
func constant(t *testing.T, place string) (value int) {
	t.Helper()
	path, name, _ := strings.Cut(place, " ")
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, lab.InModule(t, path), nil, parser.SkipObjectResolution)
	lab.Check(t, err)
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].Name == name {
			result, err := types.Eval(files, nil, token.NoPos, types.ExprString(spec.Values[0]))
			lab.Check(t, err)
			value, err = strconv.Atoi(result.Value.ExactString())
			lab.Check(t, err)
		}
	}
	return value
}
