package condition_test

import (
	"testing"

	"braidrun/pkg/condition"
)

// FuzzCondition checks that any text evaluates or is refused, and that a suggested rewrite parses.
func FuzzCondition(f *testing.F) {
	for _, text := range []string{"a == 1 && b != 'x y' || n >= -.5e3", "(a == 1 || b<2) && {{var:c}} contains_ci \"it's\"",
		"{{steps.s.output.k[0]}} = 1", "1e999999999 < 123456789012345678901234567890.5"} {
		f.Add(text, "8")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		expr, err := condition.Parse(text)
		holds, _ := expr.Eval(func(string) (string, error) { return value, nil })
		if err == nil {
			return
		}
		if holds {
			t.Fatalf("%q cannot be parsed, yet holds", text)
		}
		if _, again := condition.Parse(err.Rewrite); err.Rewrite != "" && again != nil {
			t.Fatalf("the rewrite %q of %q: %v", err.Rewrite, text, again)
		}
	})
}
