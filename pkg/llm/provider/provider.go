// Package provider is what braidrun knows of model providers, as data: addresses, variables,
// what each model takes, and prices. It does no I/O. Providers are in provider.go, families of models
// in model.go, and single models in the generated models.tsv.
package provider

import (
	"slices"
	"strings"
	"sync"
)

// Wire is a protocol for calling models, as llm_config.api names it.
type Wire string

// The wires.
const (
	Chat      Wire = "chat"      // OpenAI's Chat Completions
	Responses Wire = "responses" // OpenAI's Responses
	Messages  Wire = "messages"  // Anthropic's Messages
)

// SchemaSupport says when a provider can hold a reply to a JSON Schema itself.
type SchemaSupport int

// The degrees of support.
const (
	NoSchema    SchemaSupport = iota
	SchemaAlone               // only while the model may call no tool: the grammar would shut calls out
	// SchemaWithTools is always, at the provider's own host. Another server under its name gets SchemaAlone.
	SchemaWithTools
)

// EffortForm is how a provider spells a reasoning effort on Chat Completions.
type EffortForm int

// The forms.
const (
	EffortField    EffortForm = iota // reasoning_effort
	EffortObject                     // reasoning.effort
	EffortThinking                   // reasoning_effort, and thinking.type to turn it off
	EffortEnable                     // reasoning_effort, and enable_thinking to turn it on and off
)

// Provider is one row of the table.
type Provider struct {
	ID      string
	Aliases []string
	BaseURL string
	// OtherURL is its own address for accounts of another region or plan, whose keys BaseURL refuses.
	OtherURL string
	// Locate stands in for BaseURL where each customer has an address.
	Locate func(env func(string) string) (string, error)
	// KeyVars and URLVars name the environment variables for its key and for another address.
	KeyVars, URLVars []string
	// KeyHeader carries the key, if that is not sent as a bearer token.
	KeyHeader string
	// DefaultModel is used when only a key is set. With none, the model must be named.
	DefaultModel string
	// Local marks a server on the user's machine: it needs no key and charges nothing.
	Local  bool
	Schema SchemaSupport
	Effort EffortForm
	// Search is the wire on which it has a web search of its own, if any.
	Search Wire
	// MaxTemperature is the top of its range, where that is below 2.
	MaxTemperature float64
	// Traits hold for all its models.
	Traits []Trait
}

// The providers that code refers to.
const (
	Anthropic  = "anthropic"
	OpenAI     = "openai"
	OpenRouter = "openrouter"
	Google     = "google"
	Azure      = "azure"
	Bedrock    = "bedrock"
	Vertex     = "vertex"
)

// All returns the table, in the order in which keys are looked for. Callers must not change it.
func All() []*Provider { return table() }

