package llm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/secret"
	"braidrun/pkg/llm/cache"
	"braidrun/pkg/llm/provider"
)

// Caching is one run's use of the cache of replies.
type Caching struct {
	Cache   *cache.Cache
	Secrets *secret.Set
	// Repeat tells apart the runs that ask the same on purpose. Each has its own replies.
	Repeat int

	mu       sync.Mutex
	answered map[[sha256.Size]byte]int // how often each asker has had a reply to each request
}

// Caches reports whether replies are reused across runs.
func (c *Client) Caches() bool { return c.options.Caching != nil }

// Asker makes the calls of one conversation, through the cache if the run has one.
type Asker struct {
	Client *Client
	// Name is the same for questions that one step asks in turn. A step that asks the same again, in
	// a retry or a later round, wants a new answer, so its second reply has an entry of its own.
	Name string
	// RunDir is the run's folder, and Folders are those made for this step. Another run has others in their place.
	RunDir  string
	Folders []string
	Date    string // as Request.Situation gives it

	last     string // the key of the latest reply
	unsolved *slot  // a request whose reply was refused
}

// slot is the place of a request in the cache, and what has been spent on filling it.
type slot struct {
	key   string
	asked [sha256.Size]byte // see Caching.answered
	cache.Entry
}

// Complete is Client.Complete. A reply that is not usable is not kept: the correction that follows it is
// kept in its place, with the cost of both.
func (a *Asker) Complete(ctx context.Context, models []Model, req Request, retry Retry, l Listener, usable func(Reply) bool) (Reply, error) {
	caching, first := a.Client.options.Caching, models[0]
	a.last = ""
	if caching == nil || req.Search && first.Searches() { // the provider's search is a tool, and tools still run
		return a.Client.Complete(ctx, models, req, retry, l)
	}
	s, correcting := a.unsolved, a.unsolved != nil
	a.unsolved = nil
	if !correcting {
		if s = a.slotFor(models, req, l); s == nil {
			return a.Client.Complete(ctx, models, req, retry, l)
		}
		began := time.Now()
		end, err := caching.Cache.Begin(ctx, s.key)
		if err != nil {
			return Reply{}, err
		}
		defer end()
		if reply, took, found := a.recall(s.key, first); found && usable(reply) {
			a.took(s)
			if l.Text != nil && reply.Text != "" {
				l.Text(reply.Text)
			}
			saved := reply.Usage
			l.Emit(event.Event{Type: event.CacheHit, Name: first.String(), Usage: &saved, DurationMS: max(took-time.Since(began).Milliseconds(), 0)})
			return reply, nil
		}
	}
	began := time.Now()
	reply, by, err := a.Client.completeBy(ctx, models, req, retry, l)
	s.Usage.Add(reply.Usage)
	s.DurationMS += time.Since(began).Milliseconds()
	switch {
	case err != nil || by > 0: // a fallback's reply must not pass for the first model's
	case !usable(reply):
		a.unsolved = s
	case !correcting || len(reply.Calls) == 0 && !reply.Unfinished:
		a.keep(s, first, reply, l)
	}
	return reply, err
}

// Refuse takes the latest reply out of the cache, as it has led nowhere.
func (a *Asker) Refuse() {
	if a.last != "" {
		_ = a.Client.options.Caching.Cache.Drop(a.last) // if it stays, it is refused again
	}
}

func (a *Asker) took(s *slot) {
	caching := a.Client.options.Caching
	caching.mu.Lock()
	defer caching.mu.Unlock()
	if caching.answered == nil {
		caching.answered = map[[sha256.Size]byte]int{}
	}
	caching.answered[s.asked]++
	a.last = s.key
}

