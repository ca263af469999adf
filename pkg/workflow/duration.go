package workflow

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/workflow/diag"
)

// Duration is a time limit. The zero value is no limit.
type Duration time.Duration

// DurationHint says how to write a duration.
const DurationHint = "write seconds (90), units (500ms, 1h30m, 2d) or ISO-8601 (PT90S)"

// Set implements Scalar.
func (d *Duration) Set(text string, pos diag.Pos, r diag.Reporter) {
	if blank(text) || strings.EqualFold(strings.TrimSpace(text), "infinity") {
		*d = 0
		return
	}
	parsed, err := ParseDuration(text)
	if err != nil {
		r.Errorf(pos, diag.BadValue, "%v", err).Fix(DurationHint)
	} else if parsed <= 0 {
		r.Errorf(pos, diag.BadValue, "a time limit of %s is over before it starts", text).Fix("give at least 1ms, or leave the key out for no limit")
	}
	*d = Duration(parsed)
}

func (d Duration) String() string { return time.Duration(d).String() }

// Each form's groups are days, hours, minutes, seconds and on down.
var durationForms = sync.OnceValue(func() []*regexp.Regexp {
	const n = `(\d+(?:\.\d+)?)`
	return []*regexp.Regexp{
		regexp.MustCompile(`^()()()(\d+)$`),
		regexp.MustCompile(`^(?:` + n + `d *)?(?:` + n + `h *)?(?:` + n + `m *)?(?:` + n + `s *)?(?:` + n + `ms *)?(?:` + n + `us *)?(?:` + n + `ns)?$`),
		regexp.MustCompile(`^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:` + n + `S)?)?$`),
	}
})

// ParseDuration parses whole seconds, descending units or ISO-8601, and cuts the result to milliseconds.
func ParseDuration(text string) (time.Duration, error) {
	units := [...]time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond, 1}
	body, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	if !negative {
		body = strings.TrimPrefix(body, "+")
	}
	for _, form := range durationForms() {
		total, parts, fractionAt := 0.0, 0, 0
		for i, group := range form.FindStringSubmatch(body) {
			if i == 0 || group == "" {
				continue
			}
			amount, _ := strconv.ParseFloat(group, 64) // the form matched a number
			total += amount * float64(units[i-1])
			parts++
			if fractionAt == 0 && strings.Contains(group, ".") {
				fractionAt = parts
			}
		}
		if parts > 0 && (fractionAt == 0 || fractionAt == parts) && !strings.HasSuffix(body, "T") {
			d := time.Duration(math.Round(min(total, math.MaxInt64/2))).Truncate(time.Millisecond)
			if negative {
				d = -d
			}
			return d, nil
		}
	}
	return 0, fmt.Errorf("%q is not a duration", text)
}
