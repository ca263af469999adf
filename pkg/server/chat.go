package server

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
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

type chatView struct {
	heading
	Action, Fresh string
	Turns         []turn
	Open          bool // some reply is still to come
}

func (s *Server) chatPage(w http.ResponseWriter, r *http.Request, v visit) error {
	id, err := conversationID(r)
	if err != nil {
		return err
	}
	c, err := s.withConversation(v, id, nil)
	if err != nil {
		return err
	}
	view := chatView{heading: v.heading(c.Inputs), Action: v.path(conversationParameter, id), Fresh: v.path(), Turns: []turn{}}
	for _, t := range c.Turns {
		view.Turns, view.Open = append(view.Turns, turn{t.Message, v.show(t.Reply)}), view.Open || t.Reply.Open()
	}
	if fromProgram(r) {
		return writeJSON(w, http.StatusOK, conversation{Turns: view.Turns})
	}
	return s.render(w, r, http.StatusOK, "chat", view.Name, view)
}

type chatAnswer struct {
	Conversation string `json:"conversation"`
	outcome
}

func (s *Server) sendMessage(w http.ResponseWriter, r *http.Request, v visit) error {
	id, err := conversationID(r)
	if err != nil {
		return err
	}
	fields, err := s.readFields(w, r, true)
	if err == nil {
		err = v.checkInputs(fields, workflow.MessageVariable)
	}
	if err != nil {
		return err
	}
	o := v.order(fields)
	var events *stream
	if says(r, "Accept", streamType) {
		events = newStream()
		o.sinks = append(o.sinks, relayReply(v.flow.Plan, v.Trigger, events))
	}
	j, err := s.takeTurn(v, id, o)
	if err != nil {
		return err
	}
	result := func() any {
		// Kept at once, so that the reply outlives a record that is pruned.
		if _, err := s.withConversation(v, id, nil); err != nil {
			s.Log("%s: %v", v.path(), err)
		}
		return chatAnswer{id, v.show(endOf(j.run.ID, &j.state))}
	}
	switch {
	case events != nil:
		events.relay(w, r, j, result)
	case !j.await(r.Context()):
	case fromProgram(r):
		return writeJSON(w, httpStatus(j.state.Status), result())
	default:
		return seeOther(w, v.path(conversationParameter, id))
	}
	return nil
}

// takeTurn starts the run that answers a message.
func (s *Server) takeTurn(v visit, id string, o order) (j *job, err error) {
	message := o.variables[workflow.MessageVariable]
	if strings.TrimSpace(message) == "" {
		return nil, refuse(http.StatusBadRequest, `the field "message" is required`)
	}
	_, err = s.withConversation(v, id, func(c *conversation) (err error) {
		if c.busy() {
			return refuse(http.StatusConflict, "the last message has no reply yet; wait for it")
		}
		if o.variables[workflow.HistoryVariable], err = c.history(); err != nil {
			return err
		}
		if j, err = s.accept(o); err != nil {
			return err
		}
		c.Turns, c.Inputs = append(c.Turns, turn{message, outcome{Status: event.Pending, Run: j.run.ID}}), o.variables
		delete(c.Inputs, workflow.MessageVariable)
		delete(c.Inputs, workflow.HistoryVariable)
		return nil
	})
	return j, err
}

// delta is more of a reply. With no text, it withdraws what came before.
type delta struct {
	Text string `json:"text"`
}

// relayReply passes on a model's words as they arrive, if they are the result and not a step towards it.
func relayReply(p *plan.Plan, t *workflow.Trigger, events *stream) event.Sink {
	speakers := speakers(p, t)
	return func(e *event.Event) error {
		if (e.Type == event.Delta || e.Type == event.StepRetrying) && speakers[e.Path] {
			return events.send("delta", delta{e.Text})
		}
		return nil
	}
}

// speakers returns the paths of the agent steps whose output, as it is, becomes the result. A draft
// that another step goes on to check or rewrite is never among them.
func speakers(p *plan.Plan, t *workflow.Trigger) map[string]bool {
	excluded := p.Enter(t).Excluded
	responds := slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { return n.Step.Response != nil && !excluded[n] })
	paths := map[string]bool{}
	for _, n := range p.Nodes {
		step := n.Step
		if _, isAgent := step.Kind.(*workflow.Prompt); !isAgent || step.Structured != nil || step.Repeat != nil {
			continue
		}
		// What only handles its failure, or only waits its turn, does not take its place as the result.
		next := slices.DeleteFunc(slices.Clone(n.Out), func(after *plan.Node) bool {
			return excluded[after] || !slices.ContainsFunc(after.In, func(e plan.Edge) bool {
				return e.From == n && e.Blocks() && e.Kind&(plan.OnFailure|plan.Rollback) == 0
			})
		})
		if !responds && len(next) == 0 || len(next) == 1 && repeats(next[0], n) {
			paths[event.Child("", n.Name)] = true
		}
	}
	return paths
}

// repeats reports whether a step is a response that gives the whole output of n, come what may.
func repeats(response, n *plan.Node) bool {
	step := response.Step
	if step.Response == nil || step.Has("condition") || step.Gated() || slices.ContainsFunc(response.In, func(e plan.Edge) bool { return e.From != n }) {
		return false
	}
	ref := step.Response.Body.Template.Only()
	return ref != nil && (ref.Source == template.Output || ref.Source == template.Bare) && ref.Name == n.Name && len(ref.Path) == 0
}
