package agent

import (
	"fmt"
	"time"

	"braidrun/pkg/llm"
)

// turn is what came of one model call. Its JSON is part of a run's record.
type turn struct {
	llm.Reply
	// Overflow says that the model refused the request as too long, and gave no reply.
	Overflow bool `json:"overflow,omitempty"`
	// Setting is set in the first turn that was sent in it.
	Setting *setting `json:"setting,omitempty"`
}

// setting is what the system prompt of an agent with tools says besides its instructions. A
// conversation keeps its first one: a model's signed reasoning holds only under the same prompt.
type setting struct {
	Tools     string `json:"tools,omitempty"` // skills, and what MCP servers say of their use
	Date      string `json:"date"`
	WorkDir   string `json:"work_dir"`
	OutputDir string `json:"output_dir"`
}

func (s *setting) folders() string {
	return fmt.Sprintf("Working directory: %s\nOutput directory: %s", s.WorkDir, s.OutputDir)
}

// newSetting returns today's setting, if the model has yet to be told of its folders.
func (c *conversation) newSetting() *setting {
	if c.set == nil || len(c.set.Tools) == 0 {
		return nil
	}
	now := &setting{Tools: c.set.Prompt, Date: time.Now().Format(time.DateOnly), WorkDir: c.place.WorkDir, OutputDir: c.place.OutputDir}
	if c.folders == now.folders() {
		return nil
	}
	return now
}

// enter makes the first setting part of the system prompt. A later one, after the run has moved, is
// told in a message.
func (c *conversation) enter(s *setting) {
	if s == nil {
		return
	}
	if c.folders == "" {
		c.request.System = Paragraphs(c.instructions(), s.Tools, "Your last reply is the result of this task, and no one is there to answer questions.")
		c.request.Situation = "Today is " + s.Date + ".\n" + s.folders()
		c.asker.Date = s.Date
	} else {
		c.request.Messages = append(c.request.Messages, llm.Message{Role: llm.User, Text: "Your folders have moved.\n" + s.folders()})
	}
	c.folders = s.folders()
}
