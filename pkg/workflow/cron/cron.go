// Package cron turns a cron expression and a time zone into instants.
//
// The instants depend on nothing else, so every process that reads one expression agrees on them.
package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small container images have no zone files

	gocron "github.com/netresearch/go-cron"
)

// Schedule is a series of instants.
type Schedule struct {
	every time.Duration
	spec  *gocron.SpecSchedule
	zone  *time.Location
	// fixed says that the expression names times of day, which are due once each however the clock
	// changes. Any other expression is a pace, and follows real time.
	fixed bool
}

// Zone returns the IANA zone of that name, or UTC for "".
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" { // two servers could disagree on what Local is
		return nil, fmt.Errorf("unknown time zone %q", name)
	}
	return zone, nil
}

// Parse reads five fields, a descriptor such as @daily, or @every and a duration.
func Parse(expression string, zone *time.Location) (*Schedule, error) {
	expression = strings.TrimSpace(expression)
	fields := strings.Fields(expression)
	switch {
	case strings.HasPrefix(expression, "TZ=") || strings.HasPrefix(expression, "CRON_TZ="):
		return nil, errors.New(`the zone goes under "timezone"`)
	case len(fields) > 0 && fields[0] == "@every":
		every, err := time.ParseDuration(strings.Join(fields[1:], ""))
		if err != nil || every < time.Second || every%time.Second != 0 {
			return nil, errors.New("@every takes whole seconds, minutes or hours, such as 90s, 5m or 1h30m")
		}
		return &Schedule{every: every}, nil
	case !strings.HasPrefix(expression, "@") && len(fields) != 5:
		return nil, fmt.Errorf("it needs 5 fields, and has %d", len(fields))
	}
	parsed, err := gocron.MustNewParser(gocron.Minute | gocron.Hour | gocron.Dom | gocron.Month | gocron.Dow | gocron.Descriptor | gocron.Extended |
		gocron.DowOrDom | gocron.StepWildcard | gocron.StrictDays | gocron.DSTSkip).WithMaxSearchYears(searchYears).Parse(expression)
	if err != nil {
		return nil, err
	}
	spec, ok := parsed.(*gocron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("unrecognized descriptor: %q", expression)
	}
	const everyHour = 1<<24 - 1
	stepped := len(fields) == 5 && (fields[0][0] == '*' || fields[1][0] == '*')
	s := &Schedule{spec: spec, zone: zone, fixed: !stepped && spec.Hour&everyHour != everyHour}
	spec.Location = zone
	if s.fixed {
		spec.Location = time.UTC
	}
	if s.Next(time.Now()).IsZero() {
		return nil, errors.New("no date fits it")
	}
	return s, nil
}

// searchYears reaches the next 29 February that falls on a given weekday.
const searchYears = 41

// Paced reports whether the schedule is an @every, which no time zone affects.
func (s *Schedule) Paced() bool { return s.every > 0 }

// Next returns the first instant after t, or the zero time if there is none.
func (s *Schedule) Next(t time.Time) time.Time {
	if seconds := int64(s.every / time.Second); seconds > 0 {
		return time.Unix((t.Unix()/seconds+1)*seconds, 0)
	}
	if !s.fixed {
		return s.spec.Next(t.In(s.zone))
	}
	for face := clockFace(t.In(s.zone)); ; {
		face = s.spec.Next(face)
		if face.IsZero() {
			return face
		}
		if at := s.reached(face); at.After(t) {
			return at
		}
	}
}

// clockFace returns what a clock in t's zone shows, as a time in UTC.
func clockFace(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// reached returns the first instant at which the zone's clock shows face, or jumps past it.
func (s *Schedule) reached(face time.Time) time.Time {
	// No zone is a day away from UTC, so the clock is still behind here.
	t := face.Add(-24 * time.Hour).In(s.zone)
	for {
		behind := face.Sub(clockFace(t))
		if behind <= 0 {
			return t
		}
		_, change := t.ZoneBounds()
		if at := t.Add(behind); !change.After(t) || at.Before(change) {
			return at
		}
		t = change
	}
}
