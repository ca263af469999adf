package steps

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/llm"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/workflow"
)

// summarySuffix follows a chat's name, in a replies file, for the call that sums it up.
const summarySuffix = ":summary"

// chat is a group_chat under way.
type chat struct {
	*workflow.GroupChat
	topic    string
	speakers []string // in the order in which they speak
	messages []string // each under its speaker's name
}

// runGroupChat gives a summary of the whole discussion. A turn that fails, fails the step.
func (st *Steps) runGroupChat(ctx context.Context, s *executor.Scope) (_ string, err error) {
	c := &chat{GroupChat: s.Node.Step.GroupChat}
	topic := c.InitialMessage
	if topic.Blank() {
		topic = s.Node.Step.Message()
	}
	if c.topic, err = s.Render(topic); err != nil {
		return "", err
	}
	s.Input(c.topic)
	warnIfBlank(s, c.topic)
	c.speakers = workflow.Texts(c.Participants)
	if c.SpeakerSelection == "random" {
		// A resume and a replay need the same order, so the chat itself is the seed.
		seed := sha256.Sum256([]byte(s.Path + "\n" + st.Secrets.Masked(strings.ReplaceAll(c.topic, st.RunDir, ""))))
		rand.New(rand.NewChaCha8(seed)).Shuffle(len(c.speakers), func(i, j int) { c.speakers[i], c.speakers[j] = c.speakers[j], c.speakers[i] })
	}
	last, err := st.discuss(ctx, s, c)
	if err != nil {
		return "", err
	}
	q, err := st.forOutput(s, agent.Paragraphs("Sum up this discussion: its conclusions, the reasons for them, and what is still open or disputed.",
		enclosed("topic", c.topic), enclosed("discussion", agent.Paragraphs(c.messages...))))
	if err != nil {
		return "", err
	}
	q.Suffix, q.Fallback = summarySuffix, event.Item(s.Path, len(c.messages))
	summary, err := st.ask(ctx, s, cmp.Or(c.SummaryAgent.Text, last), q)
	if err != nil {
		return "", fmt.Errorf("the summary: %w", err)
	}
	return summary, nil
}

// discuss takes turns until the chat ends, and returns who spoke last.
func (st *Steps) discuss(ctx context.Context, s *executor.Scope, c *chat) (speaker string, _ error) {
	spoken := map[string]int{}
	for round := 1; round <= c.MaxRounds; round++ {
		for _, speaker = range c.speakers {
			t := turn{agent: speaker, number: len(c.messages), own: spoken[speaker]}
			q := agent.Question{Prompt: c.prompt(speaker, round), Fallback: event.Item(s.Path, t.number),
				Mock: agent.Paragraphs(llm.MockText(speaker, s.Path), c.keyword())}
			reply, err := st.takeTurn(ctx, s, t, q)
			if err != nil {
				return "", fmt.Errorf("%s in round %d: %w", speaker, round, err)
			}
			spoken[speaker]++
			c.messages = append(c.messages, "["+speaker+"]\n"+reply)
			if len(c.messages) >= len(c.speakers) && c.mayEnd(speaker) && declares(reply, c.keyword()) {
				return speaker, nil
			}
		}
	}
	if c.keyword() != "" {
		s.Notice("the chat reached max_rounds (%d) without %s; summing up", c.MaxRounds, c.keyword())
	}
	return speaker, nil
}

func (c *chat) keyword() string { return strings.TrimSpace(c.TerminationKeyword) }

func (c *chat) mayEnd(speaker string) bool {
	return c.keyword() != "" && (c.Moderator.Blank() || c.Moderator.Text == speaker)
}

// prompt shows only the latest messages, so that a long chat does not cost the square of its length.
func (c *chat) prompt(speaker string, round int) string {
	role := fmt.Sprintf("You are %s, in a discussion among %s. This is round %d of at most %d.", speaker, strings.Join(c.speakers, ", "), round, c.MaxRounds)
	if !c.Moderator.Blank() {
		role += " The moderator is " + c.Moderator.Text + "."
	}
	history := "You speak first."
	if len(c.messages) > 0 {
		from := max(len(c.messages)-max(2*min(c.MaxRounds, len(c.messages)), len(c.speakers)), 0)
		history = enclosed("discussion", agent.Paragraphs(c.messages[from:]...))
		if from > 0 {
			history = fmt.Sprintf("The first %d of the %d messages so far are left out.\n%s", from, len(c.messages), history)
		}
	}
	task := "Give your own next contribution, and speak for no one else."
	if c.mayEnd(speaker) {
		task += " Once everyone has spoken and the matter is settled, end your message with " + c.keyword() + " on a line of its own."
	}
	return agent.Paragraphs(role, enclosed("topic", c.topic), history, task)
}

// declares reports whether a line or a sentence of a reply is the keyword alone. A sentence that
// only holds it, such as "I cannot say DONE yet", is not.
func declares(reply, keyword string) bool {
	for line := range strings.Lines(reply) {
		if strings.TrimSpace(line) == keyword || says(line, keyword) ||
			slices.ContainsFunc(sentences(line), func(sentence string) bool { return says(sentence, keyword) }) {
			return true
		}
	}
	return false
}

// sentences leaves each its closing mark. A full stop inside a word, as in a file's name, closes none.
func sentences(line string) (all []string) {
	start := 0
	for i, r := range line {
		end := i + len(string(r))
		if strings.ContainsRune("。！？", r) || strings.ContainsRune(".!?", r) && strings.HasPrefix(line[end:], " ") {
			all, start = append(all, line[start:end]), end
		}
	}
	return append(all, line[start:])
}
