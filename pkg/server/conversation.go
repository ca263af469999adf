package server

import (
	"errors"
	"net/http"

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

// withConversation hands change a conversation that is up to date with its runs, and keeps what
// comes of it. One that nothing has been said in has no file.
func (s *Server) withConversation(v visit, id string, change func(*conversation) error) (c conversation, err error) {
	key := v.key() + "\x00" + id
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
		if reply.Status == event.Succeeded || reply.Run == "" {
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

func (c *conversation) busy() bool { return len(c.Turns) > 0 && c.Turns[len(c.Turns)-1].Reply.Going() }
