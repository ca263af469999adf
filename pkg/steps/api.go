package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"braidrun/pkg/executor"
	"braidrun/pkg/steps/fetch"
	"braidrun/pkg/workflow"
)

func (st *Steps) fetcher() fetch.Client { return fetch.Client{HTTP: st.HTTP, Secrets: st.Secrets} }

// runAPI gives the reply's body. The status and headers are outputs too, even if the step fails.
func (st *Steps) runAPI(ctx context.Context, s *executor.Scope) (string, error) {
	api := s.Node.Step.API
	accepted := func(status int) bool { return slices.Contains(api.Accept, status) }
	request, err := apiRequest(s, api)
	if err != nil {
		return "", &executor.Permanent{Err: err}
	}
	request.Stay = accepted
	s.Input(showRequest(request))
	limit := time.Duration(api.Timeout)
	if _, set := s.Node.Step.Limit(); !set && limit == 0 {
		limit = fetch.DefaultTimeout
	}
	return executor.Within(ctx, limit, func(ctx context.Context) (string, error) {
		reply, err := st.fetcher().Do(ctx, request)
		if reply != nil {
			s.SetOutput(workflow.HTTPSuffix+".status", strconv.Itoa(reply.Status))
			for name, values := range reply.Header {
				s.SetOutput(workflow.HTTPSuffix+".headers."+strings.ToLower(name), strings.Join(values, ", "))
			}
		}
		if err != nil {
			return "", advise(err, reply, fetch.MayPass(reply, err))
		}
		body := strings.TrimPrefix(reply.Body, "\ufeff") // or it would not read as JSON
		if reply.OK() || accepted(reply.Status) {
			return body, nil
		}
		refusal := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", st.fetcher().Describe(request), reply.Status, http.StatusText(reply.Status)))
		if strings.TrimSpace(body) != "" {
			refusal += ": " + s.Excerpt(strings.TrimSpace(body))
		}
		return body, advise(errors.New(refusal), reply, fetch.MayPass(reply, nil))
	})
}

// longestWait is the longest Retry-After that a step waits out.
const longestWait = 15 * time.Minute

// advise tells the step's retry whether and when to send the request again.
func advise(err error, reply *fetch.Reply, mayPass bool) error {
	wait := reply.RetryAfter()
	if wait > 0 {
		err = fmt.Errorf("%w; it asks for a wait of %s", err, wait.Round(time.Second))
	}
	return &executor.Advice{Err: err, Useless: !mayPass || wait > longestWait, Wait: wait}
}

func apiRequest(s *executor.Scope, api *workflow.API) (r fetch.Request, err error) {
	render := func(t workflow.Template) (string, error) { return t.Expand(s.Value) }
	r.Method = strings.ToUpper(api.Method)
	if r.URL, err = fetch.URL(api.URL.Template, s.Value); err != nil {
		return r, err
	}
	for _, param := range api.Params {
		value, err := render(param.Value)
		if err != nil {
			return r, err
		}
		r.URL = fetch.AddParam(r.URL, param.Key.Text, value)
	}
	if r.Header, err = renderHeaders(api.Headers, render); err != nil {
		return r, err
	}
	switch body := api.Body; {
	case body.Form == workflow.Text:
		err = r.SetText(body.Template.Template, s.Value, s.Field)
	case body.Form == workflow.Null:
	case body.Form >= workflow.List && len(body.Items) == 0 && (r.Method == http.MethodGet || r.Method == http.MethodHead):
	default:
		var data string
		data, err = renderData(s, body, render)
		if err == nil {
			err = r.SetData(data)
		}
	}
	return r, err
}

// showRequest words a request for the record. It leaves out credentials, which need not be known secrets.
func showRequest(r fetch.Request) string {
	text := r.Method + " " + r.URL
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		value := strings.Join(r.Header[name], ", ")
		if name == "Authorization" || name == "Proxy-Authorization" || name == "Cookie" {
			value = "***"
		}
		text += "\n" + name + ": " + value
	}
	if r.Body != "" {
		text += "\n\n" + r.Body
	}
	return text
}
