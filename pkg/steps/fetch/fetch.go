// Package fetch makes the HTTP requests of api steps, of a function's fetch and of notifications.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/secret"
)

const (
	// DefaultTimeout is the time limit of a request that nothing else limits.
	DefaultTimeout = 60 * time.Second

	maxRedirects = 10
)

// Client sends requests.
type Client struct {
	HTTP    *http.Client
	Secrets *secret.Set
}

// Request is one request. Fill Header with AddHeader.
type Request struct {
	Method, URL, Body string
	Header            http.Header
	// Stay makes a redirect the reply, if it returns true for its status. It may be nil.
	Stay func(status int) bool
	// Private keeps the address out of errors.
	Private bool
}

// Reply is a whole reply, whatever its status.
type Reply struct {
	Status    int
	Header    http.Header
	URL, Body string // the URL is the last one asked
}

// OK reports whether the status is 2xx.
func (r *Reply) OK() bool { return r.Status/100 == 2 }

// AddHeader adds a header, unless its name or value could pass for a second one.
func AddHeader(to http.Header, name, value string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) {
		return fmt.Errorf("%q is not a header's name", name)
	}
	value = strings.TrimSpace(value)
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
		return fmt.Errorf("the header %s cannot hold a line break or a control character", name)
	}
	to.Add(name, value)
	return nil
}

// Describe names a request in a message. It masks before it cuts the query off, as the whole address may be a secret.
func (c Client) Describe(r Request) string {
	address, _, _ := strings.Cut(c.Secrets.Masked(r.URL), "?")
	return fmt.Sprintf("%s %.200s", r.Method, address)
}

// Do sends a request and reads the reply. If only the reading fails, the reply comes with the error.
func (c Client) Do(ctx context.Context, r Request) (*Reply, error) {
	reply, err := c.do(ctx, r)
	if err == nil {
		return reply, nil
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the rest repeats the address, in a spelling that masking may not know
	}
	if r.Private {
		return reply, err
	}
	return reply, fmt.Errorf("%s: %w", c.Describe(r), err)
}

func (c Client) do(ctx context.Context, r Request) (*Reply, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, strings.TrimSpace(r.URL), strings.NewReader(r.Body))
	if err != nil {
		return nil, lasting{err}
	}
	if u := request.URL; u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, lasting{errors.New("the address must start with http:// or https:// and a host")}
	}
	request.URL.RawQuery = escapeStrays(request.URL.RawQuery)
	request.Header.Set("User-Agent", "braidrun")
	for name, values := range r.Header {
		request.Header[name] = values
	}
	if host := r.Header.Get("Host"); host != "" {
		request.Host = host
	}
	request.Header.Del("Accept-Encoding") // with one, the transport would leave the reply compressed
	client := *c.HTTP
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error { return c.redirect(r, next, via) }
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	reply := &Reply{Status: response.StatusCode, Header: response.Header, URL: response.Request.URL.String()}
	var body strings.Builder
	if _, err := io.Copy(&body, io.LimitReader(response.Body, limit.Text+1)); err != nil {
		return reply, fmt.Errorf("the reply broke off: %w", err)
	}
	if body.Len() > limit.Text {
		return reply, lasting{errors.New("the reply passed the limit of " + limit.TextInWords + "; download it to a file in a code step")}
	}
	reply.Body, err = Decode(response.Header.Get("Content-Type"), body.String())
	if err != nil {
		return reply, lasting{err}
	}
	return reply, nil
}

// redirect lets no header of the author's go to another host, as any of them may be a credential.
func (c Client) redirect(r Request, next *http.Request, via []*http.Request) error {
	if r.Stay != nil && r.Stay(next.Response.StatusCode) {
		return http.ErrUseLastResponse
	}
	if len(via) > maxRedirects {
		return lasting{fmt.Errorf("more than %d redirects", maxRedirects)}
	}
	if err := KeepsMethod(next, via); err != nil {
		return lasting{err}
	}
	elsewhere := func(hop *http.Request) bool { return !sameSite(via[0].URL, hop.URL) }
	if !elsewhere(next) && !slices.ContainsFunc(via, elsewhere) {
		return nil
	}
	if next.ContentLength != 0 && c.Secrets.Holds(r.Body) {
		return lasting{fmt.Errorf("the redirect to %s was not followed, as the body holds a secret", next.URL.Host)}
	}
	for name, values := range next.Header {
		harmless := slices.Contains([]string{"Accept", "Accept-Language", "Content-Type", "Range", "User-Agent"}, name)
		if !harmless || slices.ContainsFunc(values, c.Secrets.Holds) {
			next.Header.Del(name)
		}
	}
	return nil
}

// KeepsMethod refuses a redirect that would drop the body and ask with GET, whose 200 would pass for
// success. Only 303 says that the request was carried out.
func KeepsMethod(next *http.Request, via []*http.Request) error {
	method, status := via[len(via)-1].Method, next.Response.StatusCode
	if next.Method == method || status == http.StatusSeeOther {
		return nil
	}
	target := url.URL{Scheme: next.URL.Scheme, Host: next.URL.Host, Path: next.URL.Path}
	return fmt.Errorf("the server answered %d, which would turn the %s into a GET of %s; if that is the right address, use it", status, method, &target)
}

// sameSite allows the usual step up from http to https, and no other change of scheme or port.
func sameSite(from, to *url.URL) bool {
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || to.Scheme == "https")
}

// escapeStrays encodes what a browser would in a query: net/http sends it as it is.
func escapeStrays(query string) string {
	var b strings.Builder
	for _, c := range []byte(query) {
		if c <= ' ' || c > '~' || strings.IndexByte(`"<>`, c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
