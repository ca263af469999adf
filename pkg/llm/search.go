package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/event"
)

// searchTool names a provider's own web search, on the wire and in a run's record.
const searchTool = "web_search"

// maxSearches bounds the searches of one call, so that the caps can reserve for them. Each adds
// about searchTokens to the input.
const maxSearches, searchTokens = 8, 10_000

// Searches reports whether the model's provider has a web search of its own for Request.Search.
func (m Model) Searches() bool { return m.Provider.Search == m.wire }

// search is one search that the provider made for a reply.
type search struct {
	query   string
	sources []string // each an address, and then its title
	fault   string
}

// add notes the members of a list that have an address.
func (s *search) add(pages gjson.Result) {
	for _, page := range pages.Array() {
		source := strings.TrimSpace(page.Get("url").Str + " " + page.Get("title").Str)
		if page.Get("url").Str != "" && !slices.Contains(s.sources, source) {
			s.sources = append(s.sources, source)
		}
	}
}

func (s *search) event() event.Event {
	return event.Event{Type: event.ToolCall, Name: searchTool, Text: s.query, Output: strings.Join(s.sources, "\n"), Error: s.fault}
}

// cite adds the pages that a reply cites to its last search. Some providers tell only those.
func (r *result) cite(pages gjson.Result) {
	if !pages.Get("#.url|0").Exists() {
		return
	}
	if len(r.searches) == 0 {
		r.searches = append(r.searches, &search{})
	}
	r.searches[len(r.searches)-1].add(pages)
}
