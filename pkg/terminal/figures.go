package terminal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/event"
)

// Duration writes a time span with as much precision as a reader wants: 12ms, 3.4s, 2m05s, 1h02m.
func Duration(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

func milliseconds(ms int64) string { return Duration(time.Duration(ms) * time.Millisecond) }

// roughly is Duration for an estimate or a countdown, in whole seconds.
func roughly(d time.Duration) string {
	return strings.Replace(Duration(max(d, time.Second).Round(time.Second)), ".0s", "s", 1)
}

// Cost writes what model calls cost. A price that is not known never reads as zero.
func Cost(u event.Usage) string {
	switch {
	case u.Unpriced:
		return "cost unknown"
	case u.CostUSD == 0 || u.CostUSD >= 1:
		return fmt.Sprintf("$%.2f", u.CostUSD)
	case u.CostUSD < 0.0001:
		return "<$0.0001"
	}
	return fmt.Sprintf("$%.4f", u.CostUSD)
}

// Spend writes tokens and cost, or nothing if no model was called.
func Spend(u event.Usage) string {
	if u == (event.Usage{}) {
		return ""
	}
	tokens := Plural(int(u.Input+u.Output), "token")
	if n := float64(u.Input + u.Output); n >= 1e6 {
		tokens = fmt.Sprintf("%.1fM tokens", n/1e6)
	} else if n >= 1e4 {
		tokens = fmt.Sprintf("%.1fk tokens", n/1e3)
	}
	return tokens + ", " + Cost(u)
}

// Plural counts a noun: "1 run", "2 runs".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// some writes a count and what it counts, or nothing for none.
func some(n int, what string) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n) + " " + what
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// meter follows a loop or a batch. Done includes the items that failed.
type meter struct {
	event.Count
	since   time.Time
	reused  int       // items taken from the record, which say nothing about the pace
	printed time.Time // when a plain line last gave the count
}

func (m *meter) count() string {
	if m.Count == (event.Count{}) {
		return ""
	}
	text := strconv.Itoa(m.Done)
	if m.Total > 0 {
		text += "/" + strconv.Itoa(m.Total)
	}
	return Join(", ", text+" done", some(m.Failed, "failed"))
}

// pace returns items a second.
func (m *meter) pace(now time.Time) float64 {
	return float64(max(m.Done-m.reused, 0)) / max(now.Sub(m.since), time.Millisecond).Seconds()
}

func (m *meter) rate(now time.Time) string {
	switch pace := m.pace(now); {
	case pace == 0:
		return ""
	case pace < 1:
		return fmt.Sprintf("%.1f/min", pace*60)
	case pace < 10:
		return fmt.Sprintf("%.1f/s", pace)
	default:
		return fmt.Sprintf("%.0f/s", pace)
	}
}

func (m *meter) left(now time.Time) string {
	pace := m.pace(now)
	if pace == 0 || m.Total <= m.Done {
		return ""
	}
	return roughly(time.Duration(float64(m.Total-m.Done)/pace*float64(time.Second))) + " left"
}
