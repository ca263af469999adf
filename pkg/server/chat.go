package server

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
)

// conversationParameter names a conversation in a URL. To know its id is what gives access to it.
const conversationParameter = "conversation"

// conversationID returns the id that a request names, or a new one.
func conversationID(r *http.Request) (string, error) {
	id := cmp.Or(r.URL.Query().Get(conversationParameter), rand.Text())
	if len(id) < 16 || len(id) > 200 {
		return "", refuse(http.StatusBadRequest, "a conversation's id has 16 to 200 characters; leave it out to start a new one")
	}
	return id, nil
}

func (s *Server) actOnChat(w http.ResponseWriter, r *http.Request, v visit) error {
	id, err := conversationID(r)
	if err != nil {
		return err
	}
	var sent submission
	arrived := s.now()
	if sent.fields, err = s.readFields(w, r, true); err != nil {
		return err
	}
	var events *stream
	if says(r, "Accept", streamType) {
		events = newStream()
	}
	var j *job // stays nil for the second click of a double click
	var run string
	switch act := r.URL.Query().Get("act"); act {
	case "stop":
		return s.stopReply(w, r, v, id)
	case "", "retry":
		v.dropBlanks(sent.fields, !fromProgram(r))
		run, err = s.startOnce(r, arrived, sent, func() (*job, error) {
			j, err = s.takeTurn(v, id, sent, act == "retry", newDraft(v.trigger, events))
			return j, err
		})
	default:
		err = refuse(http.StatusBadRequest, "?act= must be stop or retry")
	}
	if _, refused := errors.AsType[*refusal](err); refused && !fromProgram(r) {
		return s.showChat(w, r, v, id, sent.fields, s.explain(w, r, err))
	} else if err != nil {
		return err
	}
	if fromProgram(r) {
		return answerTurn(w, r, j, events, func() any { return chatAnswer{id, v.show(endOf(j.run.ID, &j.state))} })
	}
	c, err := s.withConversation(v.conversationKey(id), nil)
	if err != nil {
		return err
	}
	s.rememberChat(w, r, v, id, c.last().Message)
	// The page's script follows the reply by itself.
	if !fromScript(r) {
		s.awaitRun(r.Context(), run, scriptlessWait)
	}
	return seeOther(w, v.path(conversationParameter, id))
}

// scriptlessWait is how long a browser with no JavaScript waits for a reply, before it gets the page with Stop.
const scriptlessWait = 15 * time.Second

type chatAnswer struct {
	Conversation string `json:"conversation"`
	outcome
}

func answerTurn(w http.ResponseWriter, r *http.Request, j *job, events *stream, result func() any) error {
	if events != nil {
		events.relay(w, r, j, result)
	} else if j.await(r.Context()) {
		return writeJSON(w, endOf(j.run.ID, &j.state).httpStatus(), result())
	}
	return nil
}

// takeTurn starts the run that answers a message. A retry takes the place of the last turn, which has failed.
func (s *Server) takeTurn(v visit, id string, sent submission, retry bool, reply *draft) (j *job, err error) {
	key := v.conversationKey(id)
	_, err = s.withConversation(key, func(c *conversation) (err error) {
		last := c.last()
		switch {
		case last.Reply.Going():
			return refuse(http.StatusConflict, "the last message has no reply yet; wait for it, or stop it")
		case retry && !last.Reply.Failed():
			return refuse(http.StatusConflict, "there is no failed reply to try again")
		case retry:
			sent.fields = map[string]string{workflow.MessageVariable: last.Message}
			maps.Copy(sent.fields, c.Inputs)
			c.Turns = c.Turns[:len(c.Turns)-1]
		}
		message := sent.fields[workflow.MessageVariable]
		if err := v.checkInputs(sent, workflow.MessageVariable); err != nil {
			return err
		} else if strings.TrimSpace(message) == "" {
			return refuse(http.StatusBadRequest, `the field "message" is required`)
		}
		o := v.order(sent)
		o.id, o.conversation, o.draft, o.sinks = store.NewID(), digest(key), reply, []event.Sink{reply.apply}
		if o.variables[workflow.HistoryVariable], err = c.history(); err != nil {
			return err
		}
		mark := s.folder.path(awaited, o.id)
		if err := os.WriteFile(mark, []byte(key), 0o600); err != nil {
			return err
		}
		if j, err = s.acceptVisit(v, o); err != nil {
			_ = os.Remove(mark) // keepReplies removes one that stays
			return err
		}
		c.Turns, c.Inputs = append(c.Turns, turn{j.run.Masked(message), outcome{Status: event.Pending, Run: o.id}}), map[string]string{}
		for name, value := range sent.fields {
			if name != workflow.MessageVariable {
				c.Inputs[name] = j.run.Masked(value)
			}
		}
		return nil
	})
	return j, err
}

func (s *Server) stopReply(w http.ResponseWriter, r *http.Request, v visit, id string) error {
	c, err := s.withConversation(v.conversationKey(id), nil)
	if err != nil {
		return err
	}
	if reply := c.last().Reply; reply.Going() {
		// A refusal means that it has ended meanwhile, which the page shows.
		err := s.cancel(r.Context(), reply.Run)
		if _, refused := errors.AsType[*refusal](err); err != nil && !refused {
			return err
		}
	}
	return seeOther(w, v.path(conversationParameter, id))
}
