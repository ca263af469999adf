package format_test

import (
	"regexp"
	"testing"

	"braidrun/pkg/format"
	"braidrun/pkg/parser"
)

// FuzzFormat checks that whatever parses can be formatted, once and for all, and exported.
func FuzzFormat(f *testing.F) {
	for seed := range uint64(3) {
		text, _ := randomWorkflow(seed)
		f.Add(text)
	}
	for _, c := range formatCases {
		f.Add(c.text + oneStep)
	}
	// The forms that fmt may refuse: line separators, a stray byte order mark, and unusual tags.
	exotic := regexp.MustCompile(`[\x{2028}\x{2029}\x{feff}!]`)
	f.Fuzz(func(t *testing.T, text string) {
		format.Fix(asYAML(text))
		formatted, faults := format.Format(asYAML(text))
		if len(faults) > 0 {
			if _, known := parser.Parse(asYAML(text)); len(known) == 0 && len(faults) == 1 && faults[0].Code == "syntax" && !exotic.MatchString(text) {
				t.Fatalf("%v in %q", faults, text)
			}
			return
		}
		expect(t, "a second pass", formatted, must(t, formatted)(format.Format(asYAML(formatted))))
		if _, faults := format.ToJSON(asYAML(text), true); len(faults) == 0 && formatted[0] != '{' && !exotic.MatchString(text) {
			checkRoundTrips(t, text, formatted)
		}
	})
}
