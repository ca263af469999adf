package server

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// pageParameter tells, in the address of a form, one loading of a page from any other.
	pageParameter = "page"
	// echoWithin is how soon after a sending the same one counts as its echo. Later, as after Back, it is meant.
	echoWithin = 2 * time.Second
)

// withPage returns the address that a form is sent to.
func withPage(action string) string {
	separator := "?"
	if strings.Contains(action, "?") {
		separator = "&"
	}
	return action + separator + pageParameter + "=" + rand.Text()
}

// sending is a form that a browser has just sent. With no script to stop it, a double click sends it twice.
type sending struct {
	sync.Mutex
	run      string
	accepted time.Time
}

// startOnce returns the id of the run that start makes, or of the one that the same page has just
// started with the same values. arrived is when the request began.
func (s *Server) startOnce(r *http.Request, arrived time.Time, sent submission, start func() (*job, error)) (string, error) {
	first, key := &sending{}, ""
	if r.URL.Query().Has(pageParameter) && !fromScript(r) && !fromProgram(r) {
		key = sent.digest(r.URL.RequestURI())
		known, _ := s.sendings.LoadOrStore(key, first)
		first = known.(*sending)
	}
	first.Lock()
	defer first.Unlock()
	if first.run != "" && arrived.Sub(first.accepted) < echoWithin {
		return first.run, nil
	}
	j, err := start()
	if err != nil {
		s.sendings.Delete(key)
		return "", err
	}
	first.run, first.accepted = j.run.ID, s.now()
	if key != "" {
		time.AfterFunc(2*s.patience.request, func() { s.sendings.Delete(key) }) // an upload may take this long to come again
	}
	return first.run, nil
}

func (sent submission) digest(address string) string {
	parts := []string{address}
	for _, name := range slices.Sorted(maps.Keys(sent.fields)) {
		parts = append(parts, name, sent.fields[name])
	}
	for _, name := range slices.Sorted(maps.Keys(sent.uploads)) {
		parts = append(parts, name, sent.uploads[name].Name, string(sent.uploads[name].Data))
	}
	return digest(parts...)
}

// fromScript reports whether the script of a page sends the request.
func fromScript(r *http.Request) bool { return r.Header.Get("X-Requested-With") != "" }

// awaitRun gives a run that is going the time to end, so that the next page can show how it did.
func (s *Server) awaitRun(ctx context.Context, id string, limit time.Duration) {
	if j := s.queue.find(id); j != nil {
		j.awaitFor(ctx, limit)
	}
}
