package llm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"braidrun/pkg/llm/provider"
)

// outgoing is a request as one model takes it. The wires spell it, and decide nothing.
type outgoing struct {
	Request
	Tuning
	model Model
	// conceded is what the server has refused so far.
	conceded concessions
	// mustCall is a tool_choice that the model cannot be forced to follow, and is told to.
	mustCall string
	// notices say which of the workflow's settings the model does not get as they were written.
	notices []string
}

func (o *outgoing) has(trait provider.Trait) bool { return o.model.facts.Has(trait) }

func (o *outgoing) notice(format string, args ...any) {
	o.notices = append(o.notices, o.model.String()+" "+fmt.Sprintf(format, args...))
}

// fit returns the request with only what the model takes.
func (c *Client) fit(m Model, req Request, conceded concessions) *outgoing {
	if conceded[viaResponses] {
		m.wire = provider.Responses
	}
	o := &outgoing{Request: req, Tuning: m.tuning, model: m, conceded: conceded}
	o.MaxTokens = cmp.Or(req.MaxTokens, m.MaxTokens)
	if m.wire == provider.Responses && m.ownHost && o.MaxTokens > 0 {
		const least = 16 // that OpenAI takes
		o.MaxTokens = max(o.MaxTokens, least)
	}
	o.fitHistory()
	o.fitEffort()
	o.fitSampling()
	o.fitStop()
	c.fitTools(o)
	o.fitToolChoice()
	o.fitSearch()
	o.fitSchema()
	return o
}

// leastThinking is the smallest budget of tokens that Messages takes. It must be below max_tokens.
const leastThinking = 1024

func (o *outgoing) fitEffort() {
	switch taken := o.model.facts.Effort(o.Effort); {
	case o.Effort == "":
	case o.has(provider.NoReasoning):
		o.notice("does not reason, so reasoning_effort is left out")
		o.Effort = ""
	case o.budgetsThinking() && o.thinks() && o.longestReply() <= leastThinking:
		o.notice("cannot reason unless max_tokens is over %d, so reasoning_effort is left out", leastThinking)
		o.Effort = ""
	case o.budgetsThinking() && slices.ContainsFunc(o.Messages, func(msg Message) bool { return len(msg.Calls) > 0 && msg.Echo == nil }):
		o.Effort = "" // it thinks only in a tool loop that began with its own thinking
	case taken != o.Effort:
		o.notice("does not take the reasoning_effort %s, so it gets %s", o.Effort, taken)
		o.Effort = taken
	}
}

func (o *outgoing) thinks() bool { return o.Effort != "" && o.Effort != noEffort }

// budgetsThinking reports whether an effort goes as a number of tokens, as it does to all but the newer Claude models.
func (o *outgoing) budgetsThinking() bool {
	return o.model.wire == provider.Messages && (o.has(provider.ThinkingBudget) || provider.Maker(o.model.Name) != provider.Find(provider.Anthropic))
}

// claudeThinks is the state in which Claude refuses a temperature and a forced call, whoever serves it.
func (o *outgoing) claudeThinks() bool {
	return o.thinks() && (o.model.wire == provider.Messages || o.has(provider.OneSampler))
}

func (o *outgoing) fitSampling() {
	if o.SoftTemperature && (o.conceded[noTemperature] || o.TopP != nil && o.has(provider.OneSampler)) {
		o.Temperature = nil
	}
	reasons := o.has(provider.SamplingUnthought) && o.Effort != noEffort || o.claudeThinks()
	if reasons || o.has(provider.NoSampling) {
		when := ""
		if reasons {
			when = " unless reasoning_effort is none"
		}
		if o.Temperature != nil && !o.SoftTemperature {
			o.notice("takes no temperature%s, so it is left out", when)
		}
		if o.TopP != nil {
			o.notice("takes no top_p%s, so it is left out", when)
		}
		o.Temperature, o.TopP = nil, nil
	}
	if o.Temperature != nil && o.TopP != nil && o.has(provider.OneSampler) {
		o.notice("takes no top_p beside a temperature, so top_p is left out")
		o.TopP = nil
	}
	if most := o.model.Provider.MaxTemperature; o.Temperature != nil && most > 0 {
		o.Temperature = new(min(*o.Temperature, most))
	}
	if o.Seed != nil && o.model.wire != provider.Chat {
		o.notice("takes no seed on the %s API, so it is left out", o.model.wire)
		o.Seed = nil
	}
}