var table = sync.OnceValue(func() []*Provider {
	list := strings.Fields
	return []*Provider{
		{ID: Anthropic, BaseURL: "https://api.anthropic.com/v1", KeyVars: list("ANTHROPIC_API_KEY"), KeyHeader: "X-Api-Key",
			URLVars: list("ANTHROPIC_BASE_URL"), DefaultModel: "claude-sonnet-5-5", Schema: SchemaWithTools, Search: Messages, MaxTemperature: 1},
		{ID: OpenAI, Aliases: list("open_ai"), BaseURL: "https://api.openai.com/v1", KeyVars: list("OPENAI_API_KEY"),
			URLVars: list("OPENAI_BASE_URL"), DefaultModel: "gpt-5.4-mini", Schema: SchemaWithTools, Search: Responses, Traits: []Trait{CompletionTokens}},
		// The aliases from xai on are makers whose models the format reaches through OpenRouter.
		{ID: OpenRouter, Aliases: list("open_router xai x-ai qwen meta meta-llama mistral mistralai perplexity"),
			BaseURL: "https://openrouter.ai/api/v1", KeyVars: list("OPENROUTER_API_KEY OPEN_ROUTER_API_KEY"), URLVars: list("OPENROUTER_BASE_URL"),
			DefaultModel: "openai/gpt-5.4-mini", Schema: SchemaAlone, Effort: EffortObject, Search: Chat, Traits: []Trait{ReportsCost, ConvertsPDF}},
		{ID: Google, Aliases: list("gemini"), BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
			KeyVars: list("GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENAI_API_KEY GENAI_API_KEY"), URLVars: list("GOOGLE_BASE_URL"),
			DefaultModel: "gemini-flash-latest", Schema: SchemaAlone, Traits: []Trait{WantsSignature, PDFAsImage}},
		{ID: "deepseek", BaseURL: "https://api.deepseek.com/v1", KeyVars: list("DEEPSEEK_API_KEY"), URLVars: list("DEEPSEEK_BASE_URL"),
			DefaultModel: "deepseek-flash", Effort: EffortThinking, Traits: []Trait{WantsReasoning, NoForcedTool, NoPDF}},
		{ID: "dashscope", Aliases: list("qwen_direct"), BaseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1",
			OtherURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", KeyVars: list("DASHSCOPE_API_KEY QWEN_API_KEY"),
			URLVars: list("DASHSCOPE_BASE_URL"), DefaultModel: "qwen-plus", Effort: EffortEnable, Traits: []Trait{ForcedUnthought}},
		{ID: "kimi", Aliases: list("moonshot"), BaseURL: "https://api.moonshot.ai/v1", OtherURL: "https://api.moonshot.cn/v1",
			KeyVars: list("KIMI_API_KEY MOONSHOT_API_KEY"), URLVars: list("KIMI_BASE_URL"), DefaultModel: "kimi-k3",
			Effort: EffortThinking, MaxTemperature: 1, Traits: []Trait{WantsReasoning, NoPDF}},
		{ID: "minimax", BaseURL: "https://api.minimax.io/v1", OtherURL: "https://api.minimaxi.com/v1", KeyVars: list("MINIMAX_API_KEY"),
			URLVars: list("MINIMAX_BASE_URL"), DefaultModel: "MiniMax-M3", Effort: EffortThinking, MaxTemperature: 1, Traits: []Trait{NoPDF}},
		{ID: "zai", Aliases: list("z.ai z_ai z-ai zhipuai zhipu_ai"), BaseURL: "https://api.z.ai/api/paas/v4", OtherURL: "https://api.z.ai/api/coding/paas/v4",
			KeyVars: list("ZAI_API_KEY Z_AI_API_KEY ZHIPUAI_API_KEY"), URLVars: list("ZAI_BASE_URL"), DefaultModel: "glm-5",
			Effort: EffortThinking, MaxTemperature: 1, Traits: []Trait{NoForcedTool}},
		{ID: "nvidia", Aliases: list("nim nvidia_nim nvidia-nim nvidia_build nvidia-build"), BaseURL: "https://integrate.api.nvidia.com/v1",
			KeyVars: list("NVIDIA_API_KEY NVIDIA_NIM_API_KEY NGC_API_KEY"), URLVars: list("NVIDIA_BASE_URL"), DefaultModel: "nvidia/nemotron-3-super-120b-a12b"},
		{ID: Azure, Aliases: list("azure_openai azure-openai"), Locate: locateAzure, KeyVars: list("AZURE_OPENAI_API_KEY AZURE_API_KEY AZURE_OPENAI_AD_TOKEN"),
			KeyHeader: "Api-Key", URLVars: list("AZURE_BASE_URL AZURE_OPENAI_BASE_URL AZURE_OPENAI_ENDPOINT AZURE_API_BASE"),
			Schema: SchemaAlone, Traits: []Trait{CompletionTokens}},
		{ID: Bedrock, Aliases: list("aws_bedrock"), Locate: locateBedrock, KeyVars: list("AWS_BEARER_TOKEN_BEDROCK BEDROCK_API_KEY"),
			URLVars: list("BEDROCK_BASE_URL"), Schema: SchemaAlone, Traits: []Trait{CompletionTokens}},
		{ID: Vertex, Aliases: list("vertex_ai vertexai"), Locate: locateVertex, KeyVars: list("VERTEX_ACCESS_TOKEN VERTEX_API_KEY GOOGLE_OAUTH_ACCESS_TOKEN"),
			URLVars: list("VERTEX_BASE_URL"), Schema: SchemaAlone, Traits: []Trait{WantsSignature, PDFAsImage}},
		{ID: "ollama", Aliases: list("local olla"), BaseURL: "http://localhost:11434/v1", KeyVars: list("OLLAMA_API_KEY"),
			URLVars: list("OLLAMA_BASE_URL"), Local: true, Schema: SchemaAlone, Traits: []Trait{CutsPrompts, NoForcedTool, NoPDF}},
		{ID: "lmstudio", Aliases: list("lm-studio lm_studio"), BaseURL: "http://localhost:1234/v1", KeyVars: list("LMSTUDIO_API_KEY"),
			URLVars: list("LMSTUDIO_BASE_URL"), Local: true, Schema: SchemaAlone, Traits: []Trait{CutsPrompts, NoPDF}},
		{ID: "llamacpp", Aliases: list("llama.cpp llama_cpp llama-cpp"), BaseURL: "http://localhost:8080/v1", KeyVars: list("LLAMACPP_API_KEY"),
			URLVars: list("LLAMACPP_BASE_URL"), Local: true, Schema: SchemaAlone, Traits: []Trait{NoPDF}},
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
