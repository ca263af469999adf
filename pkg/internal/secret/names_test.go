package secret

import (
	"strings"
	"testing"
)

func TestWhichNamesAreSecrets(t *testing.T) {
	const text = "Zq7Xw9Kp2Lm4Nv6Bt8Rc"
	for names, want := range map[string]bool{
		"DB_PASS APIKEY SECRET_KEY_BASE PGPASSWORD MYSQL_PWD STRIPE_KEY GH_PAT API_KEY_2 github_token AWS_SECRET_ACCESS_KEY TOKEN_PROD dbPass": true,
		"S3_KEY SONAR_PROJECT_KEY CACHE_KEY PUBLIC_KEY PWD OLDPWD PATH TOKEN_URL PASSWORD_FILE SECRET_NAME MAX_TOKENS KEYBOARD PASS_RATE":      false,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := FromEnviron([]string{name + "=" + text}).Holds(text); got != want {
				t.Errorf("%s is a secret: got %v", name, got)
			}
		}
	}
	if dir := t.TempDir(); FromEnviron([]string{"GOOGLE_APPLICATION_CREDENTIALS=" + dir}).Holds(dir) {
		t.Error("a path that exists was taken for a secret")
	}
}

func TestPartsAreMaskedAndOrdinaryDataIsNot(t *testing.T) {
	for _, c := range []struct{ entry, text, want string }{
		{"DB=postgres://app:hunter2@db/x", "hunter2 of app", "*** of app"},
		{"DB=postgres://postgres:postgres@db/x", "postgres://postgres:postgres@db/x", "postgres://postgres:***@db/x"},
		{"DB=redis://:pw@db", "redis://:pw@db, pw", "redis://:***@db, pw"},
		{"DB=mysql://app:p#ss%1word@db/x", "p#ss%1word", "***"},
		{"SITE=https://example.com:8443/@ana", "example.com:8443/@ana", "example.com:8443/@ana"},
		{"DB_PASSWORD=postgres", "postgres", "postgres"},
		{"DB_PASSWORD=Hunter22", "Hunter22", "***"},
		{`SA_KEY={"project_id":"acme-prod-123456","a":[{"k":"first-line\nsecond-line"}]}`, "acme-prod-123456 second-line", "acme-prod-123456 ***"},
		{"DB_SECRET=Server=db.example.com;Password=Zq7Xw9Kp", "db.example.com Zq7Xw9Kp", "db.example.com ***"},
	} {
		s := FromEnviron([]string{c.entry})
		hidden, marks := s.Hide(c.text)
		if restored, err := s.Restore(hidden, marks); hidden != c.want || restored != c.text || err != nil {
			t.Errorf("%s: hidden as %q, restored as %q, %v", c.entry, hidden, restored, err)
		}
	}
}

func TestTheStumpsOfAShortenedSecretAreMasked(t *testing.T) {
	s := FromEnviron([]string{"API_KEY=Zq7Xw9Kp2Lm4Nv6Bt8Rc"})
	if got := s.MaskStumps("bad key Zq7Xw9Kp2L…4Nv6Bt8Rc, wait…"); got != "bad key ***…***, wait…" {
		t.Errorf("got %q", got)
	}
}

func TestNoCutSplitsASecret(t *testing.T) {
	s, text := FromEnviron([]string{"API_KEY=" + key}), "before "+key+" after"
	for at := range len(text) + 1 {
		cut := s.Before(text, at)
		if got := s.Masked(text[:cut]) + s.Masked(text[cut:]); got != "before *** after" || at-cut >= len(key) {
			t.Errorf("a cut at %d moved to %d, and gave %q", at, cut, got)
		}
	}
}

// The keys of a run that the first release began hold texts masked by its rule.
func TestTheFirstReleasesRule(t *testing.T) {
	environ := []string{"DB_PASS=pass-0123456789", "S3_KEY=reports/2027.csv", "MY_APIKEY=key-0123456789", "DB=postgres://app:s3same@db"}
	s := FromEnviron(environ)
	s.AddUnlessHeld("bot.openai_api_key", "key-0123456789")
	if got := s.AsFirstReleased(environ).Masked("pass-0123456789 reports/2027.csv key-0123456789 s3same"); got != "pass-0123456789 *** *** s3same" {
		t.Errorf("got %q", got)
	}
}

func TestASealTellsAnotherValue(t *testing.T) {
	then := FromEnviron([]string{"API_KEY=" + key})
	_, marks := then.Hide(key + " " + key)
	sealed := then.Seal(marks)
	if marks[0].Digest != "" || sealed[0].Digest == "" || sealed[0].Digest != sealed[1].Digest {
		t.Fatalf("sealed %v as %v", marks, sealed)
	}
	same := FromEnviron([]string{"API_KEY=" + key})
	if same.Changed(sealed[0]) || same.Seal(marks)[0].Digest != sealed[0].Digest {
		t.Error("the same value must fit, and keep its digest")
	}
	if other := FromEnviron([]string{"API_KEY=another " + key}); !other.Changed(sealed[0]) || other.Changed(marks[0]) {
		t.Error("another value must be told by a sealed mark, and only by one")
	}
}
