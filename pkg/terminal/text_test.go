package terminal

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain 漢字 👩‍💻":                         "plain 漢字 👩‍💻",
		"\x1b[31mred\x1b[0m":                   "red",
		"\x1b]0;title\atext":                   "text",
		"\x1b]8;;http://x\x1b\\link\x1b]8;;\a": "link",
		"\x1b]52;never ends":                   "52;never ends",
		"\x1bcreset\x1b(0\x1b":                 "reset",
		"a\u009b2Jb\x00\b\x7f":                 "a2Jb",
		"a\r\nb\rc\td\r":                       "a b c    d",
		"bad \xff \u202eevil":                  "bad \ufffd evil",
		"  ::error::x":                         "  : :error::x",
		"::1 is local":                         "::1 is local",
		"x ##\x1b[0m[error]y":                  "x ## [error]y",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func hostile(random *rand.Rand) string {
	pieces := []string{"\x1b", "[", "]", "2J", "\a", "\r", "\n", "\t", " ", "#", "##", ":", "::", "error", "漢", "é", "👩‍💻", "\xc2", "\x9b", "\u0085"}
	var b strings.Builder
	for range random.IntN(14) {
		b.WriteString(pieces[random.IntN(len(pieces))])
	}
	return b.String()
}

func TestCleanTextIsSafeAndFits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20000 {
		text := hostile(random)
		got := Clean(text)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || isCommand(got) {
			t.Fatalf("Clean(%q) = %q", text, got)
		}
		if n := 1 + random.IntN(12); width(pad(got, n)) != n || width(fitEnd(got, n)) > n {
			t.Fatalf("%q in %d columns: %q and %q", got, n, pad(got, n), fitEnd(got, n))
		}
	}
}

// isCommand follows the parser of GitHub's runner.
func isCommand(line string) bool {
	rest, ok := strings.CutPrefix(strings.TrimSpace(line), "::")
	return ok && strings.Contains(rest, "::") || strings.Contains(line, "##[")
}
