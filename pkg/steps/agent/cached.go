package agent

import (
	"fmt"
	"path/filepath"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/llm"
)

// newAsker tells the cache who asks, and which folders are the run's and not the user's choice.
func (c *conversation) newAsker() llm.Asker {
	asker := llm.Asker{Client: c.rt.Client, RunDir: c.rt.RunDir}
	if !c.rt.Client.Caches() {
		return asker
	}
	place := c.place
	asker.Name, asker.Folders = fmt.Sprint(place.Apart, event.Outline(place.Path), c.q.Suffix), make([]string, 2)
	if place.Isolated || strings.HasPrefix(place.OutputDir, c.rt.RunDir+string(filepath.Separator)) {
		asker.Folders[0] = place.OutputDir
	}
	if place.Isolated && c.WorkingDir.Blank() {
		asker.Folders[1] = place.WorkDir
	}
	return asker
}

// usable reports whether the conversation can take a reply as it is.
func (c *conversation) usable(reply llm.Reply) bool {
	if len(reply.Calls) > 0 || reply.Unfinished {
		return true
	}
	_, fault := c.check(reply.Text)
	return fault == nil
}

// hasText is usable for a summary.
func hasText(reply llm.Reply) bool { return reply.Text != "" }
