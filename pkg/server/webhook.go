package server

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/workflow"
)

// stripeTolerance is how far the time in Stripe's signature may be from ours, in seconds.
const stripeTolerance = 300

// sender is how one provider signs, names and numbers its deliveries.
type sender struct {
	verify func(r *http.Request, body, secret string, now time.Time) error
	// identify returns the event, and an id that a redelivery repeats. Either may be empty.
	identify func(header http.Header, payload gjson.Result) (name, id string)
}

func senderOf(provider string) sender {
	switch provider {
	case "github":
		return sender{verifyGitHub, identifyGitHub}
	case "stripe":
		return sender{verifyStripe, identifyStripe}
	}
	return sender{verifyToken, identifyGeneric}
}

func (s *Server) deliver(w http.ResponseWriter, r *http.Request) error {
	t, err := s.find(r, "webhook", r.PathValue("trigger"))
	if err != nil {
		return err
	}
	body, err := s.readBody(w, r)
	if err != nil {
		return err
	}
	from := senderOf(t.Provider)
	if err := from.verify(r, body, t.secret, s.now()); err != nil {
		return err
	}
	payload, err := payloadOf(r, body)
	if err != nil {
		return err
	}
	name, id := from.identify(r.Header, gjson.Parse(payload))
	if !t.takes(name) {
		return writeJSON(w, http.StatusOK, receipt{Status: "ignored", Reason: "the trigger does not take the event " + jsontext.Quote(name)})
	}
	o := order{trigger: t, promised: true, variables: map[string]string{}}
	if len(t.Inputs) > 0 && gjson.Parse(payload).IsObject() {
		if o.variables, err = jsonFields(payload); err != nil {
			return err
		}
	}
	o.variables[workflow.PayloadVariable] = payload
	if err := t.checkValues(submission{fields: o.variables}); err != nil {
		return err
	}
	return s.acknowledge(w, o, id)
}

// acknowledge queues a delivery. Its id decides the run's, so the record itself tells a redelivery.
func (s *Server) acknowledge(w http.ResponseWriter, o order, delivery string) (err error) {
	isNew := true
	if delivery != "" {
		o.id = "h" + digest(o.trigger.key(), delivery)
		isNew, err = s.acceptOnce(o)
	} else {
		var j *job
		j, err = s.accept(o)
		if err == nil {
			o.id = j.run.ID
		}
	}
	if err != nil {
		return err
	}
	w.Header().Set("X-Run-Id", o.id)
	if !isNew {
		return writeJSON(w, http.StatusOK, receipt{Run: o.id, Status: "duplicate", URL: runURL(o.id)})
	}
	return writeJSON(w, http.StatusAccepted, receipt{Run: o.id, Status: "accepted", URL: runURL(o.id)})
}

// payloadOf returns the JSON of a delivery: its body, or the field "payload" of a form.
func payloadOf(r *http.Request, body string) (string, error) {
	payload, err := decodeText(body)
	if err != nil || jsontext.Valid(payload) {
		return payload, err
	}
	if says(r, "Content-Type", formType) {
		if fields, err := formFields(body); err == nil && jsontext.Valid(fields[workflow.PayloadVariable]) {
			return fields[workflow.PayloadVariable], nil
		}
	}
	return "", refuse(http.StatusBadRequest, `the body must be JSON, or a form with JSON in the field "payload"`)
}

// takes reports whether an event starts a run. "invoice" and "invoice.*" both take "invoice.paid".
func (t *trigger) takes(name string) bool {
	return len(t.Events) == 0 && (t.Provider != "github" || name != "ping") || slices.ContainsFunc(t.Events, func(wanted workflow.Name) bool {
		family := strings.TrimSuffix(wanted.Text, ".*")
		return wanted.Text == "*" || name == family || strings.HasPrefix(name, family+".")
	})
}

func verifyGitHub(r *http.Request, body, secret string, _ time.Time) error {
	if !same(r.Header.Get("X-Hub-Signature-256"), "sha256="+sign(secret, body)) {
		return refuse(http.StatusUnauthorized, "X-Hub-Signature-256 is missing or wrong; give the webhook at GitHub the trigger's secret")
	}
	return nil
}

func identifyGitHub(header http.Header, payload gjson.Result) (name, id string) {
	name = header.Get("X-GitHub-Event")
	if payload.Get("action").Str != "" {
		name += "." + payload.Get("action").Str
	}
	return name, header.Get("X-GitHub-Delivery")
}

func verifyStripe(r *http.Request, body, secret string, now time.Time) error {
	var stamp string
	var signatures []string // several while a secret is being rolled
	for part := range strings.SplitSeq(r.Header.Get("Stripe-Signature"), ",") {
		switch key, value, _ := strings.Cut(strings.TrimSpace(part), "="); key {
		case "t":
			stamp = value
		case "v1":
			signatures = append(signatures, value)
		}
	}
	wanted := sign(secret, stamp, ".", body)
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	if err != nil || !slices.ContainsFunc(signatures, func(given string) bool { return same(given, wanted) }) {
		return refuse(http.StatusUnauthorized, "Stripe-Signature is missing or wrong; set the trigger's secret to the endpoint's signing secret")
	}
	if seconds < now.Unix()-stripeTolerance || seconds > now.Unix()+stripeTolerance {
		return refuse(http.StatusUnauthorized, "the time in Stripe-Signature is more than %d s from the server's", stripeTolerance)
	}
	return nil
}

func identifyStripe(_ http.Header, payload gjson.Result) (name, id string) {
	return payload.Get("type").Str, payload.Get("id").Str
}

func verifyToken(r *http.Request, _, secret string, _ time.Time) error {
	if !same(bearer(r), secret) && !same(firstHeader(r.Header, "X-Webhook-Token", "X-Gitlab-Token"), secret) {
		return refuse(http.StatusUnauthorized, "the token is missing or wrong; send the trigger's secret as Authorization: Bearer SECRET, or in X-Webhook-Token")
	}
	return nil
}

func identifyGeneric(header http.Header, payload gjson.Result) (name, id string) {
	return cmp.Or(firstHeader(header, "X-Event-Type", "X-Gitlab-Event"), payload.Get("event").Str, payload.Get("type").Str),
		firstHeader(header, "Idempotency-Key", "Webhook-Id", "X-Webhook-Id", "X-Shopify-Webhook-Id", "X-GitHub-Delivery", "X-Event-Id", "X-Teams-Notification-Id")
}

func firstHeader(header http.Header, names ...string) string {
	for _, name := range names {
		if value := header.Get(name); value != "" {
			return value
		}
	}
	return ""
}
