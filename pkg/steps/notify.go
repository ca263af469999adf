package steps

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/internal/backoff"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/steps/fetch"
	"braidrun/pkg/workflow"
)

// SlackVariable is the environment variable with the address of the channel slack, if the file declares none.
const SlackVariable = "SLACK_WEBHOOK_URL"

const (
	notifyLimit    = 15 * time.Second // of one attempt
	notifyAttempts = 3
	notifyWait     = time.Minute // the longest pause that a channel may ask for
	discordLimit   = 2000        // characters in one message
)

// Notify implements executor.Steps.
func (st *Steps) Notify(ctx context.Context, s *executor.Scope, name, message string) error {
	if err := st.Outbound.Message(name); err != nil {
		return err
	}
	shape, address, err := st.channel(s, name)
	if err != nil {
		return err
	}
	bodies := st.notifications(s, shape, message)
	if len(bodies) == 1 {
		return st.deliver(ctx, s, address, bodies[0])
	}
	for i, body := range bodies { // a resume goes on after the pieces that arrived
		_, err := s.Once(fmt.Sprintf("notify %s piece %d", name, i), message, func() (string, error) {
			return "", st.deliver(ctx, s, address, body)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (st *Steps) channel(s *executor.Scope, name string) (shape, address string, err error) {
	if channel, _ := s.Workflow().Notifications.Get(name); channel != nil {
		address, err = channel.URL.Expand(s.Value)
		return channel.Type, address, err
	}
	if name != "slack" {
		return "", "", fmt.Errorf("%w; declare it under notifications", executor.ErrNoChannel)
	}
	address, _ = st.LookupEnv(SlackVariable)
	if address == "" {
		return "", "", fmt.Errorf("%w; set %s, or declare it under notifications", executor.ErrNoChannel, SlackVariable)
	}
	return "slack", address, nil
}

// notifications returns the bodies to post. In each service's way, they keep the text from mentioning anyone.
func (st *Steps) notifications(s *executor.Scope, shape, message string) (bodies []string) {
	switch shape {
	case "slack":
		return []string{`{"text":` + jsontext.Quote(strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(message)) + `}`}
	case "discord":
		for rest := []rune(message); len(rest) > 0; rest = rest[min(len(rest), discordLimit):] {
			piece := string(rest[:min(len(rest), discordLimit)])
			bodies = append(bodies, `{"content":`+jsontext.Quote(piece)+`,"allowed_mentions":{"parse":[]}}`)
		}
		return bodies
	}
	failure, _ := s.Var(workflow.ErrorVariable)
	body, _ := jsontext.Marshal(struct { // strings always encode
		Message  string `json:"message"`
		Workflow string `json:"workflow"`
		Run      string `json:"run"`
		Step     string `json:"step,omitempty"`
		Error    string `json:"error,omitempty"`
	}{message, s.Workflow().Name, st.RunID, s.Path, st.Secrets.Masked(failure)})
	return []string{body}
}

// deliver posts a body, and tries again while that could help. It keeps the address out of its
// errors: a webhook's address is its password.
func (st *Steps) deliver(ctx context.Context, s *executor.Scope, address, body string) error {
	if parsed, err := url.Parse(strings.TrimSpace(address)); err != nil || parsed.Host == "" {
		return errors.New("its url is not a valid address")
	}
	request := fetch.Request{Method: http.MethodPost, URL: address, Body: body, Private: true,
		Header: http.Header{"Content-Type": {"application/json"}}, Stay: func(int) bool { return true }}
	pauses := backoff.Policy{Initial: time.Second / 2, Max: notifyWait}
	for attempt := 1; ; attempt++ {
		limited, cancel := context.WithTimeoutCause(ctx, notifyLimit, fmt.Errorf("no answer within %s", notifyLimit))
		reply, err := st.fetcher().Do(limited, request)
		cancel()
		if reply != nil && reply.OK() {
			return nil
		}
		mayPass, pause := fetch.MayPass(reply, err), max(pauses.After(attempt), reply.RetryAfter())
		if reply != nil {
			err = fmt.Errorf("it answered %d %s", reply.Status, http.StatusText(reply.Status))
		}
		if !mayPass || attempt == notifyAttempts || pause > notifyWait {
			return err
		}
		s.Emit(event.Event{Type: event.Log, Text: fmt.Sprintf("a message was not sent (%v); trying again in %s", err, pause)})
		if err := backoff.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
