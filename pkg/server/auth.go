package server

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/report"
	"braidrun/pkg/workflow"
)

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
		if s.holder(bearer(r)) == nil {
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
		if s.whoIs(r) == nil {
			return noToken()
		}
		return next(w, r)
	}
}

// person is someone who has shown a token.
type person struct {
	Name    string // empty for the token that names no one
	token   string
	session string // the id of a browser's
}

func (s *Server) people() []*person {
	people := []*person{{token: s.Token}}
	for name, token := range s.People {
		people = append(people, &person{Name: name, token: token})
	}
	return people
}

// holder returns whose token this is, or nil.
func (s *Server) holder(token string) *person {
	for _, p := range s.people() {
		if same(token, p.token) {
			return p
		}
	}
	return nil
}

// whoIs returns who sends a request, by its token or its session, or nil for a stranger.
func (s *Server) whoIs(r *http.Request) *person {
	if p := s.holder(bearer(r)); p != nil {
		return p
	}
	return s.sessionOf(r)
}

// signer returns the name that p's answer to a gate is recorded under. typed is the name that they give, if any.
func (s *Server) signer(p *person, gate report.Gate, typed string) (string, error) {
	if p.Name != "" && typed != "" && event.NameKey(typed) != event.NameKey(p.Name) {
		return "", refuse(http.StatusForbidden, "this token is that of %s, so it cannot answer as %.100q", p.Name, typed)
	}
	listed, admitted := gate.Admit(p.Name)
	if !admitted {
		return "", refuse(http.StatusForbidden, "only %s can answer %s, with a token of their own such as the server's BRAIDRUN_TOKEN_%s",
			workflow.OneOf(gate.Approvers), gate.Path, event.NameKey(gate.Approvers[0]))
	}
	for name := range s.People {
		if p.Name == "" && event.NameKey(name) == event.NameKey(typed) {
			return "", refuse(http.StatusForbidden, "%s has a token of their own; use it to answer under that name", name)
		}
	}
	return cmp.Or(listed, typed), nil
}
