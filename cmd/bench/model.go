//go:build unix

package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// model is a loopback Chat Completions server. It takes slowRow over a prompt that says "the slow row".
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
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, reply)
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
