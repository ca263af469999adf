package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/llm/provider"
)

// Pool is what all the runs of a process share: connections, and one pacer for each provider's
// address. The zero value is ready, and builds nothing until a model is called.
type Pool struct {
	mu        sync.Mutex
	transport *http.Transport
	pacers    map[string]*pacer
}

// maxIdleConns lets a wide batch keep its connections. With the default of 2, nearly every call would open one.
const maxIdleConns = 1024

func (p *Pool) lane(baseURL string) (*http.Transport, *pacer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transport == nil {
		p.transport = http.DefaultTransport.(*http.Transport).Clone()
		p.transport.MaxIdleConns, p.transport.MaxIdleConnsPerHost = maxIdleConns, maxIdleConns
		p.transport.WriteBufferSize = 16 << 10 // a short prompt with its tools goes out in one write
		p.pacers = map[string]*pacer{}
	}
	if p.pacers[baseURL] == nil {
		p.pacers[baseURL] = newPacer()
	}
	return p.transport, p.pacers[baseURL]
}

// Close closes the idle connections.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transport != nil {
		p.transport.CloseIdleConnections()
	}
}

// limit.Text is the limit on a reply's text, and maxStream on the stream that carries it.
const (
	maxStream = 4 * limit.Text
)

// exchange is the transport of one attempt. Both SDKs send through it, so that they share one
// reading of errors and one idle deadline, and so that neither ever sees a redirect to follow. It
// adds the key and what the workflow sets for the endpoint.
type exchange struct {
	next     http.RoundTripper
	model    Model
	lists    object // go into the body
	patch    object // is then laid over it
	idle     time.Duration
	watchdog *time.Timer // cancels the attempt

	response *http.Response
	body     io.ReadCloser
	read     int64
	sent     atomic.Bool // the whole request has gone out
}

func watch(ctx context.Context, next http.RoundTripper, m Model, idle time.Duration) (context.Context, *exchange, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	x := &exchange{next: next, model: m, idle: idle}
	x.watchdog = time.AfterFunc(idle, func() {
		cancel(&failure{remedy: tryAgain, text: fmt.Sprintf("nothing came for %s (%s sets this limit)", idle, IdleVar)})
	})
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) { x.sent.Store(info.Err == nil) }})
	return ctx, x, func() {
		x.watchdog.Stop()
		cancel(nil)
	}
}

func (x *exchange) client() *http.Client { return &http.Client{Transport: x} }

// setList puts a list into the body. An SDK would encode it again at each level above it, which in
// a long conversation is most of the cost of a call.
func setList[T any](x *exchange, key string, list []T) error {
	if len(list) == 0 {
		return nil
	}
	text, err := jsontext.Marshal(list)
	x.lists = x.lists.with(key, text)
	return err
}

// completed returns the request as it is sent.
func (x *exchange) completed(req *http.Request) (*http.Request, error) {
	m := x.model
	req = req.Clone(req.Context())
	req.URL.RawQuery = m.query
	// Azure takes a key in a header of its own, and a token of its directory, which is a JWT, as a bearer token.
	if header := m.Provider.KeyHeader; m.key != "" && header != "" && (m.Provider.ID != provider.Azure || !strings.HasPrefix(m.key, "eyJ")) {
		req.Header.Set(header, m.key)
	} else if m.key != "" {
		req.Header.Set("Authorization", "Bearer "+m.key)
	}
	for name, value := range m.Headers {
		req.Header.Set(name, value)
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	if len(x.lists)+len(x.patch) == 0 {
		return req, nil
	}
	defer req.Body.Close()
	written, err := io.ReadAll(req.Body)
	body := parseObject(string(written)).patched(x.lists).patched(x.patch).String()
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
	req.Body, req.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	return req, err
}

func (x *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	req, err := x.completed(req)
	if err != nil {
		return nil, err
	}
	res, err := x.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode < 300 {
		x.response, x.body, res.Body = res, res.Body, x
		return res, nil
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10)) // the status is the news; the body only adds to it
	f := classify(res.StatusCode, res.Header, string(body))
	switch {
	case res.StatusCode/100 == 3:
		f.remedy, f.text = giveUp, fmt.Sprintf("a redirect to %s, which is never followed; if it is right, make it the base URL", res.Header.Get("Location"))
	case res.StatusCode == http.StatusNotFound && !x.model.ownHost:
		f.where = req.URL.Path
	}
	return nil, f
}

// pieces hands take each event of the reply until that returns true, or the whole reply if the
// server did not stream it. They are read raw: the SDKs' own streams drop the fields of compatible
// servers, take "error": null for an error, and wait on after the end.
func (x *exchange) pieces(take func(piece gjson.Result) (last bool, err error)) error {
	if kind := x.response.Header.Get("Content-Type"); strings.HasPrefix(kind, "application/json") || strings.HasPrefix(kind, "text/html") {
		return x.whole(take)
	}
	events := ssestream.NewDecoder(x.response)
	for events.Next() {
		data := strings.TrimSpace(string(events.Event().Data))
		switch piece := gjson.Parse(data); {
		case data == "":
		case data == "[DONE]":
			return nil
		case !jsontext.Valid(data):
			return &failure{remedy: tryAgain, text: "a piece of the stream is not JSON"}
		case failed(piece):
			return classify(0, nil, data)
		default:
			if last, err := take(piece); last || err != nil {
				return err
			}
		}
	}
	return events.Err()
}

func (x *exchange) whole(take func(gjson.Result) (bool, error)) error {
	body, err := io.ReadAll(x)
	if err != nil {
		return err
	}
	if reply := gjson.ParseBytes(body); json.Valid(body) && !failed(reply) && reply.Get("[choices,output,content].0").IsArray() {
		_, err = take(reply)
		return err
	}
	f := classify(x.response.StatusCode, x.response.Header, string(body))
	if f.remedy == tryAgain {
		f.remedy, f.text = giveUp, "the answer is not a model's reply; check the base URL: "+f.text
	}
	return f
}

func (x *exchange) Read(p []byte) (int, error) {
	x.watchdog.Reset(x.idle)
	n, err := x.body.Read(p)
	x.read += int64(n)
	if x.read > maxStream {
		return 0, tooLong()
	}
	return n, err
}

func tooLong() *failure {
	return &failure{text: "the reply is larger than the limit of " + limit.TextInWords}
}

// Close reads what follows the stream's end marker, or the connection could not be used again.
func (x *exchange) Close() error {
	x.watchdog.Reset(250 * time.Millisecond)
	_, _ = io.CopyN(io.Discard, x.body, 4<<10) // at worst the connection is lost
	x.watchdog.Stop()
	return x.body.Close()
}
