package server

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/terminal"
	"braidrun/pkg/workflow"
)

const (
	// quietAfter is how long a run may do nothing before its chat says so.
	quietAfter = 10 * time.Second
	// keptChats is how many of a visitor's chats are listed.
	keptChats     = 50
	visitorLength = 365 * 24 * time.Hour
)

type chatView struct {
	heading
	Action, Fresh string
	Draft         string // what the browser keeps typed text under
	Message       string
	Turns         []turnView
	Earlier       []chatLink
	Going         bool   // a reply is being written
	Refresh       int    // milliseconds until the page should look again; 0 if no reply is to come
	RefreshURL    string // leaves out the turns that will not change
}

type turnView struct {
	turn
	Same    bool // the page that asks has it already
	Last    bool
	Partial string // the reply so far
}

func (s *Server) chatPage(w http.ResponseWriter, r *http.Request, v visit) error {
	id, err := conversationID(r)
	if err != nil {
		return err
	}
	return s.showChat(w, r, v, id, s.takeKept(r, v.person), nil)
}

func (s *Server) showChat(w http.ResponseWriter, r *http.Request, v visit, id string, typed map[string]string, told *refusal) error {
	c, err := s.withConversation(v.conversationKey(id), nil)
	if err != nil {
		return err
	}
	if fromProgram(r) {
		shown := conversation{Turns: []turn{}}
		for _, t := range c.Turns {
			shown.Turns = append(shown.Turns, turn{t.Message, v.show(t.Reply)})
		}
		return writeJSON(w, http.StatusOK, shown)
	}
	if len(typed) == 0 {
		typed = c.Inputs
	}
	view := chatView{heading: v.heading(typed, told), Action: v.path(conversationParameter, id), Fresh: v.path(), Draft: v.path(),
		Message: typed[workflow.MessageVariable], Earlier: s.earlierChats(r, v, id)}
	known, _ := strconv.Atoi(r.URL.Query().Get("from")) // with none, every turn is sent
	for i, t := range c.Turns {
		shown := turnView{turn: turn{t.Message, v.show(t.Reply)}, Same: i < known, Last: i == len(c.Turns)-1}
		if t.Reply.Open() && view.Refresh == 0 {
			view.Refresh, view.RefreshURL = 2000, v.path(conversationParameter, id, "from", strconv.Itoa(i))
		}
		if t.Reply.Going() {
			view.Refresh, view.Going = 200, true
			s.addDraft(&shown, t.Reply.Run)
		}
		view.Turns, view.Draft = append(view.Turns, shown), view.Action
	}
	return s.render(w, r, statusOf(told), "chat", view.Name, view)
}

// addDraft shows how far a reply has come, if this process writes it.
func (s *Server) addDraft(shown *turnView, run string) {
	j := s.queue.find(run)
	if j == nil || j.draft == nil || shown.Reply.Status != event.Running {
		return
	}
	var heard time.Time
	shown.Partial, heard = j.draft.read()
	if quiet := s.now().Sub(heard); quiet >= quietAfter {
		shown.Reply.Note = "Not finished. Nothing new for " + quiet.Truncate(time.Second).String() + "…"
	} else if shown.Partial != "" {
		shown.Reply.Note = "Still writing…"
	}
}

// chatLink is one of a visitor's conversations.
type chatLink struct {
	Path    string    `json:"path"`
	Title   string    `json:"title"`
	Started time.Time `json:"started"`
}

func (s *Server) visitorCookie() string { return s.cookieName() + "_visitor" }

// visitorKey keeps apart the chats of people who sign in at one browser.
func (v visit) visitorKey(browser string) string {
	if v.person == nil {
		return v.conversationKey(browser)
	}
	return v.conversationKey(browser) + "\x00" + v.person.Name
}

// earlierChats returns the browser's other conversations, the latest first.
func (s *Server) earlierChats(r *http.Request, v visit, id string) (links []chatLink) {
	if cookie, err := r.Cookie(s.visitorCookie()); err == nil {
		_ = s.folder.read(visitors, v.visitorKey(cookie.Value), &links) // the chat works without them, and rememberChat reports the fault
	}
	current := v.path(conversationParameter, id)
	return slices.DeleteFunc(links, func(l chatLink) bool { return l.Path == current })
}

func (s *Server) rememberChat(w http.ResponseWriter, r *http.Request, v visit, id, message string) {
	browser := rand.Text()
	if cookie, err := r.Cookie(s.visitorCookie()); err == nil && len(cookie.Value) == len(browser) {
		browser = cookie.Value
	}
	setCookie(w, r, s.visitorCookie(), browser, visitorLength)
	key, link := v.visitorKey(browser), chatLink{v.path(conversationParameter, id), terminal.Fit(message, 80), s.now()}
	err := s.folder.locked(visitors, key, func() error {
		var links []chatLink
		if err := s.folder.read(visitors, key, &links); err != nil || slices.ContainsFunc(links, func(l chatLink) bool { return l.Path == link.Path }) {
			return err
		}
		return s.folder.write(visitors, key, slices.Insert(links[:min(len(links), keptChats-1)], 0, link))
	})
	if err != nil {
		s.Log("%s: %v", v.path(), err)
	}
}