// slotFor returns nil for a request that the cache must not know of.
func (a *Asker) slotFor(models []Model, req Request, l Listener) *slot {
	caching := a.Client.options.Caching
	req.Step, req.Situation = "", strings.Replace(req.Situation, a.Date, "", 1)
	digest := sha256.New()
	req.Messages = slices.Clone(req.Messages)
	for i, m := range req.Messages {
		req.Messages[i].Attachments = slices.Clone(m.Attachments)
		for j, attachment := range m.Attachments {
			sum := sha256.Sum256(attachment.Data)
			req.Messages[i].Attachments[j].Data = sum[:]
		}
	}
	type destination struct {
		Model, URL, Query string
		Wire              provider.Wire
		MaxTokens         int64
		Endpoint          Endpoint
		Tuning            Tuning
	}
	to := make([]destination, len(models))
	for i, m := range models {
		to[i] = destination{m.String(), m.baseURL, m.query, m.wire, m.MaxTokens, m.Endpoint, m.tuning}
	}
	text, err := jsontext.Marshal(req)
	if err != nil || json.NewEncoder(digest).Encode(to) != nil {
		return nil // the call itself says what is wrong
	}
	if a.secretIn(text, l) { // even its digest would let a short secret be guessed
		return nil
	}
	_, _ = fmt.Fprintf(digest, "%d %s", caching.Repeat, a.marked(text)) // a hash takes every write
	s := &slot{asked: sha256.Sum256(digest.Sum([]byte(a.Name)))}
	caching.mu.Lock()
	defer caching.mu.Unlock()
	s.key = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(digest.Sum(nil), "%d", caching.answered[s.asked])))
	return s
}

func (a *Asker) secretIn(text string, l Listener) bool {
	held := a.Client.options.Caching.Secrets.Holds(text)
	if held {
		a.Client.notify([]string{"a call holds a secret, so its reply is not kept in the cache"}, l)
	}
	return held
}

// marks yields each spelling of a folder, with a mark for it that no JSON can hold. A tool call's
// arguments are JSON within JSON. The run's folder comes last, as the others may be in it.
func (a *Asker) marks(yield func(folder, mark string) bool) {
	for i, folder := range append(slices.Clip(a.Folders), a.RunDir) {
		for depth := 0; depth < 2 && folder != ""; depth++ {
			quoted := jsontext.Quote(folder)
			folder = quoted[1 : len(quoted)-1]
			if !yield(folder, "\x00"+strconv.Itoa(2*i+depth)+"\x01") {
				return
			}
		}
	}
}

func (a *Asker) marked(text string) string {
	for folder, mark := range a.marks {
		text = strings.ReplaceAll(text, folder, mark)
	}
	return text
}

func (a *Asker) unmarked(text string) string {
	for folder, mark := range a.marks {
		text = strings.ReplaceAll(text, mark, folder)
	}
	return text
}

// recall returns a reply as it reads in this run and at today's prices, and the time that it took.
func (a *Asker) recall(key string, m Model) (reply Reply, durationMS int64, found bool) {
	entry, found := a.Client.options.Caching.Cache.Get(key)
	if !found || json.Unmarshal([]byte(a.unmarked(entry.Reply)), &reply) != nil {
		return Reply{}, 0, false
	}
	reply.Usage = entry.Usage
	if price, known := a.Client.price(m); fmt.Sprint(price, known) != entry.Price {
		u := &reply.Usage
		u.CostUSD, u.Unpriced = price.Cost(provider.Tokens{Input: u.Input, Output: u.Output, CacheRead: u.Cached}), !known
	}
	return reply, entry.DurationMS, true
}

func (a *Asker) keep(s *slot, m Model, reply Reply, l Listener) {
	text, err := jsontext.Marshal(reply)
	s.Reply, s.Price = a.marked(text), fmt.Sprint(a.Client.price(m))
	// A relative path into this run's folder would send another run's tools there.
	relative := filepath.Base(filepath.Dir(a.RunDir)) + "/" + filepath.Base(a.RunDir)
	if a.secretIn(text, l) || strings.Contains(s.Reply, relative) {
		return
	}
	if err == nil {
		err = a.Client.options.Caching.Cache.Put(s.key, s.Entry)
	}
	if err != nil {
		if _, told := a.Client.noticed.LoadOrStore(a.Client.options.Caching, true); !told {
			l.Emit(event.Event{Type: event.Warning, Text: "cannot keep replies in the cache: " + err.Error()})
		}
		return
	}
	a.took(s)
}
