package schedule

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/superfarm/superfarm/api"
)

const (
	minEvery = 30 * time.Second
	maxEvery = 366 * 24 * time.Hour
	// punctual is how late a run may be and still keep its interval's beat.
	punctual = 5 * time.Second
	// maxSetBack is how far the clock can go back without a cron line's times
	// coming again. A longer step is taken for a correction, as cron takes it.
	maxSetBack = 3 * time.Hour
)

// timing says when a schedule is due.
type timing interface {
	// next returns the due time after one that is being served at now.
	next(due, now time.Time) time.Time
	// stale reports whether a due time that lies ahead was worked out by a clock,
	// or in a time zone, that has been changed since.
	stale(due, now time.Time) bool
}

func parseTiming(terms api.ScheduleTerms, zone *time.Location) (timing, error) {
	switch {
	case terms.Every != 0 && terms.Cron != "":
		return nil, api.Errorf(api.CodeValidation, "give every or cron, not both")
	case terms.Cron != "":
		return parseCron(terms.Cron, zone)
	case terms.Every == 0:
		return nil, api.Errorf(api.CodeValidation, "say when it runs: every so many seconds, or by a cron line")
	case terms.Every >= minEvery.Seconds() && terms.Every <= maxEvery.Seconds():
		return interval(time.Duration(terms.Every * float64(time.Second)).Round(time.Millisecond)), nil
	}
	return nil, api.Errorf(api.CodeValidation, "every is from %g seconds to 366 days, not %g seconds", minEvery.Seconds(), terms.Every)
}

type interval time.Duration

func (i interval) next(due, now time.Time) time.Time {
	if now.Sub(due) > punctual {
		due = now // or a catch-up run could be followed at once by the next
	}
	return due.Add(time.Duration(i))
}

func (i interval) stale(due, now time.Time) bool { return due.Sub(now) > time.Duration(i) }

// calendar is a cron line in a time zone.
type calendar struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

func parseCron(line string, zone *time.Location) (timing, error) {
	const fix = `give minute, hour, day, month and weekday, as in "30 3 * * *"`
	fields := strings.Fields(line)
	if len(fields) != 5 || strings.ContainsAny(line, "=@") {
		return nil, api.Errorf(api.CodeValidation, "%.60q is not a cron line of five fields; %s", line, fix)
	}
	fields[4] = sundayAsZero(fields[4])
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, api.Errorf(api.CodeValidation, "%.60q is not a cron line (%.100s); %s", line, err.Error(), fix)
	}
	spec := parsed.(*cron.SpecSchedule) // it works in the zone of the time that it is given
	// The parser lets an empty list through, and Next would search for a minute in vain.
	if spec.Minute == 0 || spec.Hour == 0 || spec.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, api.Errorf(api.CodeValidation, "the cron line %.60q names no time that exists; %s", line, fix)
	}
	return calendar{spec, zone}, nil
}

var toSeven = regexp.MustCompile(`^([0-6])-7(?:/([1-9]))?$`)

// sundayAsZero rewrites a list of weekdays for the parser, which unlike cron
// does not take 7 for Sunday.
func sundayAsZero(weekdays string) string {
	var parts []string
	for part := range strings.SplitSeq(weekdays, ",") {
		if m := toSeven.FindStringSubmatch(part); m != nil {
			step, _ := strconv.Atoi(m[2])
			for day := int(m[1][0] - '0'); day <= 7; day += max(step, 1) {
				parts = append(parts, strconv.Itoa(day%7))
			}
		} else if part == "7" {
			parts = append(parts, "0")
		} else {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ",")
}

// next treats daylight saving as cron does. A line for every hour follows the
// time that passes. Any other is due once for each reading of the clock: at the
// change if the clock skips that reading, and not again if it repeats it.
func (c calendar) next(_, now time.Time) time.Time {
	const allHours = 1<<24 - 1
	if c.spec.Hour&allHours == allHours {
		return c.spec.Next(now.In(c.zone)).UTC()
	}
	for reading := c.spec.Next(c.reading(now)); !reading.IsZero(); reading = c.spec.Next(reading) {
		if due := c.reaches(reading); due.After(now) {
			return due
		}
	}
	return time.Time{}
}

// reading returns what the zone's clock shows at t, as if that were UTC.
func (c calendar) reading(t time.Time) time.Time { return t.UTC().Add(c.offset(t)) }

// reaches returns when the zone's clock first shows a reading, or a later one.
func (c calendar) reaches(reading time.Time) time.Time {
	const day = 24 * time.Hour
	t := reading.Add(-max(c.offset(reading.Add(-day)), c.offset(reading.Add(day))))
	for c.reading(t).Before(reading) {
		t = t.Add(time.Minute)
	}
	return t
}

func (c calendar) offset(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (c calendar) stale(due, now time.Time) bool {
	return c.next(due, now.Add(maxSetBack)).Before(due) || !c.next(due, due.Add(-time.Second)).Equal(due)
}

// Cron is a cron line in local time, for what else the farm does by the clock.
type Cron struct{ timing timing }

// ParseCron reads a line of five fields.
func ParseCron(line string) (Cron, error) {
	t, err := parseCron(line, time.Local)
	return Cron{t}, err
}

// Next returns the first due time after now.
func (c Cron) Next(now time.Time) time.Time { return c.timing.next(now, now) }

// Stale reports whether the clock or the zone has changed since a due time was worked out.
func (c Cron) Stale(due, now time.Time) bool { return due.After(now) && c.timing.stale(due, now) }
