package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

// A comparison is a job, and the commands that can do it. The first is ours.
type comparison struct {
	title      string
	shell      *shell
	contenders []contender
	// check looks at a command's output and effect, off the clock.
	check func(output string) error
	// The target is to be speedup times as fast as each other command, or else
	// to be done within a time.
	speedup float64
	within  time.Duration
}

type contender struct {
	name, line string
	times      []time.Duration
}

// time returns how long a command took to do the job.
func (c *comparison) time(line string) (time.Duration, error) {
	began := time.Now()
	output, err := c.shell.run(line)
	took := time.Since(began)
	if err == nil {
		err = c.check(output)
	}
	return took, err
}

// round runs each command once. They take turns to go first.
func (c *comparison) round(t testing.TB, number int) {
	for i := range c.contenders {
		next := &c.contenders[(number+i)%len(c.contenders)]
		took, err := c.time(next.line)
		if err != nil {
			t.Fatalf("%s: %v", next.name, err)
		}
		next.times = append(next.times, took)
	}
}

// measure plays a round to warm up and then one for each turn of b.Loop, and
// adds the result to the table.
func measure(b *testing.B, c *comparison) {
	c.round(b, 0)
	for i := range c.contenders {
		c.contenders[i].times = nil
	}
	for number := 0; b.Loop(); number++ {
		c.round(b, number)
	}
	b.ReportMetric(float64(median(c.contenders[0].times)), "ns/op") // of our command alone
	table = append(table, c.rows()...)
}

func (c *comparison) rows() (rows []string) {
	verdict := map[bool]string{true: "met", false: "MISSED"}
	ours := median(c.contenders[0].times)
	for i, one := range c.contenders {
		title, target := c.title, ""
		if i > 0 {
			ratio := float64(median(one.times)) / float64(ours)
			title, target = "", fmt.Sprintf("sf is %.2f× as fast; %g× %s", ratio, c.speedup, verdict[ratio >= c.speedup])
		} else if c.within > 0 {
			target = fmt.Sprintf("under %s ms %s", ms(c.within), verdict[ours < c.within])
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s to %s\t%d\t%s",
			title, one.name, ms(median(one.times)), ms(slices.Min(one.times)), ms(slices.Max(one.times)), len(one.times), target))
	}
	return rows
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func ms(d time.Duration) string {
	if d < 20*time.Millisecond {
		return fmt.Sprintf("%.1f", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.0f", d.Seconds()*1000)
}

// table holds the rows of all the benchmarks that have run.
var table []string

func TestMain(m *testing.M) {
	m.Run()
	if len(table) == 0 {
		return
	}
	where := "natively"
	if guest := os.Getenv("SF_GUEST"); guest != "" {
		where = "in an " + guest + " guest: the times are not those of any real machine"
	}
	fmt.Printf("\nMeasured %s.\n", where)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "JOB\tCOMMAND\tMEDIAN MS\tRANGE\tROUNDS\tTARGET\n%s\n\n", strings.Join(table, "\n"))
	w.Flush()
}
