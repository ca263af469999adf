package llm

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/provider"
)

// concessions are the things that braidrun adds of its own accord and a server has refused. A set
// is never changed once it is made, so calls share it.
type concessions map[string]bool

const (
	viaResponses    = "responses"
	noStreamOptions = "stream_options"
	noStream        = "stream"
	noTemperature   = "temperature"
	noStop          = "stop"
	noSchema        = "schema:" // followed by the schema
	noTool          = "tool:"   // followed by the tool's name
	plainTools      = "plain tools"
	noToolChoice    = "tool_choice"
	noSearch        = "search"
	noCache         = "cache_control"
	noInclude       = "include"
	noSystem        = "system"
	noReasoning     = "no reasoning_content"
	allReasoning    = "all reasoning_content"
	noEcho          = "echo"
	noToolImages    = "tool images"
	otherLimitName  = "max_completion_tokens"
	noAllowance     = "allowance"
	lowLimit        = "low limit"
)

func (s concessions) with(name string) concessions {
	more := concessions{name: true}
	maps.Copy(more, s)
	return more
}

// concession is one way to ask again.
type concession struct {
	name string
	// applies is set if the request has the thing, and the server's words point at it.
	applies bool
	how     string
	// once keeps it to this call: the fault is in one conversation, not in the server.
	once bool
}

// concessionsFor lists what might be given up after a refusal, the most particular first. Servers
// share no codes for these, so their words are all that there is to go by. held says that the
// budget had limited the reply.
func concessionsFor(o *outgoing, f *failure, held bool) []concession {
	said := strings.ToLower(f.text)
	says := func(words ...string) bool { return mentions(said, words...) }
	m, chat := o.model, o.model.wire == provider.Chat
	echoes := slices.ContainsFunc(o.Messages, func(msg Message) bool { return msg.Echo != nil })
	format := says("response_format", "output_config.format", "output_format", "text.format")
	toolSchema := len(o.Tools) > 0 && !format && says("tool", "function") && says("schema", "parameters")
	limit := says("max_tokens", "max_completion_tokens", "max_output_tokens")
	tool := o.blamedTool(f.text)
	return []concession{
		{name: viaResponses, applies: chat && m.API == "" && !strings.Contains(m.baseURL, "/deployments/") && says("v1/responses", "responses api"), how: "through the Responses API"},
		{name: noStreamOptions, applies: chat && says("stream_options", "include_usage"), how: "without stream_options"},
		{name: noStream, applies: says("to stream", "'stream'", `"stream"`, "streaming is not", "not support stream"), how: "without streaming"},
		{name: noTemperature, applies: o.Temperature != nil && o.SoftTemperature && says("temperature"), how: "without the preset's temperature"},
		{name: noStop, applies: len(o.Stop) > 0 && says("'stop'", `"stop"`, "`stop`", ": stop", ".stop", "stop sequence", "stop_sequences", "stopsequences"),
			how: "without the stop sequences, at which the reply is still cut here"},
		{name: noSearch, applies: o.Search && says("web_search", "web search"), how: "without web search"},
		{name: noToolChoice, applies: o.ToolChoice != "" && says("tool_choice", "tool choice", "toolchoice"), how: "with the choice of tool put in words"},
		{name: noCache, applies: o.caches() && says("cache_control"), how: "without the prompt cache"},
		{name: noInclude, applies: m.wire == provider.Responses && says("'include'", "param: include", "body.include", "encrypted content is not supported"), how: "without include"},
		{name: allReasoning, applies: chat && says("reasoning_content") && says("passed back", "missing"), how: "with reasoning_content on every turn"},
		{name: noReasoning, applies: chat && echoes && says("reasoning_content", "reasoning_details", ".reasoning", "'reasoning'"), how: "without the model's earlier reasoning"},
		{name: noEcho, applies: echoes && says("signature", "encrypted", "thinking` block", "of type 'reasoning'"), how: "without the model's earlier reasoning", once: true},
		{name: noToolImages, applies: slices.ContainsFunc(o.Messages, showsImage) && says("image", "vision", "multimodal", "multi-modal", "input text", "must be a string"),
			how: "without the images that tools gave", once: !says("support")},
		{name: noSystem, applies: o.systemText() != "" && says("system role", "support 'system'", "developer instruction is not enabled"), how: "with the system prompt in the message"},
		{name: plainTools, applies: toolSchema, how: "with simpler schemas for the tools"},
		{name: noTool + tool, applies: toolSchema && tool != "", how: "without the tool " + tool},
		{name: noSchema + string(o.Schema), applies: o.Schema != nil && (format || says("schema", "grammar", "output_config", "json mode", "response format", "structured output", "response mime type")), how: "without the schema, which is still checked here"},
		{name: otherLimitName, applies: chat && o.MaxTokens > 0 && says("max_completion_tokens") && says("support", "unknown", "unrecognized", "not permitted"), how: "with the other name for max_tokens"},
		{name: noAllowance, applies: held && (limit || says(tokenRate)), how: "with no limit on the reply"},
		{name: lowLimit, applies: m.wire == provider.Messages && o.MaxTokens == 0 && limit, how: "with a lower max_tokens"},
	}
}

