package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const (
	// minFound is the least length of a value that counts as a secret by its name alone.
	minFound = 12
	// minPassword is the same for a password that is not a plain word or number.
	minPassword = 8
)

// The words of names, in capitals, each between spaces.
const (
	passwordWords = " PASSWORD PASSWD PASSPHRASE PASS PWD PW "
	tokenWords    = " TOKEN SECRET CREDENTIAL CREDENTIALS APIKEY ACCESSKEY SECRETKEY PRIVATEKEY AUTHKEY MASTERKEY "
	// After one of these, KEY is a secret wherever it stands.
	secretKeyWords = " API ACCESS PRIVATE AUTH MASTER SIGNING ENCRYPTION LICENSE SSH "
	// After one of these, KEY means what a thing is filed under, or a key that is meant to be shown.
	plainKeyWords = " S3 GCS OBJECT BLOB FILE BUCKET PROJECT ISSUE TICKET SPACE ORG ORGANIZATION CACHE PARTITION SORT PRIMARY FOREIGN" +
		" ROW RECORD ITEM ROUTING IDEMPOTENCY DEDUP LOOKUP INDEX GROUP STATE LOCK CONCURRENCY JOB BUILD PLAN INPUT OUTPUT REPORT ARTIFACT" +
		" PUBLIC PUB PUBLISHABLE "
	// A name that ends in one of these says something about a secret, and holds none.
	describingWords = " ID IDS NAME NAMES FILE FILENAME PATH DIR FOLDER URL URI ENDPOINT HOST HOSTNAME SERVER DOMAIN PORT ARN REGION TYPE KIND" +
		" USER USERNAME LOGIN EMAIL PROJECT BUCKET DATABASE DB DBNAME ENGINE SCHEMA PREFIX SCOPE SCOPES AUDIENCE ISSUER VERSION ALGORITHM" +
		" FORMAT METHOD MODE PROVIDER STORE HELPER COMMAND CMD POLICY TTL EXPIRY EXPIRES EXPIRATION AT TIMEOUT LENGTH LIMIT COUNT" +
		" DESCRIPTION MESSAGE LABEL PROMPT "
)

func among(words, word string) bool { return strings.Contains(words, " "+word+" ") }

// wordsOf splits DB_PASS, db-pass and dbPass alike.
func wordsOf(name string) []string {
	var b strings.Builder
	lower := false
	for _, r := range name {
		if lower && unicode.IsUpper(r) {
			b.WriteByte('_')
		}
		lower = unicode.IsLower(r)
		b.WriteRune(unicode.ToUpper(r))
	}
	return strings.FieldsFunc(b.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func describes(words []string) bool {
	return len(words) > 0 && among(describingWords, words[len(words)-1])
}

// shortest returns the length from which a value of this name is a secret, or 0 if it never is.
func shortest(name string) (length int) {
	words := wordsOf(name)
	if strings.HasPrefix(name, "BRAIDRUN_TOKEN_") { // the rest is its owner's name, whatever word that is
		return minFound
	}
	if name == "PWD" || describes(words) {
		return 0
	}
	for i, word := range words {
		last, before := i == len(words)-1, ""
		if i > 0 {
			before = words[i-1]
		}
		word = strings.TrimRight(word, "0123456789")
		switch {
		case among(passwordWords, word) && (last || word != "PASS") || strings.HasSuffix(word, "PASSWORD"):
			return minPassword
		case among(tokenWords, word), strings.HasSuffix(word, "TOKEN"), strings.HasSuffix(word, "SECRET"), strings.HasSuffix(word, "APIKEY"),
			word == "KEY" && (among(secretKeyWords, before) || last && before != "" && !among(plainKeyWords, before)),
			word == "PAT" && last:
			length = minFound
		}
	}
	return length
}

// isSecret reports whether an environment value is a secret by its name.
func isSecret(name, text string) bool {
	if len(text) < minPassword {
		return false
	}
	least := shortest(name)
	if least == 0 || len(text) < minFound && (least > len(text) || isWord(text)) {
		return false
	}
	if !filepath.IsAbs(text) && !strings.HasPrefix(text, "./") {
		return true
	}
	_, err := os.Stat(text) // SSH_KEY or GOOGLE_APPLICATION_CREDENTIALS may only say where a secret is
	return err != nil
}

// isWord reports whether text could well be ordinary data, as "postgres" or "2027" is.
func isWord(text string) bool {
	return strings.Trim(text, "0123456789") == "" || !strings.ContainsFunc(text[1:], func(r rune) bool { return !unicode.IsLower(r) })
}

// Named reports whether an environment variable's name suggests a secret. It errs towards yes: it is
// for keeping a value from a program, which harms no data.
func Named(name string) bool { return hasSecretSuffix(name) || shortest(name) > 0 }

func hasSecretSuffix(name string) bool {
	upper := strings.ToUpper(name)
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "_KEY"},
		func(suffix string) bool { return strings.HasSuffix(upper, suffix) })
}
