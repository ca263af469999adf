package llm

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// maxErrorText keeps a proxy's error page from flooding the terminal.
const maxErrorText = 1000

// classify reads an error body of any wire. status is 0 for an error inside a stream.
func classify(status int, header http.Header, body string) *failure {
	detail := errorIn(gjson.Parse(body))
	f := &failure{status: status, fromServer: true, wait: askedWait(header, detail)}
	outer := cmp.Or(wordsOf(detail), body)
	f.text = outer
	codes := detail.Get("[code,type,status,details.error_code,details.#.reason,details.#.violations.#.quotaId,innererror.code]").Raw
	// A gateway keeps the error of the provider behind it.
	if raw := detail.Get("metadata.raw").String(); raw != "" {
		inner := errorIn(gjson.Parse(raw))
		f.text += ": " + strings.TrimPrefix(detail.Get("metadata.provider_name").Str+": ", ": ") + cmp.Or(wordsOf(inner), raw)
		if detail.Get("metadata.is_byok").Type != gjson.False { // otherwise the key and the credit are the gateway's own
			outer, codes = f.text, codes+inner.Get("[code,type]").Raw
		}
	}
	f.remedy = remedyFor(cmp.Or(status, codeStatus(detail)), strings.ToLower(codes+" "+outer), strings.ToLower(codes+" "+f.text))
	switch should := header.Get("X-Should-Retry"); {
	case should == "true" && f.remedy == giveUp:
		f.remedy = tryAgain
	case should == "false" && (f.remedy == tryAgain || f.remedy == slowDown):
		f.remedy = giveUp
	}
	f.text = strings.Join(strings.Fields(f.text), " ")
	if len(f.text) > maxErrorText {
		f.text = strings.ToValidUTF8(f.text[:maxErrorText], "") + "…"
	}
	return f
}

// codeStatus returns the HTTP status that an error inside a stream gives as its code, or 0.
func codeStatus(detail gjson.Result) int {
	if code := detail.Get("code").Int(); code < 600 {
		return int(code)
	}
	return 0
}

// errorIn finds the error in a body, among the shapes that servers give it.
func errorIn(doc gjson.Result) gjson.Result {
	if doc.IsArray() {
		doc = doc.Get("0")
	}
	for _, path := range [...]string{"error", "response.error", "choices.0.error", "errors.0", "base_resp"} {
		if detail := doc.Get(path); detail.IsObject() || detail.Str != "" && !doc.Get("message").Exists() {
			return detail
		}
	}
	return doc
}

// failed reports whether a piece of a reply with a good status is an error.
func failed(piece gjson.Result) bool {
	kind := piece.Get("type").Str
	return piece.Get("error").Type != gjson.Null || kind == "error" || kind == "response.failed" || piece.Get("object").Str == "error" ||
		piece.Get("choices.0.error").IsObject() || piece.Get("base_resp.status_code").Int() != 0
}

// wordsOf returns what an error says, with the fields that it blames.
func wordsOf(detail gjson.Result) string {
	if detail.Type == gjson.String {
		return detail.Str
	}
	text := cmp.Or(detail.Get("message").Str, detail.Get("Message").Str, detail.Get("detail").Str, detail.Get("status_msg").Str)
	// A validator's list also repeats the request, which is left out.
	for _, fault := range detail.Get("[detail,message.detail]|@flatten").Array() {
		if said := fault.Get("msg").Str; said != "" {
			var place []string
			for _, part := range fault.Get("loc").Array() {
				place = append(place, part.String())
			}
			text += "; " + strings.Join(place, ".") + ": " + said
		}
	}
	if inner := detail.Get("innererror.message").Str; inner != "" {
		text += ": " + inner
	}
	if param := detail.Get("param").Str; text != "" && param != "None" && !strings.Contains(text, param) {
		text += " (param: " + param + ")"
	}
	return strings.TrimPrefix(text, "; ")
}

// remedyFor goes by words before the status, which differs among providers for the same fault.
// account is what was said of the user's own account, and all is everything that was said.
func remedyFor(status int, account, all string) remedy {
	switch {
	case status == http.StatusTooManyRequests && mentions(account, "error-code#token-limit"): // DashScope's limit by the minute, in OpenAI's words for spent credit
		return slowDown
	case status == http.StatusPaymentRequired, outOfCredit(status, account):
		return addCredit
	case status == http.StatusUnauthorized, mentions(account, "invalid_api_key", "api_key_invalid", "authentication_error", "api key not valid", "api key expired",
		"invalid api key", "incorrect api key", "invalid x-api-key", "reported as leaked", "login fail", "invalid subscription key",
		"security token included in the request", "account_deactivated", "organization has been disabled",
		"pass a valid api key", "invalid auth key", "expired_key", "token has expired"),
		status == http.StatusForbidden && mentions(account, "authentication failed", "authorization failed", "invalid token", "key is invalid", "suspended", "revoked"):
		return fixKey
	case mentions(account, "perday", "free-models-per-day", "too many tokens per day"):
		return waitADay
	case mentions(all, "request too large"): // more tokens than a minute allows: waiting cannot help
		return sendLess
	case status == http.StatusTooManyRequests, mentions(all, "rate_limit"):
		return slowDown
	case status == http.StatusRequestEntityTooLarge, mentions(all, "context_length_exceeded", "maximum context length", "context window", "contextwindowexceeded",
		"context size", "context limit", "model's context length", "context length of only", "context overflow", "prompt is too long", "prompt too long", "input is too long", "input too long",
		"exceeds the maximum number of tokens", "input tokens exceed", "exceeded model token limit", "range of input length", "maximum prompt length",
		"reduce the length of the messages", "prompt exceeds max length", "greater than the context length", "maximum model length", "prompt token count of",
		"`inputs` tokens + `max_new_tokens`", "max_tokens must be at least 1, got -", "exceeds the context length", "while limit is"):
		return sendLess
	case mentions(all, "invalid_request_error", "invalid_prompt") && status < 500:
		return giveUp
	case status < 300, status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return tryAgain
	}
	return giveUp
}

func outOfCredit(status int, said string) bool {
	// These words mean spent credit at OpenAI, but at Gemini often only a limit by the minute.
	quota := strings.Contains(said, "exceeded your current quota") && !mentions(said, "resource_exhausted", "limit: ", "rate-limits")
	zero := mentions(said+" ", "limit: 0,", "limit: 0 ", "limit: 0. ", "limit: 0\n", "limit 0,", "quota of 0 ")
	// With a 429, these are limits that pass.
	lasting := status != http.StatusTooManyRequests && mentions(said, "usage limit", "monthly limit")
	return quota || zero || lasting || mentions(said, "insufficient_quota", "exceeded_current_quota", "monthly quota",
		"spend_limit", "spend limit", "spending limit", "spending cap", "api usage limit", "usage_limit_reached", "key limit exceeded",
		"budget_exceeded", "budget has been exceeded", "exceededbudget",
		"billing_error", "billing_hard_limit", "billing hard limit", "billing_not_active", "billing_disabled",
		"credit balance is too low", "insufficient balance", "insufficient_balance", "insufficient credit", "insufficient funds",
		"credits are depleted", "out of credits", "credit limit", "used all available credits", "arrearage", "余额不足",
		"freetieronly", "blocked_api_access", "your limit will reset at")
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
