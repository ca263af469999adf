//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// model is a loopback Chat Completions server. It takes slowRow over a prompt that says "the slow row",
// and calls a tool N times for one that says "Please take N turns".
type model struct {
	*httptest.Server
	latency time.Duration
	rate    float64 // requests a second; 0 is no limit

	mu                sync.Mutex
	allowance         float64
	since             time.Time
	answered, refused int
}

const slowRow = 10 * time.Second

const reply = `data: {"choices":[{"index":0,"delta":{"role":"assistant","content":"positive"}}]}

data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":20,"completion_tokens":1}}

data: [DONE]

`

const toolCall = `data: {"choices":[{"index":0,"delta":{"role":"assistant","tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":"read_file","arguments":"{\"path\":\"notes/%[1]d.txt\"}"}}]}}]}

data: {"choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":20,"completion_tokens":1}}

data: [DONE]

`

// wholeReply is for a client that does not stream.
const wholeReply = `{"choices":[{"index":0,"message":{"role":"assistant","content":"positive"},"finish_reason":"stop"}],"usage":{"prompt_tokens":20,"completion_tokens":1,"total_tokens":21}}`

func startModel(latency time.Duration, rate float64) *model {
	m := &model{latency: latency, rate: rate, allowance: rate, since: time.Now()}
	m.Server = httptest.NewServer(m)
	return m
}

func (m *model) env() []string {
	return []string{"OPENAI_BASE_URL=" + m.URL + "/v1", "OPENAI_API_KEY=not-a-real-key", "BRAIDRUN_MODEL=openai/gpt-4o-mini"}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if !m.admit() {
		w.Header().Set("Retry-After", "1")
		http.Error(w, `{"error":{"message":"slow down","code":"rate_limit_exceeded"}}`, http.StatusTooManyRequests)
		return
	}
	time.Sleep(m.latency)
	if bytes.Contains(body, []byte("the slow row")) {
		time.Sleep(slowRow)
	}
	if !bytes.Contains(body, []byte(`"stream":true`)) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, wholeReply)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if taken := bytes.Count(body, []byte(`"tool_call_id"`)); taken < turnsAsked(body) {
		fmt.Fprintf(w, toolCall, taken)
		return
	}
	_, _ = io.WriteString(w, reply)
}

func turnsAsked(body []byte) (turns int) {
	if at := bytes.LastIndex(body, []byte("Please take ")); at >= 0 {
		_, _ = fmt.Fscanf(bytes.NewReader(body[at:]), "Please take %d turns", &turns)
	}
	return turns
}

// admit is a token bucket that holds one second's worth.
func (m *model) admit() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.allowance, m.since = min(m.rate, m.allowance+now.Sub(m.since).Seconds()*m.rate), now
	if m.rate > 0 && m.allowance < 1 {
		m.refused++
		return false
	}
	m.allowance--
	m.answered++
	return true
}