// fitStop sends only the stop sequences that the server takes. answerIn cuts the reply at all of them.
func (o *outgoing) fitStop() {
	const mostOnChat = 4
	switch {
	case o.has(provider.NoStop), o.conceded[noStop], o.model.wire == provider.Responses:
		o.Stop = nil
	case o.model.wire == provider.Chat && len(o.Stop) > mostOnChat:
		o.Stop = o.Stop[:mostOnChat]
	case o.model.wire == provider.Messages: // it refuses one that is all white space
		var taken []string
		for _, stop := range o.Stop {
			if strings.TrimSpace(stop) != "" {
				taken = append(taken, stop)
			}
		}
		o.Stop = taken
	}
}

func (o *outgoing) fitToolChoice() {
	unforced := o.has(provider.NoForcedTool) || o.conceded[noToolChoice]
	switch {
	case len(o.Tools) == 0, o.ToolChoice == ChooseAuto:
		o.ToolChoice = ""
	case o.ToolChoice == "":
	case o.ToolChoice == ChooseNone:
		if o.conceded[noToolChoice] || unforced && o.model.wire == provider.Chat {
			o.Tools, o.ToolChoice, o.Search = nil, "", false
		}
	case unforced || o.claudeThinks() || o.thinks() && o.has(provider.ForcedUnthought):
		o.mustCall, o.ToolChoice = o.ToolChoice, ""
	}
}

func (o *outgoing) fitSearch() {
	switch {
	case !o.Search:
	case slices.ContainsFunc(o.Tools, func(t ToolSpec) bool { return t.Name == searchTool }):
		o.Search = false // the agent has one of its own
	case !o.model.Searches() || o.conceded[noSearch]:
		o.notice("has no web search here, so its agents can only fetch pages; for search, add a server under mcp_servers")
		o.Search = false
	}
}

func (o *outgoing) fitSchema() {
	if o.Schema == nil {
		return
	}
	support := o.model.Provider.Schema
	if support == provider.SchemaWithTools && !o.model.ownHost {
		support = provider.SchemaAlone
	}
	mayCall := (len(o.Tools) > 0 || o.Search) && o.ToolChoice != ChooseNone
	root := parseObject(string(o.Schema))
	switch {
	case support == provider.NoSchema, support == provider.SchemaAlone && mayCall, root.get("type").Str != "object":
		o.Schema = nil
	case o.model.wire != provider.Messages:
	case o.Search || !closed(root, false): // Claude cannot cite sources while it follows a schema
		o.Schema = nil
	default:
		o.Schema = root.everywhere(withoutBounds).json()
	}
	if o.conceded[noSchema+string(o.Schema)] {
		o.Schema = nil
	}
}

// claim is the most that the call can use.
func (o *outgoing) claim() claim {
	c := claim{purpose: purpose{step: withoutIndexes(o.Step)}, input: o.size(), output: o.longestReply(), elastic: !o.conceded[noAllowance]}
	if o.Search {
		c.searches = maxSearches
	}
	return c
}

// longestReply is the limit that the workflow sets, or else the model's own. Messages demands one.
func (o *outgoing) longestReply() int64 {
	const ofAnyModel, onMessages, ofOtherServers, ofSmallServers = 128_000, 64_000, 8192, 4096
	switch known := o.model.facts.LongestReply; {
	case o.MaxTokens > 0:
		return o.MaxTokens
	case o.model.wire != provider.Messages:
		return cmp.Or(known, ofAnyModel)
	case o.conceded[lowLimit]:
		return ofSmallServers
	default:
		return min(cmp.Or(known, ofOtherServers), onMessages)
	}
}
