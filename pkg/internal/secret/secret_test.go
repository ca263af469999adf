package secret

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
)

const key = `s3cr&t "value"/with+more`

func TestEverySpellingIsHiddenAndRestored(t *testing.T) {
	s := FromEnviron([]string{"API_KEY=" + key, "DB=postgres://me:long-password-1@db/x", "SHORT_KEY=abc", "PLAIN=not-a-secret-at-all"})
	quoted, _ := json.Marshal(key)
	for _, text := range []string{key, url.QueryEscape(key), url.PathEscape(key), string(quoted), "long-password-1",
		base64.StdEncoding.EncodeToString([]byte(key)), base64.StdEncoding.EncodeToString([]byte("user:" + key)),
		base64.URLEncoding.EncodeToString([]byte("a" + key + "b"))} {
		text = "before " + text + " *** after"
		hidden, marks := s.Hide(text)
		if restored, err := s.Restore(hidden, marks); len(marks) == 0 || len(hidden) > 32 || err != nil || restored != text {
			t.Errorf("%q: hidden as %q, restored as %q, %v", text, hidden, restored, err)
		}
	}
	if text := "abc not-a-secret-at-all"; s.Masked(text) != text {
		t.Errorf("masked %q", text)
	}
}

func TestRestoreNamesAMissingSecret(t *testing.T) {
	hidden, marks := FromEnviron([]string{"API_KEY=" + key}).Hide(key)
	_, err := (&Set{}).Restore(hidden, marks)
	if missing, ok := errors.AsType[*MissingError](err); !ok || missing.Name != "API_KEY" {
		t.Errorf("got %v", err)
	}
}

func TestStreamsAreMaskedHoweverTheyAreCut(t *testing.T) {
	var s Set
	s.Add("A", "abcabdabcabd")
	s.Add("B", "abdx\nline two")
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"abcabd", "abc", "x\nline two", "abd", " ", "abcabdabcabd"}
	for range 3000 {
		var text, shown strings.Builder
		for range 8 {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		held := ""
		for rest := text.String(); rest != ""; {
			n := 1 + random.IntN(len(rest))
			held, rest = held+rest[:n], rest[n:]
			cut := s.Cut(held)
			shown.WriteString(s.Masked(held[:cut]))
			held = held[cut:]
		}
		shown.WriteString(s.Masked(held))
		if s.Holds(shown.String()) {
			t.Fatalf("%q was shown as %q", text.String(), shown.String())
		}
		hidden, marks := s.Hide(text.String())
		if restored, err := s.Restore(hidden, marks); err != nil || restored != text.String() {
			t.Fatalf("%q came back as %q, %v", text.String(), restored, err)
		}
	}
}
