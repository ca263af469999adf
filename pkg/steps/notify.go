package steps

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
)

// SlackVariable is the environment variable with the address of the channel slack, if the file declares none.
const SlackVariable = "SLACK_WEBHOOK_URL"

const (
	notifyLimit  = 15 * time.Second
	discordLimit = 2000 // characters in one message
)

// Notify implements executor.Steps.
func (st *Steps) Notify(ctx context.Context, s *executor.Scope, name, message string) (err error) {
	shape, address := "slack", ""
	if channel, _ := s.Workflow().Notifications.Get(name); channel != nil {
		shape = channel.Type
		if address, err = s.Render(channel.URL); err != nil {
			return err
		}
	} else if name != "slack" {
		return errors.New("declare the channel under notifications")
	} else if address, _ = st.LookupEnv(SlackVariable); address == "" {
		return errors.New("set " + SlackVariable + ", or declare the channel under notifications")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, notifyLimit, fmt.Errorf("no answer within %s", notifyLimit))
	defer cancel()
	for _, body := range st.notifications(s, shape, message) {
		if err := st.post(ctx, address, body); err != nil {
			return err
		}
	}
	return nil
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

// post keeps the address out of its errors: a webhook's address is its password.
func (st *Steps) post(ctx context.Context, address, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSpace(address), strings.NewReader(body))
	if err != nil {
		return errors.New("its url is not a valid address")
	}
	request.Header.Set("Content-Type", "application/json")
	client := *st.HTTP
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	reply, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	_ = reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %s", reply.Status)
	}
	return nil
}
