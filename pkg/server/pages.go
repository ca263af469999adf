package server

import (
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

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
	parsed, err := template.New("").Funcs(template.FuncMap{"rendered": report.Rendered, "sentence": sentence, "withPage": withPage}).ParseFS(assets, "assets/*.html")
	return &pages{parsed}, err
}

func (p *pages) fragment(name string, data any) (template.HTML, error) {
	var text strings.Builder
	err := p.ExecuteTemplate(&text, name, data)
	return template.HTML(text.String()), err //nolint:gosec // the template has escaped it
}

func embedded(name string) string {
	text, _ := assets.ReadFile("assets/" + name) // the names are our own
	return string(text)
}

func style() string { return report.Style() + embedded("pages.css") }

func (p *pages) asset(w http.ResponseWriter, r *http.Request) error {
	switch r.PathValue("file") {
	case "pages.css":
		write(w, http.StatusOK, "text/css; charset=utf-8", style())
	case "pages.js":
		write(w, http.StatusOK, "text/javascript; charset=utf-8", embedded("morph.js")+embedded("drafts.js")+embedded("pages.js"))
	default:
		return refuse(http.StatusNotFound, "there is no such file")
	}
	return nil
}

// layout is what surrounds a page's content.
type layout struct {
	Title   string
	Person  *person // nil for a stranger
	Content template.HTML
}

func (s *Server) render(w http.ResponseWriter, r *http.Request, status int, name, title string, data any) error {
	content, err := s.pages.fragment(name, data)
	if err != nil {
		return err
	}
	page, err := s.pages.fragment("layout", layout{title, s.whoIs(r), content})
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

type errorView struct {
	Title, Text, Typed string
	Back, BackName     string
	Style              template.CSS // inline, as a host name that is refused gets no assets either
}

func (s *Server) errorPage(w http.ResponseWriter, r *http.Request, told *refusal) {
	var err error
	if told.status == http.StatusUnauthorized {
		err = s.render(w, r, told.status, "signin", "Sign in", s.askToSignIn(w, r))
	} else {
		view := errorView{Title: errorTitle(told.status), Text: told.text, Typed: told.typed, Style: template.CSS(style())} //nolint:gosec // our own files
		view.Back, view.BackName = wayBack(r, told.status)
		err = s.render(w, r, told.status, "error", view.Title, view)
	}
	if err != nil {
		s.writeError(w, r, err)
	}
}

func errorTitle(status int) string {
	switch status {
	case http.StatusNotFound:
		return "There is nothing here"
	case http.StatusForbidden:
		return "That is not allowed"
	case http.StatusConflict:
		return "That cannot be done now"
	case http.StatusRequestEntityTooLarge:
		return "That is too large"
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return "Please try again later"
	case http.StatusInternalServerError:
		return "Something went wrong"
	}
	return "That did not work"
}

// wayBack returns the nearest page that is likely to work. A visitor cannot open the server's own first page.
func wayBack(r *http.Request, status int) (path, name string) {
	here := r.URL.EscapedPath()
	switch {
	case isOwnPage(here) && r.Method == http.MethodPost && status != http.StatusNotFound:
		return r.URL.RequestURI(), "Back to the page"
	case strings.HasPrefix(here, "/runs"):
		return "/runs", "See all runs"
	case isOwnPage(here) && r.URL.RawQuery != "":
		return here, "Start again"
	}
	return "/", "Go to the first page"
}

// statusOf returns the status of a page that may show a refusal.
func statusOf(told *refusal) int {
	if told == nil {
		return http.StatusOK
	}
	return told.status
}

func capitalised(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// sentence writes an error's message as a page shows it.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	return capitalised(strings.TrimSuffix(text, ".")) + "."
}

func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprint(bytes, " bytes")
	}
	return fmt.Sprint(bytes>>20, " MiB")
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
