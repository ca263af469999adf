// Package outbound decides what a run may send. Every route out asks the run's Policy: api steps, a
// function's fetch, agents' web tools, MCP servers at a URL, and notifications.
package outbound

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Policy is what one run may send. The zero value sends everything.
type Policy struct {
	// Rehearsal says that models' replies are made up, so nothing may be published.
	Rehearsal bool
	// Offline makes a rehearsal send nothing at all, as in a test.
	Offline bool
}

// Withheld is the error for a request or a message that the policy kept back.
type Withheld struct {
	What    string
	offline bool
}

func (w *Withheld) Error() string {
	if w.offline {
		return "a test does not send " + w.What
	}
	return fmt.Sprintf("a rehearsal does not send %s; pass --send to send it", w.What)
}

// Message returns a *Withheld if no notification may go to a channel.
func (p Policy) Message(channel string) error {
	if !p.Rehearsal {
		return nil
	}
	return &Withheld{"the message to " + channel, p.Offline}
}

// Request returns a *Withheld if a request may not be sent.
func (p Policy) Request(method string, to *url.URL) error {
	harmless := method == http.MethodGet || method == http.MethodHead || loopback(to.Hostname())
	if !p.Rehearsal || harmless && !p.Offline {
		return nil
	}
	return &Withheld{"the " + method + " to " + to.Host, p.Offline} // the rest of an address may be a secret
}

// loopback goes by the name alone, and knows only the names that never go through a proxy.
func loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// Transport holds each request of next to the policy, those of redirects included.
func (p Policy) Transport(next http.RoundTripper) http.RoundTripper { return transport{p, next} }

type transport struct {
	policy Policy
	next   http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	err := t.policy.Request(request.Method, request.URL)
	if err == nil {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close() // a transport must, even when it sends nothing
	}
	if end, ok := request.Context().Value(watchKey{}).(context.CancelCauseFunc); ok {
		end(err)
	}
	return nil, err
}

type watchKey struct{}

// Watch returns a context that ends when one of its requests is withheld, with that as its cause.
// So code that would catch the error cannot go on as though the server were down.
func Watch(ctx context.Context) (_ context.Context, stop func()) {
	ctx, end := context.WithCancelCause(ctx)
	return context.WithValue(ctx, watchKey{}, end), func() { end(nil) }
}
