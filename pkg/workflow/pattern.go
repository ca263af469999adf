package workflow

import (
	"regexp"
	"slices"
	"time"

	"github.com/dlclark/regexp2/v2"

	"braidrun/pkg/workflow/diag"
)

// matchLimit ends a backtracking match that would otherwise run for years.
const matchLimit = 5 * time.Second

// Pattern is a regular expression. It runs in linear time unless it needs lookaround or backreferences.
type Pattern struct {
	Name
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

// Set implements Scalar.
func (p *Pattern) Set(text string, pos diag.Pos, r diag.Reporter) {
	p.Name = Name{text, pos}
	text, err := fromJava(text)
	if err != nil {
		r.Errorf(pos, diag.BadValue, "bad pattern: %v", err)
		return
	}
	p.linear, err = regexp.Compile(text)
	if err == nil {
		return
	}
	// RE2 mode keeps \w and \d to ASCII, and named groups count in their places, as in the other engine.
	if p.backtracking, err = regexp2.Compile(text, regexp2.RE2, regexp2.OptionMaintainCaptureOrder()); err != nil {
		r.Errorf(pos, diag.BadValue, "bad pattern: %v", err)
		return
	}
	p.backtracking.MatchTimeout = matchLimit
}

// Find returns, of the first match, the first group that took part in it, or all of the match if the
// pattern has no group.
func (p *Pattern) Find(text string) (value string, found bool, err error) {
	if p.linear != nil {
		spans := p.linear.FindStringSubmatchIndex(text)
		for span := range slices.Chunk(valueGroups(spans, 2), 2) {
			if span[0] >= 0 {
				return text[span[0]:span[1]], true, nil
			}
		}
		return "", false, nil
	}
	match, err := p.backtracking.FindStringMatch(text)
	if match == nil || err != nil {
		return "", false, err
	}
	for _, group := range valueGroups(match.Groups(), 1) {
		if len(group.Captures) > 0 {
			return group.String(), true, nil
		}
	}
	return "", false, nil
}

// valueGroups drops the whole match, the first size entries, if groups follow it.
func valueGroups[T any](all []T, size int) []T {
	if len(all) > size {
		return all[size:]
	}
	return all
}
