package cron

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

func parse(t *testing.T, expression, zoneName string) (*Schedule, *time.Location) {
	t.Helper()
	zone, err := Zone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse(expression, zone)
	if err != nil {
		t.Fatal(err)
	}
	return s, zone
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ name, cron, zone, from, want string }{
		{"skipped hour", "30 2 * * *", "Europe/Madrid", "2026-03-28T12:00:00Z", "03-29 03:00+02, 03-30 02:30+02"},
		{"repeated hour", "30 2 * * *", "Europe/Madrid", "2026-10-24T12:00:00Z", "10-25 02:30+02, 10-26 02:30+01"},
		{"from within the repeat", "30 2 * * *", "Europe/Madrid", "2026-10-25T01:10:00Z", "10-26 02:30+01"},
		{"skipped midnight", "@daily", "America/Santiago", "2026-09-05T12:00:00Z", "09-06 01:00-03, 09-07 00:00-03"},
		{"pace in autumn", "*/30 * * * *", "Europe/Madrid", "2026-10-25T00:10:00Z", "10-25 02:30+02, 10-25 02:00+01, 10-25 02:30+01, 10-25 03:00+01"},
		{"pace in spring", "*/30 * * * *", "Europe/Madrid", "2026-03-29T00:10:00Z", "03-29 01:30+01, 03-29 03:00+02, 03-29 03:30+02"},
		{"hourly in autumn", "@hourly", "America/New_York", "2026-11-01T04:30:00Z", "11-01 01:00-04, 11-01 01:00-05, 11-01 02:00-05"},
		{"every", "@every 90m", "", "2026-01-01T00:10:00Z", "01-01 01:30+00, 01-01 03:00+00"},
		{"day or weekday", "0 9 13 * fri", "", "2026-01-08T00:00:00Z", "01-09 09:00+00, 01-13 09:00+00, 01-16 09:00+00"},
		{"last day", "0 0 L * *", "", "2026-02-01T00:00:00Z", "02-28 00:00+00, 03-31 00:00+00"},
		{"sunday as 7", "0 0 * * 7", "", "2026-01-01T00:00:00Z", "01-04 00:00+00"},
	} {
		s, zone := parse(t, c.cron, c.zone)
		at, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for range strings.Split(c.want, ",") {
			at = s.Next(at)
			got = append(got, at.In(zone).Format("01-02 15:04-07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

func TestADailyTimeIsDueOnceEveryDay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"Europe/Madrid", "America/New_York", "Australia/Lord_Howe", "America/Havana", "Africa/Casablanca", "Asia/Kolkata"} {
		for hour := range 4 {
			expression := strconv.Itoa(random.IntN(60)) + " " + strconv.Itoa(hour) + " * * *"
			s, zone := parse(t, expression, name)
			day := time.Date(2026, 1, 1, 12, 0, 0, 0, zone)
			for at := day; day.Year() < 2042; {
				at, day = s.Next(at), day.AddDate(0, 0, 1)
				if got, want := at.In(zone).Format(time.DateOnly), day.Format(time.DateOnly); got != want {
					t.Fatalf("%s in %s: due on %s, want %s", expression, name, got, want)
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, expression := range []string{"", "* * * *", "0 0 0 * * *", "61 * * * *", "0 0 30 2 *", "@often", "@reboot", "@triggered",
		"@every", "@every 10ms", "@every 1d", "TZ=UTC 0 0 * *", "H * * * *"} {
		if _, err := Parse(expression, time.UTC); err == nil {
			t.Errorf("%q is accepted", expression)
		}
	}
}
