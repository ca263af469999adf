// Package provider is what braidrun knows of model providers, as data: addresses, variables,
// quirks and prices. It does no I/O.
package provider

import (
	"slices"
	"strings"
	"sync"
)

// Wire is the protocol that a provider speaks.
type Wire int

// The wires.
const (
	Chat     Wire = iota // OpenAI's Chat Completions
	Messages             // Anthropic's Messages
)

// SchemaSupport says when a provider can hold a reply to a JSON Schema itself.
type SchemaSupport int

// The degrees of support.
const (
	NoSchema        SchemaSupport = iota
	SchemaAlone                   // only while the model may call no tool: the grammar would shut calls out
	SchemaWithTools               // always
)

// Provider is one row of the table.
type Provider struct {
	ID      string
	Aliases []string
	Wire    Wire
	BaseURL string
	// KeyVars and URLVar name the environment variables for its key and for another address.
	KeyVars []string
	URLVar  string
	// DefaultModel is used when only a key is set. With none, the model must be named.
	DefaultModel string
	// Local marks a server on the user's machine: it needs no key and charges nothing.
	Local  bool
	Schema SchemaSupport
	// CompletionTokens is set where the cap on a reply is spelt max_completion_tokens.
	CompletionTokens bool
	// MaxTemperature is the top of its range, where that is below 2.
	MaxTemperature float64
}

// The providers that code refers to.
const (
	Anthropic  = "anthropic"
	OpenAI     = "openai"
	OpenRouter = "openrouter"
	Google     = "google"
)

// All returns the table, in the order in which keys are looked for. Callers must not change it.
func All() []*Provider { return table() }

var table = sync.OnceValue(func() []*Provider {
	list := strings.Fields
	return []*Provider{
		{ID: Anthropic, Wire: Messages, BaseURL: "https://api.anthropic.com/v1", KeyVars: list("ANTHROPIC_API_KEY"),
			URLVar: "ANTHROPIC_BASE_URL", DefaultModel: "claude-sonnet-5-5", Schema: SchemaWithTools, MaxTemperature: 1},
		{ID: OpenAI, Aliases: list("open_ai"), BaseURL: "https://api.openai.com/v1", KeyVars: list("OPENAI_API_KEY"),
			URLVar: "OPENAI_BASE_URL", DefaultModel: "gpt-5.4-mini", Schema: SchemaWithTools, CompletionTokens: true},
		// The aliases from xai on are makers whose models the format reaches through OpenRouter.
		{ID: OpenRouter, Aliases: list("open_router xai x-ai qwen meta meta-llama mistral mistralai perplexity"),
			BaseURL: "https://openrouter.ai/api/v1", KeyVars: list("OPENROUTER_API_KEY OPEN_ROUTER_API_KEY"),
			URLVar: "OPENROUTER_BASE_URL", DefaultModel: "openai/gpt-5.4-mini", Schema: SchemaAlone},
		{ID: Google, Aliases: list("gemini"), BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
			KeyVars: list("GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENAI_API_KEY GENAI_API_KEY"),
			URLVar:  "GOOGLE_BASE_URL", DefaultModel: "gemini-flash-latest", Schema: SchemaAlone},
		{ID: "deepseek", BaseURL: "https://api.deepseek.com/v1", KeyVars: list("DEEPSEEK_API_KEY"),
			URLVar: "DEEPSEEK_BASE_URL", DefaultModel: "deepseek-v4-flash"},
		{ID: "dashscope", Aliases: list("qwen_direct"), BaseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1",
			KeyVars: list("DASHSCOPE_API_KEY QWEN_API_KEY"), URLVar: "DASHSCOPE_BASE_URL", DefaultModel: "qwen-plus"},
		{ID: "kimi", Aliases: list("moonshot"), BaseURL: "https://api.moonshot.cn/v1", KeyVars: list("KIMI_API_KEY MOONSHOT_API_KEY"),
			URLVar: "KIMI_BASE_URL", DefaultModel: "kimi-k3", MaxTemperature: 1},
		{ID: "minimax", BaseURL: "https://api.minimax.chat/v1", KeyVars: list("MINIMAX_API_KEY"),
			URLVar: "MINIMAX_BASE_URL", DefaultModel: "MiniMax-M2.7", MaxTemperature: 1},
		{ID: "zai", Aliases: list("z.ai z_ai z-ai zhipuai zhipu_ai"), BaseURL: "https://api.z.ai/api/coding/paas/v4",
			KeyVars: list("ZAI_API_KEY Z_AI_API_KEY ZHIPUAI_API_KEY"), URLVar: "ZAI_BASE_URL", DefaultModel: "glm-5", MaxTemperature: 1},
		{ID: "nvidia", Aliases: list("nim nvidia_nim nvidia-nim nvidia_build nvidia-build"), BaseURL: "https://integrate.api.nvidia.com/v1",
			KeyVars: list("NVIDIA_API_KEY NVIDIA_NIM_API_KEY NGC_API_KEY"), URLVar: "NVIDIA_BASE_URL", DefaultModel: "meta/llama-3.3-70b-instruct"},
		{ID: "ollama", Aliases: list("local olla"), BaseURL: "http://localhost:11434/v1", KeyVars: list("OLLAMA_API_KEY"),
			URLVar: "OLLAMA_BASE_URL", Local: true, Schema: SchemaAlone},
		{ID: "lmstudio", Aliases: list("lm-studio lm_studio"), BaseURL: "http://localhost:1234/v1", KeyVars: list("LMSTUDIO_API_KEY"),
			URLVar: "LMSTUDIO_BASE_URL", Local: true, Schema: SchemaAlone},
		{ID: "llamacpp", Aliases: list("llama.cpp llama_cpp llama-cpp"), BaseURL: "http://localhost:8080/v1", KeyVars: list("LLAMACPP_API_KEY"),
			URLVar: "LLAMACPP_BASE_URL", Local: true, Schema: SchemaAlone},
	}
})

// Find returns the provider with an id or alias, in any letter case, or nil.
func Find(name string) *Provider {
	name = strings.ToLower(strings.TrimSpace(name))
	for _, p := range All() {
		if p.ID == name || slices.Contains(p.Aliases, name) {
			return p
		}
	}
	return nil
}

// IDs lists the providers.
func IDs() []string {
	var ids []string
	for _, p := range All() {
		ids = append(ids, p.ID)
	}
	return ids
}

// IsKeyVar reports whether an environment variable holds some provider's key.
func IsKeyVar(name string) bool {
	return slices.ContainsFunc(All(), func(p *Provider) bool { return slices.Contains(p.KeyVars, name) })
}
