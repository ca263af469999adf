package fetch

import (
	"crypto/tls"
	"errors"
	"net/http"
	"strconv"
	"time"
)

// lasting marks a failure that the same request would meet again.
type lasting struct{ error }

func (l lasting) Unwrap() error { return l.error }

// MayPass reports whether a request that failed could succeed later. Give it what Do returned.
func MayPass(reply *Reply, err error) bool {
	if err != nil {
		_, lasts := errors.AsType[lasting](err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !lasts && !untrusted
	}
	switch reply.Status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	}
	return reply.Status >= 500 || reply.Header.Get("Retry-After") != ""
}

// RetryAfter returns how long the server asks callers to stay away, or 0. The reply may be nil.
func (r *Reply) RetryAfter() time.Duration {
	if r == nil {
		return 0
	}
	const year = 365 * 24 * time.Hour // bounds the number, so that it cannot overflow
	text := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, year.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(r.Header.Get("Date")) // the server's clock may differ from ours
	if err != nil {
		now = time.Now()
	}
	return max(until.Sub(now), 0)
}
