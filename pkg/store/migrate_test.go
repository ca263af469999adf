package store

import (
	"os"
	"slices"
	"testing"

	"braidrun/pkg/event"
)

func TestEventsOfTheFirstReleaseGetTheirCodes(t *testing.T) {
	r := Record{ID: "old", Dir: t.TempDir()}
	check(t, os.WriteFile(r.journal(), []byte(`{"braidrun_record":1}
{"type":"waiting","path":"a","text":"the rate limit of openai","duration_ms":500}
{"type":"waiting","path":"a","text":"openai/gpt-4o: HTTP 500; trying again"}
{"type":"log","path":"a","text":"the rate limit of a script"}
{"type":"notice","path":"a","text":"the rejection stands; to ask again, resume with --from a"}
{"type":"run_finished","status":"failed","error":"the server was stopped"}
{"type":"run_finished","status":"cancelled","error":"cancelled by request"}
{"type":"run_finished","status":"cancelled","error":"the server was stopped"}
`), 0o600))
	var got []event.Code
	check(t, r.Read(func(e *event.Event) error {
		got = append(got, e.Code)
		return nil
	}))
	if want := []event.Code{event.RateLimited, "", "", event.RejectionStands, "", "", event.ServerStopped}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
