package server

import (
	"errors"
	"net/http"
	"os"
	"slices"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
)

// historyLimit bounds a conversation, in bytes. Nothing is dropped from one: past this, it is over.
const historyLimit = 1 << 20

// conversation is the turns of one chat. The server keeps it, so a visitor cannot invent a history.
type conversation struct {
	Turns  []turn            `json:"turns"`
	Inputs map[string]string `json:"inputs,omitempty"` // as they were last sent
}

type turn struct {
	Message string  `json:"message"`
	Reply   outcome `json:"reply"`
}

// conversationKey tells a conversation from any other, in the state folder.
func (v visit) conversationKey(id string) string { return v.key() + "\x00" + id }

// withConversation hands change a conversation that is up to date with its runs, and keeps what
// comes of it. One that nothing has been said in has no file.
func (s *Server) withConversation(key string, change func(*conversation) error) (c conversation, err error) {
	err = s.folder.locked(chats, key, func() error {
		if err := s.folder.read(chats, key, &c); err != nil {
			return err
		}
		changed, err := s.settle(&c)
		if err == nil && change != nil {
			changed, err = true, change(&c)
		}
		if err != nil || !changed {
			return err
		}
		return s.folder.write(chats, key, c)
	})
	return c, err
}

// settle copies replies from the records, where they may arrive long after their request has gone:
// by an approval, a resume or a restart.
func (s *Server) settle(c *conversation) (changed bool, err error) {
	for i := range c.Turns {
		reply := &c.Turns[i].Reply
		if reply.Status == event.Succeeded || reply.Run == "" || !reply.Open() && s.index.Status(reply.Run) == reply.Status && i < len(c.Turns)-1 {
			continue
		}
		now, err := s.outcomeOf(reply.Run)
		if _, pruned := errors.AsType[*refusal](err); pruned {
			now = outcome{Status: event.Failed, Error: reply.Error}
		} else if err != nil {
			return false, err
		}
		changed, *reply = changed || now != *reply, now
	}
	return changed, nil
}

// keepReply copies a run's reply into its conversation, if it has one, so that the reply outlives a
// record that is pruned before the visitor is back.
func (s *Server) keepReply(run string) {
	mark := s.folder.path(awaited, run)
	key, err := os.ReadFile(mark)
	if err != nil || len(key) == 0 {
		return
	}
	c, err := s.withConversation(string(key), nil)
	if err != nil {
		s.Log("the reply of run %s cannot be kept: %v", run, err)
	}
	if err != nil || !slices.ContainsFunc(c.Turns, func(t turn) bool { return t.Reply.Run == run && t.Reply.Status != event.Succeeded }) {
		_ = os.Remove(mark) // one that stays is looked at again
	}
}

// keepReplies does that for the runs that other processes have finished or deleted.
func (s *Server) keepReplies() {
	marks, _ := os.ReadDir(s.folder.path(awaited, "")) // without the folder, a chat fails and says why
	for _, mark := range marks {
		if status := s.index.Status(mark.Name()); status == event.Succeeded || status == "" {
			s.keepReply(mark.Name())
		}
	}
}

// history returns the turns that got a reply, as the variable holds them.
func (c *conversation) history() (string, error) {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	messages, size := []message{}, 0
	for _, t := range c.Turns {
		size += len(t.Message) + len(t.Reply.Output) + 100
		if t.Reply.Status == event.Succeeded {
			messages = append(messages, message{"user", t.Message}, message{"assistant", t.Reply.Output})
		}
	}
	if size > historyLimit {
		return "", refuse(http.StatusRequestEntityTooLarge, "this conversation has passed the limit of 1 MiB; start a new one")
	}
	return jsontext.Marshal(messages)
}

// last returns the latest turn, or an empty one.
func (c *conversation) last() turn {
	if len(c.Turns) == 0 {
		return turn{}
	}
	return c.Turns[len(c.Turns)-1]
}
