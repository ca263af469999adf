package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

func milliseconds(ms int64) string { return wording.Duration(time.Duration(ms) * time.Millisecond) }

// roughly is Duration for an estimate or a countdown, in whole seconds.
func roughly(d time.Duration) string {
	return strings.Replace(wording.Duration(max(d, time.Second).Round(time.Second)), ".0s", "s", 1)
}

// some writes a count and what it counts, or nothing for none.
func some(n int, what string) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n) + " " + what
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
	return wording.Join(", ", text+" done", some(m.Failed, "failed"))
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
