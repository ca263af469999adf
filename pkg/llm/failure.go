package llm

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Halt is a bad key or spent credit. No later call of the run to that account is sent; see Client.Halted.
type Halt struct{ Cause string }

func (h *Halt) Error() string { return h.Cause }

// Overflow is a conversation that does not fit the model's context window. A shorter one may.
type Overflow struct{ Cause string }

func (o *Overflow) Error() string { return o.Cause }

// remedy is what to do about a failure.
type remedy int

const (
	giveUp remedy = iota
	tryAgain
	slowDown
	fixKey
	addCredit
	sendLess
)

// failure is a call that gave no usable reply. Errors of any other type are worth another try.
type failure struct {
	remedy remedy
	status int
	text   string
	wait   time.Duration // what the server asked for
	cut    bool          // the reply reached the limit on its tokens
}

func (f *failure) Unwrap() error {
	if f.remedy == sendLess {
		return &Overflow{f.Error()}
	}
	return nil
}

func (f *failure) Error() string {
	if f.status == 0 {
		return f.text
	}
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", f.status, f.text), ": ")
}

func truncated(empty bool) *failure {
	if empty {
		return &failure{cut: true, text: "the token limit was reached before any answer, as when reasoning uses it all; raise max_tokens"}
	}
	return &failure{cut: true, text: "the reply was cut off at the token limit; raise max_tokens or ask for less"}
}

func refused(why string) *failure {
	return &failure{text: strings.TrimSuffix("the model refused to answer: "+why, ": ")}
}

// maxErrorText keeps a proxy's error page from flooding the terminal.
const maxErrorText = 1000

// classify reads an error body of either wire. status is 0 for an error inside a stream.
func classify(status int, header http.Header, body string) *failure {
	doc := gjson.Parse(body)
	if doc.IsArray() {
		doc = doc.Get("0")
	}
	detail := doc.Get("error")
	f := &failure{status: status, wait: askedWait(header, detail)}
	f.text = strings.Join(strings.Fields(cmp.Or(detail.Get("message").Str, detail.Str, doc.Get("message").Str, body)), " ")
	if len(f.text) > maxErrorText {
		f.text = strings.ToValidUTF8(f.text[:maxErrorText], "") + "…"
	}
	labels := strings.ToLower(strings.Join([]string{detail.Get("code").String(), detail.Get("type").Str,
		detail.Get("details.error_code").Str, f.text}, " "))
	if status == 0 {
		status = int(detail.Get("code").Int())
	}
	switch {
	case status == http.StatusPaymentRequired,
		mentions(labels, "insufficient_quota", "spend_limit_reached", "billing_error", "billing_hard_limit", "credit balance is too low", "insufficient balance"):
		f.remedy = addCredit
	case status == http.StatusUnauthorized, mentions(labels, "invalid_api_key", "authentication_error", "api key not valid"):
		f.remedy = fixKey
	case mentions(labels, "request too large"): // more tokens than a minute allows: waiting cannot help
	case status == http.StatusTooManyRequests, mentions(labels, "rate_limit"):
		f.remedy = slowDown
	case mentions(labels, "context_length_exceeded", "maximum context length", "prompt is too long", "context window", "context size", "context limit"):
		f.remedy = sendLess
	case mentions(labels, "invalid_request_error") && status < 500:
	case status < 300, status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict:
		f.remedy = tryAgain
	}
	switch should := header.Get("X-Should-Retry"); {
	case should == "true" && f.remedy == giveUp:
		f.remedy = tryAgain
	case should == "false" && (f.remedy == tryAgain || f.remedy == slowDown):
		f.remedy = giveUp
	}
	return f
}

func mentions(text string, words ...string) bool {
	for _, word := range words {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// askedWait returns how long the server wants callers to stay away, or 0.
func askedWait(header http.Header, detail gjson.Result) time.Duration {
	const year = 365 * 24 * time.Hour // bounds the number, so that it cannot overflow
	number := func(text string, unit time.Duration) time.Duration {
		if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 {
			return max(time.Duration(min(n*float64(unit), float64(year))), time.Millisecond)
		}
		return 0
	}
	var untilDate time.Duration
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		untilDate = max(time.Until(date), 0)
	}
	return cmp.Or(number(header.Get("Retry-After-Ms"), time.Millisecond), number(header.Get("Retry-After"), time.Second), untilDate,
		number(strings.TrimSuffix(detail.Get("details.#.retryDelay|0").Str, "s"), time.Second))
}
