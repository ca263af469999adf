package server

import (
	"embed"
	"html/template"
	"net/http"
	"strings"

	"braidrun/pkg/report"
)

//go:embed assets
var assets embed.FS

// pagePolicy lets a page run our one script and nothing else, whatever text it shows.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

const htmlType = "text/html; charset=utf-8"

type pages struct{ *template.Template }

func newPages() (*pages, error) {
	parsed, err := template.ParseFS(assets, "assets/*.html")
	return &pages{parsed}, err
}

func (p *pages) fragment(name string, data any) (template.HTML, error) {
	var text strings.Builder
	err := p.ExecuteTemplate(&text, name, data)
	return template.HTML(text.String()), err //nolint:gosec // the template has escaped it
}

func (p *pages) asset(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("file")
	text, _ := assets.ReadFile("assets/" + name) // only the two names below are answered
	switch name {
	case "pages.css":
		write(w, http.StatusOK, "text/css; charset=utf-8", report.Style()+string(text))
	case "pages.js":
		write(w, http.StatusOK, "text/javascript; charset=utf-8", string(text))
	default:
		return refuse(http.StatusNotFound, "there is no such file")
	}
	return nil
}

// layout is what surrounds a page's content.
type layout struct {
	Title    string
	SignedIn bool
	Content  template.HTML
}

func (s *Server) render(w http.ResponseWriter, r *http.Request, status int, name, title string, data any) error {
	content, err := s.pages.fragment(name, data)
	if err != nil {
		return err
	}
	page, err := s.pages.fragment("layout", layout{title, s.signedIn(r), content})
	if err == nil {
		writePage(w, status, string(page))
	}
	return err
}

func writePage(w http.ResponseWriter, status int, page string) {
	w.Header().Set(policyHeader, pagePolicy)
	w.Header().Set("Referrer-Policy", "same-origin")
	write(w, status, htmlType, page)
}

type signInView struct {
	Next  string
	Wrong bool
}

type errorView struct{ Title, Text string }

func (s *Server) errorPage(w http.ResponseWriter, r *http.Request, told *refusal) {
	name, title := "error", http.StatusText(told.status)
	var view any = errorView{title, told.text}
	if told.status == http.StatusUnauthorized {
		name, title, view = "signin", "Sign in", signInView{Next: r.URL.RequestURI()}
	}
	if err := s.render(w, r, told.status, name, title, view); err != nil {
		s.writeError(w, r, err)
	}
}

func (s *Server) homePage(w http.ResponseWriter, r *http.Request) error {
	var groups [][]Entry
	for _, e := range s.Entries() {
		if last := len(groups) - 1; last >= 0 && groups[last][0].Workflow == e.Workflow {
			groups[last] = append(groups[last], e)
		} else {
			groups = append(groups, []Entry{e})
		}
	}
	return s.render(w, r, http.StatusOK, "home", "Workflows", groups)
}
