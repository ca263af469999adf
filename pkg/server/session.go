package server

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A session's cookie is END.ID.SIGNATURE. The token signs it, so a new token ends its sessions, and
// it counts only while the state folder has a file for the id, so signing out ends it too.

const sessionLength = 7 * 24 * time.Hour

// cookieName differs by state folder: a browser shares cookies among all the ports of a host.
func (s *Server) cookieName() string { return "braidrun_" + sign(s.secret, "cookie")[:4] }

func sessionCookie(token, end, id string) string {
	return end + "." + id + "." + sign(token, "session ", end, ".", id)
}

func (s *Server) sessionFile(id string) string { return s.folder.path(signIns, digest(id)) }

func (s *Server) sessionOf(r *http.Request) *person {
	cookie, err := r.Cookie(s.cookieName())
	if err != nil {
		return nil
	}
	end, rest, _ := strings.Cut(cookie.Value, ".")
	id, _, _ := strings.Cut(rest, ".")
	if seconds, err := strconv.ParseInt(end, 10, 64); err != nil || s.now().Unix() >= seconds {
		return nil
	}
	if _, err := os.Stat(s.sessionFile(id)); err != nil {
		return nil
	}
	for _, p := range s.people() {
		if same(cookie.Value, sessionCookie(p.token, end, id)) {
			p.session = id
			return p
		}
	}
	return nil
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:") || says(r, "X-Forwarded-Proto", "https")})
}

type signInView struct {
	Next  string
	Kept  string // the fields of a form that was sent after its session had ended
	Wrong bool
}

// askToSignIn returns the view for a request that came with no session.
func (s *Server) askToSignIn(w http.ResponseWriter, r *http.Request) signInView {
	view := signInView{Next: r.URL.RequestURI()}
	if r.Method != http.MethodPost {
		return view
	}
	if sent, err := s.readSubmission(w, r); err == nil {
		kept := url.Values{}
		for name, value := range sent.fields {
			kept.Set(name, value)
		}
		view.Kept = kept.Encode()
	}
	return view
}

// keptText is what someone had typed into a page when they were asked to sign in.
type keptText struct {
	page   string
	fields map[string]string
}

// takeKept returns, once, what p had typed into this page.
func (s *Server) takeKept(r *http.Request, p *person) map[string]string {
	if p == nil {
		return nil
	}
	if kept, ok := s.kept.LoadAndDelete(p.session); ok && kept.(keptText).page == r.URL.RequestURI() {
		return kept.(keptText).fields
	}
	return nil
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
	p := s.holder(strings.TrimSpace(fields["token"]))
	if p == nil {
		return s.render(w, r, http.StatusUnauthorized, "signin", "Sign in", signInView{Next: next, Kept: fields["kept"], Wrong: true})
	}
	s.forgetOldSessions()
	id, end := rand.Text(), strconv.FormatInt(s.now().Add(sessionLength).Unix(), 10)
	if err := os.WriteFile(s.sessionFile(id), nil, 0o600); err != nil {
		return err
	}
	if typed, _ := formFields(fields["kept"]); len(typed) > 0 {
		s.kept.Store(id, keptText{next, typed})
	}
	setCookie(w, r, s.cookieName(), sessionCookie(p.token, end, id), sessionLength)
	return seeOther(w, next)
}

func (s *Server) forgetOldSessions() {
	entries, _ := os.ReadDir(s.folder.path(signIns, "")) // without the folder, the sign-in fails and says why
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > sessionLength {
			_ = os.Remove(s.folder.path(signIns, entry.Name())) // its cookie has expired either way
		}
	}
}

// isOwnPage keeps a sign-in from leading to another site.
func isOwnPage(path string) bool {
	return slices.ContainsFunc([]string{"/runs", "/run/", "/chat/", "/form/"}, func(start string) bool { return strings.HasPrefix(path, start) })
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) error {
	if p := s.sessionOf(r); p != nil {
		if err := os.Remove(s.sessionFile(p.session)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	setCookie(w, r, s.cookieName(), "", -time.Second)
	return seeOther(w, "/")
}
