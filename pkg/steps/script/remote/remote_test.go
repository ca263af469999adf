package remote

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"braidrun/pkg/internal/secret"
)

func TestAWorkerRefusesAnotherProtocol(t *testing.T) {
	_, err := (&Worker{Name: "old"}).Accept(Message{Protocol: Protocol + 1, Body: []byte("[]")}, 1)
	if err == nil || !strings.Contains(err.Error(), "install the same release") {
		t.Errorf("got %v", err)
	}
}

type quietTracker struct{ Tracker }

func (quietTracker) Started(string) {}
func (quietTracker) Latest(string)  {}

// However a log is written and whenever it is looked at, the caller gets each byte once, masked.
func TestALogArrivesWholeAndMasked(t *testing.T) {
	const token = "tok-0123456789abcdef"
	random, secrets := rand.New(rand.NewPCG(1, 2)), &secret.Set{}
	secrets.Add("TOKEN", token)
	for range 100 {
		var text strings.Builder
		for range random.IntN(40) {
			text.WriteString([]string{token, "\n", "tok-", strings.Repeat("x", random.IntN(6000))}[random.IntN(4)])
		}
		var got bytes.Buffer
		log := &workerLog{secrets: secrets, outward: func(s string) string { return s }, most: keptInline}
		caller := &follower{Tracker: quietTracker{}, log: &got}
		for rest := text.String(); rest != ""; {
			n := 1 + random.IntN(min(len(rest), 5000))
			_, _ = log.Write([]byte(rest[:n]))
			rest = rest[n:]
			if size, tail := log.tail(); random.IntN(3) == 0 {
				caller.Running(Status{Try: 1, LogSize: size, LogTail: tail})
			}
		}
		size, kept := log.close()
		caller.ended(Status{Try: 1, LogSize: size, LogTail: []byte(kept)})
		if want := strings.ReplaceAll(text.String(), token, secret.Mask); got.String() != want {
			t.Fatalf("got %d bytes, want %d", got.Len(), len(want))
		}
	}
}