const tokenRate = "tokens per min"

// blameAllowance turns a rate limit into a refusal if the call's allowance was counted against it.
// OpenAI counts the limit on a reply as if it were all used, so waiting would let few calls through.
func blameAllowance(err error, allowance int64) error {
	f, ok := errors.AsType[*failure](err)
	if !ok || allowance == 0 || !strings.Contains(f.text, tokenRate) {
		return err
	}
	var counted int64
	_, figure, _ := strings.Cut(f.text, "Requested ")
	if _, scanErr := fmt.Sscanf(figure, "%d", &counted); scanErr != nil || counted < allowance {
		return err
	}
	return &failure{status: f.status, text: f.text, fromServer: true}
}

func showsImage(msg Message) bool { return msg.Role == Tool && len(msg.Attachments) > 0 }

// blamedTool returns the tool that an error names, or points at by its place in the list.
func (o *outgoing) blamedTool(said string) string {
	for _, tool := range o.Tools {
		if mentions(said, "'"+tool.Name+"'", `"`+tool.Name+`"`, "`"+tool.Name+"`") {
			return tool.Name
		}
	}
	places := regexp.MustCompile(`(?:tools|function_declarations)[.\[](\d+)`).FindAllStringSubmatch(said, 2)
	if len(places) == 0 {
		return ""
	}
	// Gemini puts all the functions in its first tool.
	place := places[0]
	if last := places[len(places)-1]; strings.HasPrefix(last[0], "function") {
		place = last
	}
	if i, err := strconv.Atoi(place[1]); err == nil && i < len(o.Tools) {
		return o.Tools[i].Name
	}
	return ""
}

// concede returns what to give up so that a refused call may work, or nil if nothing would help.
// Most of it is remembered for the rest of the run.
func (c *Client) concede(o *outgoing, err error, held bool, l Listener) concessions {
	f, ok := errors.AsType[*failure](err)
	if !ok {
		return nil
	}
	var choices []concession
	if f.fromServer && (f.remedy == giveUp || f.remedy == tryAgain) {
		choices = concessionsFor(o, f, held)
	}
	choices = append(choices, concession{name: noAllowance, applies: held && (f.cut || f.fromServer && f.remedy == sendLess), once: true,
		how: "without the limit that kept the reply to its share of the cap"})
	for _, choice := range choices {
		if !choice.applies || o.conceded[choice.name] {
			continue
		}
		told := event.Event{Type: event.Log, Text: fmt.Sprintf("%v; asking again %s", err, choice.how)}
		if strings.HasPrefix(choice.name, noTool) {
			told.Type = event.Warning
		}
		l.Emit(told)
		if !choice.once {
			c.mu.Lock()
			c.conceded[o.model.id()] = c.conceded[o.model.id()].with(choice.name)
			c.mu.Unlock()
		}
		return o.conceded.with(choice.name)
	}
	return nil
}

func (c *Client) concededTo(m Model) concessions {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conceded[m.id()]
}

// caches reports whether the request asks for the prompt cache. Claude caches only then, whoever serves it.
func (o *outgoing) caches() bool {
	return !o.conceded[noCache] && (o.model.wire == provider.Messages || o.model.Provider.ID == provider.OpenRouter && o.has(provider.CacheOnRequest))
}
