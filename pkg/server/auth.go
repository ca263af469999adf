package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const sessionLength = 7 * 24 * time.Hour

// sign returns the HMAC-SHA256 of the parts, in hex.
func sign(key string, parts ...string) string {
	mac := hmac.New(sha256.New, []byte(key))
	for _, part := range parts {
		mac.Write([]byte(part))
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// same compares with a secret in a time that shows neither its bytes nor its length.
func same(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return hmac.Equal(a[:], b[:]) && secret != ""
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// bearing lets through only a request with the token. A cookie does not count.
func (s *Server) bearing(next route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !same(bearer(r), s.Token) {
			return noToken()
		}
		return next(w, r)
	}
}

func noToken() error {
	return refuse(http.StatusUnauthorized, "the token is missing or wrong; send the header Authorization: Bearer TOKEN")
}

// private lets through a request with the token or a session.
func (s *Server) private(next route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !s.signedIn(r) {
			return noToken()
		}
		return next(w, r)
	}
}

// cookieName differs by token: a browser shares cookies among all the ports of a host.
func (s *Server) cookieName() string { return "braidrun_" + sign(s.Token, "cookie")[:4] }

// session is a cookie's value. It holds its own end and no part of the token, so nothing is stored,
// and a new token ends every session.
func (s *Server) session(end string) string { return end + "." + sign(s.Token, "session ", end) }

func (s *Server) signedIn(r *http.Request) bool {
	if same(bearer(r), s.Token) {
		return true
	}
	cookie, err := r.Cookie(s.cookieName())
	if err != nil {
		return false
	}
	end, _, _ := strings.Cut(cookie.Value, ".")
	seconds, err := strconv.ParseInt(end, 10, 64)
	return err == nil && s.now().Unix() < seconds && same(cookie.Value, s.session(end))
}

func (s *Server) setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: s.cookieName(), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:") || says(r, "X-Forwarded-Proto", "https")})
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) error {
	fields, err := s.readFields(w, r, true)
	if err != nil {
		return err
	}
	next := fields["next"]
	if !isOwnPage(next) {
		next = "/"
	}
	if !same(strings.TrimSpace(fields["token"]), s.Token) {
		return s.render(w, r, http.StatusUnauthorized, "signin", "Sign in", signInView{Next: next, Wrong: true})
	}
	s.setCookie(w, r, s.session(strconv.FormatInt(s.now().Add(sessionLength).Unix(), 10)), int(sessionLength.Seconds()))
	return seeOther(w, next)
}

// isOwnPage keeps a sign-in from leading to another site.
func isOwnPage(path string) bool {
	return strings.HasPrefix(path, "/runs") || strings.HasPrefix(path, "/chat/") || strings.HasPrefix(path, "/form/")
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) error {
	s.setCookie(w, r, "", -1)
	return seeOther(w, "/")
}

func seeOther(w http.ResponseWriter, path string) error {
	w.Header().Set("Location", path)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}
