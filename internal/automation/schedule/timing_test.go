package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

func TestCronLines(t *testing.T) {
	const layout = "Mon 2006-01-02 15:04 -07"
	for _, c := range []struct{ about, zone, line, from, want string }{
		{"an hour that is skipped", "Europe/Berlin", "30 2 * * *", "2027-03-27T12:00:00Z", "Sun 2027-03-28 03:00 +02, Mon 2027-03-29 02:30 +02"},
		{"several times in it", "Europe/Berlin", "*/20 2 * * *", "2027-03-27T12:00:00Z", "Sun 2027-03-28 03:00 +02, Mon 2027-03-29 02:00 +02"},
		{"an hour that comes twice", "Europe/Berlin", "30 2 * * *", "2027-10-30T12:00:00Z", "Sun 2027-10-31 02:30 +02, Mon 2027-11-01 02:30 +01"},
		{"from its second coming", "Europe/Berlin", "30 2 * * *", "2027-10-31T01:10:00Z", "Mon 2027-11-01 02:30 +01"},
		{"west of Greenwich", "America/New_York", "30 1 * * *", "2027-11-06T12:00:00Z", "Sun 2027-11-07 01:30 -04, Mon 2027-11-08 01:30 -05"},
		{"a midnight that is skipped", "America/Santiago", "0 0 * * *", "2027-09-04T12:00:00Z", "Sun 2027-09-05 01:00 -03, Mon 2027-09-06 00:00 -03"},
		{"hourly, in autumn", "Europe/Berlin", "15 * * * *", "2027-10-31T00:00:00Z", "Sun 2027-10-31 02:15 +02, Sun 2027-10-31 02:15 +01, Sun 2027-10-31 03:15 +01"},
		{"hourly, in spring", "Europe/Berlin", "15 * * * *", "2027-03-28T00:00:00Z", "Sun 2027-03-28 01:15 +01, Sun 2027-03-28 03:15 +02"},
		{"7 is Sunday", "UTC", "0 9 * * 7", "2027-01-01T00:00:00Z", "Sun 2027-01-03 09:00 +00, Sun 2027-01-10 09:00 +00"},
		{"up to 7", "UTC", "0 9 * * 6-7", "2027-01-01T00:00:00Z", "Sat 2027-01-02 09:00 +00, Sun 2027-01-03 09:00 +00, Sat 2027-01-09 09:00 +00"},
		{"in steps up to 7", "UTC", "0 9 * * 1-7/3", "2027-01-01T00:00:00Z", "Sun 2027-01-03 09:00 +00, Mon 2027-01-04 09:00 +00, Thu 2027-01-07 09:00 +00"},
		{"names, and any space", "UTC", " 0\t9  * FEB mon-Tue ", "2027-01-01T00:00:00Z", "Mon 2027-02-01 09:00 +00, Tue 2027-02-02 09:00 +00"},
		{"a leap day", "UTC", "0 0 29 2 *", "2027-01-01T00:00:00Z", "Tue 2028-02-29 00:00 +00, Sun 2032-02-29 00:00 +00"},
	} {
		loc := zone(t, c.zone)
		when, err := parseCron(c.line, loc)
		if err != nil {
			t.Fatal(err)
		}
		due, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for range strings.SplitSeq(c.want, ", ") {
			due = when.next(due, due)
			got = append(got, due.In(loc).Format(layout))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s: got %s\nwant %s", c.about, got, c.want)
		}
	}
}

func TestBadTimings(t *testing.T) {
	for want, list := range map[string][]api.ScheduleTerms{
		"say when":        {{}},
		"not both":        {{Every: 60, Cron: "* * * * *"}},
		"from 30 seconds": {{Every: 29.9}, {Every: -60}, {Every: 1e300}},
		"five fields":     {{Cron: "* * * *"}, {Cron: "0 * * * * *"}, {Cron: "@daily"}, {Cron: "TZ=UTC * * * *"}, {Cron: " "}},
		"not a cron line": {{Cron: "60 * * * *"}, {Cron: "* * * * 8"}, {Cron: "*/0 * * * *"}, {Cron: "a * * * *"}},
		"no time":         {{Cron: "0 0 30 2 *"}, {Cron: ", * * * *"}, {Cron: "* * * , *"}},
	} {
		for _, terms := range list {
			if _, err := parseTiming(terms, time.UTC); api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v, want %q", terms, err, want)
			}
		}
	}
}

func TestADailyLineIsDueOnceOnEachDayInAnyZone(t *testing.T) {
	var zones []*time.Location
	for _, name := range []string{"Europe/Berlin", "America/New_York", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "Africa/Casablanca"} {
		zones = append(zones, zone(t, name))
	}
	rapid.Check(t, func(t *rapid.T) {
		loc := rapid.SampledFrom(zones).Draw(t, "zone")
		at := time.Date(0, 1, 1, rapid.IntRange(0, 4).Draw(t, "hour"), rapid.IntRange(0, 59).Draw(t, "minute"), 0, 0, time.UTC)
		when, _ := parseCron(at.Format("4 15 * * *"), loc)
		day := time.Date(rapid.IntRange(2026, 2044).Draw(t, "year"), 1, 1, 12, 0, 0, 0, loc)
		for due, n := day, 0; n < 370; n++ {
			next := when.next(due, due)
			if day = day.AddDate(0, 0, 1); next.In(loc).YearDay() != day.YearDay() || when.stale(next, due) {
				t.Fatalf("after %s comes %s", due.In(loc), next.In(loc))
			}
			due = next
		}
	})
}

func FuzzCron(f *testing.F) {
	for _, line := range []string{"30 3 * * *", "*/5 1-4,7 ? jan 0-7/2", "0 0 29 2 *", "TZ=", ", , , , ,"} {
		f.Add(line)
	}
	loc, now := zone(f, "America/Santiago"), time.Date(2027, 9, 4, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, line string) {
		when, err := parseCron(line, loc)
		if err != nil {
			return
		}
		first := when.next(now, now)
		if times := []time.Time{now, first, when.next(first, first)}; first.Equal(now) || !slices.IsSortedFunc(times, time.Time.Compare) {
			t.Errorf("%q is due at %v", line, times[1:])
		}
	})
}
