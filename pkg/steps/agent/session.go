package agent

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/event"
	"braidrun/pkg/llm"
	"braidrun/pkg/workflow"
)

// exchange is a prompt and its answer, and a line of a session's file.
type exchange struct {
	Run    string   `json:"run"`
	Step   string   `json:"step"`
	Apart  []string `json:"apart,omitempty"` // see Place
	Prompt string   `json:"prompt"`
	Answer string   `json:"answer"`
}

func (e *exchange) same(other *exchange) bool { return e.Run == other.Run && e.Step == other.Step }

// beside orders two exchanges in different items that ran at the same time, and is 0 for any others.
func (e *exchange) beside(other *exchange) int {
	if e.Run != other.Run {
		return 0
	}
	for i := range min(len(e.Apart), len(other.Apart)) {
		if a, b := e.Apart[i], other.Apart[i]; a != b {
			if event.Parent(a) != event.Parent(b) {
				break
			}
			return cmp.Or(len(a)-len(b), strings.Compare(a, b))
		}
	}
	return 0
}

// session is a history. Its file is only ever appended to, so runs may share it.
type session struct {
	file string
	load func() error

	mu        sync.Mutex
	exchanges []*exchange
}

// insert keeps the history the same at every -j: items go in index order, and a step that is run
// again takes the place of its earlier self. No exchange before first is of the same run.
func (s *session) insert(e *exchange, first int) {
	at := len(s.exchanges)
	for i, old := range slices.Backward(s.exchanges) {
		if i < first {
			break
		}
		if old.same(e) {
			s.exchanges[i] = e
			return
		}
		if old.beside(e) > 0 {
			at = i
		}
	}
	s.exchanges = slices.Insert(s.exchanges, at, e)
}

func (s *session) read() error {
	data, err := os.ReadFile(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	firsts := map[string]int{} // by run: where its exchanges begin
	for line := range bytes.Lines(data) {
		// A line that a crash cut short belongs to a step that did not finish.
		e := new(exchange)
		if json.Unmarshal(line, e) != nil {
			continue
		}
		if _, known := firsts[e.Run]; !known {
			firsts[e.Run] = len(s.exchanges)
		}
		s.insert(e, firsts[e.Run])
	}
	return err
}

// before returns what a step may know: neither its own earlier self, what came after that, nor items beside it.
func (s *session) before(e *exchange) (seen []*exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, old := range s.exchanges {
		if old.same(e) {
			break
		}
		if old.beside(e) == 0 {
			seen = append(seen, old)
		}
	}
	return seen
}

// EndRow drops the sessions that only a batch's row had. Their files stay.
func (r *Runtime) EndRow(row string) { r.rows.Delete(row) }

// sessionsOf returns where the sessions of one execution are kept.
func (r *Runtime) sessionsOf(execution string) *sync.Map {
	if !strings.HasPrefix(execution, "[") {
		return &r.sessions
	}
	row, _, _ := strings.Cut(execution, "/")
	own, _ := r.rows.LoadOrStore(row, &sync.Map{})
	return own.(*sync.Map)
}

func (r *Runtime) session(dir, name string) (*session, error) {
	return openSession(&r.sessions, dir, name)
}

func openSession(open *sync.Map, dir, name string) (*session, error) {
	// The name is the user's text, so the file gets a harmless likeness of it.
	s := &session{file: filepath.Join(dir, fmt.Sprintf("%.40s-%.6x.jsonl", workflow.Word(name), sha256.Sum256([]byte(name))))}
	s.load = sync.OnceValue(s.read)
	shared, _ := open.LoadOrStore(s.file, s)
	s = shared.(*session)
	return s, s.load()
}

// thread is one step's use of a session. A nil one remembers nothing.
type thread struct {
	rt      *Runtime
	session *session
	own     exchange
	seen    []*exchange
}

func (a *Agent) thread(q Question) (*thread, error) {
	x := &expander{render: a.step.Render}
	id, restore, dir := x.text(a.SessionID), x.text(a.RestoreSessionID), a.place.SessionDir
	if root := x.text(a.HistoryRoot); root != "" {
		dir = within(a.place.WorkDir, root)
	}
	shared := dir
	if a.place.Conversation != "" {
		dir = filepath.Join(dir, "conversations", a.place.Conversation)
	}
	// Mock answers must not reach a later, real run.
	if x.err != nil || a.noHistory || a.rt.Client.Mocked() {
		return nil, x.err
	}
	t := &thread{rt: a.rt, own: exchange{Run: a.rt.RunID, Step: a.place.Path + q.Suffix + q.Key, Apart: a.place.Apart}}
	var err error
	switch strategy := a.SessionStrategy.Text; {
	case strategy == "fixed" && id != "":
		t.session, err = a.rt.session(dir, id)
	case strategy == "fixed" && !a.SessionID.Blank():
		err = errors.New("its session_id is empty") // callers that lack an id must not share one history
	case strategy == "fixed" || strategy == "per_agent":
		t.session, err = a.rt.session(dir, a.place.Workflow+"/"+a.Name)
	case strategy == "per_execution":
		t.session, err = openSession(a.rt.sessionsOf(a.place.Execution), filepath.Join(a.rt.RunDir, "sessions"), a.Name+"/"+a.place.Execution)
	}
	if err == nil && restore != "" {
		var earlier *session
		earlier, err = a.rt.session(dir, restore)
		if earlier != t.session {
			t.seen = earlier.before(&t.own)
			// Only the workflow's author, and no visitor, can name a history from outside the conversation.
			if err == nil && t.seen == nil && dir != shared && a.RestoreSessionID.Static() {
				earlier, err = a.rt.session(shared, restore)
				t.seen = earlier.before(&t.own)
			}
		}
	}
	if t.session != nil {
		t.seen = append(t.seen, t.session.before(&t.own)...)
	}
	if most := a.limits.history; most > 0 {
		t.seen = t.seen[max(len(t.seen)-most/2, 0):]
	}
	return t, err
}

func (t *thread) messages() (all []llm.Message) {
	if t == nil {
		return nil
	}
	for _, e := range t.seen {
		all = append(all, llm.Message{Role: llm.User, Text: e.Prompt}, llm.Message{Role: llm.Assistant, Text: e.Answer})
	}
	return all
}

// add keeps an exchange, with secrets masked: the history must read the same after a resume.
func (t *thread) add(prompt, answer string) error {
	if t == nil || t.session == nil {
		return nil
	}
	s, e := t.session, t.own
	e.Prompt, e.Answer = t.rt.Host.Secrets.Masked(prompt), t.rt.Host.Secrets.Masked(answer)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.insert(&e, 0)
	if err := appendLine(s.file, &e); err != nil {
		return fmt.Errorf("cannot save the session: %w", err)
	}
	return nil
}

func appendLine(file string, e *exchange) error {
	line, err := json.Marshal(e)
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(file), 0o700)); err != nil {
		return err
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// The line end goes first, so that a line cut short by a crash cannot swallow this one.
	_, err = f.Write(append([]byte{'\n'}, line...))
	return cmp.Or(err, f.Close())
}
