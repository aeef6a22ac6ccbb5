package maestro

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/automation/maestro/fake"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
	"github.com/superfarm/superfarm/lab"
)

// documented returns every command, with the keys that it asks for.
func documented() map[string][]string {
	all := map[string][]string{}
	for name, s := range syntaxes {
		p := &parser{loader: newLoader(folder("")), file: &file{}}
		o := p.options(&yamldoc.Node{Kind: yamldoc.Map}, name)
		if s.read != nil {
			s.read(o)
		}
		all[name] = o.known
	}
	return all
}

func TestTheManualHasEveryCommand(t *testing.T) {
	data, err := os.ReadFile("../../../docs/maestro.md")
	lab.Check(t, err)
	page := string(data)
	section := func(title string) string {
		_, text, _ := strings.Cut(page, "\n## "+title+"\n")
		text, _, _ = strings.Cut(text, "\n## ")
		return text
	}
	rows := map[string][]string{}
	for line := range strings.Lines(section("Commands")) {
		if cells := strings.Split(line, "|"); len(cells) == 5 && strings.HasPrefix(line, "| `") {
			for name := range strings.SplitSeq(cells[1], ",") {
				rows[strings.Trim(name, " `")] = cells
			}
		}
	}
	commands := documented()
	for name, keys := range commands {
		row := rows[name]
		if delete(rows, name); row == nil {
			t.Errorf("the table lacks %s", name)
			continue
		}
		if refused := strings.HasPrefix(row[3], " **Refused"); refused != (syntaxes[name].refusal != "") {
			t.Errorf("%s: the table says%s", name, row[3])
		}
		listed := row[2]
		if slices.Equal(keys, commands["tapOn"]) {
			listed = section("Selectors")
		}
		for _, key := range keys {
			if !strings.Contains(listed, "`"+key+"`") {
				t.Errorf("the table lacks %s of %s", key, name)
			}
		}
	}
	for name := range rows {
		t.Errorf("there is no command %s", name)
	}
	for _, kind := range fake.Kinds() {
		provider, method, _ := strings.Cut(kind, ".")
		_, row, _ := strings.Cut(page, "| `"+provider+"()` |")
		if row, _, _ = strings.Cut(row, "\n"); !strings.Contains(row, "`"+method+"`") {
			t.Errorf("the table lacks faker's %s", kind)
		}
	}
}
