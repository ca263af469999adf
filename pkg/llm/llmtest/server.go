// Package llmtest is a scripted model server on loopback, for tests. It speaks Chat Completions,
// Responses, Anthropic's Messages and embeddings, and shares no code with the client that it tests.
// It refuses what the real providers refuse: see rules.go.
package llmtest

import (
	"cmp"
	"encoding/json"
	"hash/fnv"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Turn is one scripted answer. A request gets the first turn that matches it and is not used up;
// with none, the reply is "echo: " and the text of the request's last message.
type Turn struct {
	When  string `yaml:"when"`  // matches a request whose last message holds this
	Model string `yaml:"model"` // matches a request for this model
	Times int    `yaml:"times"` // how often it is used: once if 0, always if -1

	Text     string        `yaml:"text"`
	Calls    []Call        `yaml:"calls"`
	Thinking string        `yaml:"thinking"` // reasoning, sent apart from the text
	Search   string        `yaml:"search"`   // the query of a web search by the provider, which finds Source
	Finish   string        `yaml:"finish"`   // the finish or stop reason, in the wire's spelling
	Input    int           `yaml:"input"`    // tokens, cached ones included: 10 unless set
	Output   int           `yaml:"output"`   // 5 unless set
	Cached   int           `yaml:"cached"`
	Delay    time.Duration `yaml:"delay"`
	Cut      bool          `yaml:"cut"`  // close the stream after the text, with no end marker
	Hang     bool          `yaml:"hang"` // go silent after the text

	// With Status or Body set, Body is sent as it is: an error, or with no Status an event stream.
	Status  int               `yaml:"status"`
	Headers map[string]string `yaml:"headers"`
	Body    string            `yaml:"body"`
}

// Source is the page that every search finds.
const Source = "https://example.org/page"

// Call is a scripted tool call.
type Call struct {
	Name      string `yaml:"name"`
	Arguments string `yaml:"arguments"` // JSON
}

// Request is one that the server got.
type Request struct {
	Path   string
	Query  string
	Header http.Header
	Body   string
}

// Get returns a part of the body, by gjson path.
func (r Request) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Last returns the text of the last message, or of the last tool result in it.
func (r Request) Last() string {
	content := r.Get("[messages,input].0.@reverse.0.[content,output].0")
	if content.IsArray() {
		block := content.Get("@reverse.0")
		return cmp.Or(block.Get("text").Str, block.Get("content.@reverse.0.text").Str, block.Get("content").Str)
	}
	return content.Str
}

// Server is a running server. Set its fields before the first request.
type Server struct {
	*httptest.Server
	// Admit, if set, is asked about each request, one at a time. A false answer is a 429 with Retry-After: 1.
	Admit func(now time.Time) bool
	// Log, if set, gets a line for each request: its path, its key and its body.
	Log io.Writer

	mu       sync.Mutex
	turns    []Turn
	used     []int
	requests []Request
	refused  int
}

// New starts a server. Close it when done.
func New(turns ...Turn) *Server {
	s := &Server{turns: turns, used: make([]int, len(turns))}
	s.Server = httptest.NewServer(s)
	return s
}

// Close ends the streams that are still open, and stops the server.
func (s *Server) Close() {
	s.CloseClientConnections()
	s.Server.Close()
}

// Requests returns the requests so far, without those that Admit refused.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[:len(s.requests):len(s.requests)]
}

// Refused returns how many requests Admit refused.
func (s *Server) Refused() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refused
}

func (s *Server) pick(req Request) Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Admit != nil && !s.Admit(time.Now()) {
		s.refused++
		return Turn{Status: http.StatusTooManyRequests, Headers: map[string]string{"Retry-After": "1"},
			Body: `{"error":{"type":"rate_limit_error","message":"slow down"}}`}
	}
	s.requests = append(s.requests, req)
	if s.Log != nil {
		key := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ") + req.Header.Get("X-Api-Key") + req.Header.Get("Api-Key")
		_, _ = io.WriteString(s.Log, req.Path+" key="+key+" "+req.Get("@ugly").Raw+"\n") // a test that reads the log would notice
	}
	if fault := req.fault(); fault != "" {
		body, _ := json.Marshal(object{"error": object{"type": "invalid_request_error", "message": fault}}) // made of plain values
		return Turn{Status: http.StatusBadRequest, Body: string(body)}
	}
	last := req.Last()
	for i, turn := range s.turns {
		if (turn.Times < 0 || s.used[i] < max(turn.Times, 1)) && strings.Contains(last, turn.When) &&
			(turn.Model == "" || turn.Model == req.Get("model").Str) {
			s.used[i]++
			return turn
		}
	}
	return Turn{Text: "echo: " + last}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a client that went away gets no answer either way
	req := Request{Path: r.URL.Path, Query: r.URL.RawQuery, Header: r.Header, Body: string(body)}
	turn := s.pick(req)
	select {
	case <-time.After(turn.Delay):
	case <-r.Context().Done():
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if turn.Status != 0 || strings.HasSuffix(req.Path, "/embeddings") {
		w.Header().Set("Content-Type", "application/json")
	}
	for name, value := range turn.Headers {
		w.Header().Set(name, value)
	}
	turn.Input, turn.Output = cmp.Or(turn.Input, 10), cmp.Or(turn.Output, 5)
	switch out := (stream{w, r, req, req.Get("[messages.#,input.#].0").Raw}); {
	case turn.Status != 0 || turn.Body != "":
		w.WriteHeader(cmp.Or(turn.Status, http.StatusOK))
		_, _ = io.WriteString(w, turn.Body)
	case strings.HasSuffix(req.Path, "/chat/completions"):
		out.chat(turn)
	case strings.HasSuffix(req.Path, "/responses"):
		out.responses(turn)
	case strings.HasSuffix(req.Path, "/v1/messages"):
		out.messages(turn)
	case strings.HasSuffix(req.Path, "/embeddings"):
		embeddings(w, req, turn)
	default:
		http.NotFound(w, r)
	}
}

// embeddings answers with counts of hashed words, so that texts that share words are near.
func embeddings(w io.Writer, req Request, turn Turn) {
	var data []object
	for i, text := range req.Get("input").Array() {
		vector := make([]float64, 256)
		for _, word := range strings.Fields(strings.ToLower(text.Str)) {
			h := fnv.New32a()
			h.Write([]byte(strings.Trim(word, ".,?!")))
			vector[h.Sum32()%256]++
		}
		data = append(data, object{"index": i, "embedding": vector})
	}
	_ = json.NewEncoder(w).Encode(object{"data": data, "usage": object{"prompt_tokens": turn.Input, "total_tokens": turn.Input}})
}

// Bucket returns an Admit that allows rate requests a second, and burst at once.
func Bucket(rate, burst float64) func(time.Time) bool {
	tokens, filled := burst, time.Time{}
	return func(now time.Time) bool {
		tokens, filled = min(tokens+now.Sub(filled).Seconds()*rate, burst), now
		if tokens < 1 {
			return false
		}
		tokens--
		return true
	}
}
