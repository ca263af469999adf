package provider

import "strings"

// ModelID returns the provider's own name for a model.
func (p *Provider) ModelID(name string) string {
	switch {
	case p.ID == Anthropic && strings.HasPrefix(bare(name), "claude-"):
		return strings.ReplaceAll(bare(name), ".", "-")
	case p.ID == OpenRouter && !strings.Contains(name, "/"):
		for _, row := range [...][2]string{
			{"minimax-", "minimax"}, {"grok-", "x-ai"}, {"gpt-", "openai"}, {"o1", "openai"}, {"o3", "openai"}, {"o4", "openai"},
			{"claude-", "anthropic"}, {"gemini-", "google"}, {"gemma-", "google"}, {"deepseek-", "deepseek"}, {"qwen", "qwen"},
			{"llama-", "meta-llama"}, {"mistral-", "mistralai"}, {"kimi-", "moonshotai"}, {"glm-", "z-ai"}, {"sonar", "perplexity"},
		} {
			if strings.HasPrefix(name, row[0]) {
				return row[1] + "/" + name
			}
		}
	}
	return name
}

// TakesTemperature reports whether a model accepts a temperature. Those that reason refuse one.
func TakesTemperature(model string) bool {
	name := family(model)
	if strings.HasPrefix(name, "claude-") {
		return startsWith(name, "claude-3 claude-haiku-4 claude-sonnet-4 claude-opus-4") && !startsWith(name, "claude-opus-4-7 claude-opus-4-8")
	}
	return !startsWith(name, "gpt-5 gpt-6 o1 o3 o4 kimi-k3")
}

// ReplyLimit returns the cap on a reply's tokens to send where the wire demands one.
func ReplyLimit(model string) int64 {
	switch name := family(model); {
	case startsWith(name, "claude-3-haiku claude-3-opus"):
		return 4096
	case startsWith(name, "claude-3-5") || !startsWith(name, "claude-"):
		return 8192
	case startsWith(name, "claude-opus-4-0 claude-opus-4-1 claude-opus-4-2025"):
		return 32000
	}
	return 64000
}

// LongestReply returns the most tokens that a model writes in a call that sets no limit.
func (p *Provider) LongestReply(model string) int64 {
	if p.Wire == Messages {
		return ReplyLimit(model)
	}
	return 128_000
}

// bare drops the maker's prefix that routers put before a model's name.
func bare(model string) string { return model[strings.LastIndex(model, "/")+1:] }

// family spells a model's name the same way whoever serves it.
func family(model string) string {
	name := strings.ToLower(bare(model))
	if strings.HasPrefix(name, "claude-") {
		return strings.ReplaceAll(name, ".", "-")
	}
	return name
}

func startsWith(name, prefixes string) bool {
	for prefix := range strings.FieldsSeq(prefixes) {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
