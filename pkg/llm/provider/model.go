package provider

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// Trait is a way in which a model or a provider departs from the plain wire. What is not known of
// one is taken to be plain, and the server has the last word.
type Trait = string

// The traits. The catalog spells them the same way.
const (
	NoSampling        Trait = "no-sampling"        // refuses temperature and top_p
	SamplingUnthought Trait = "sampling-unthought" // takes them only while its reasoning is off
	OneSampler        Trait = "one-sampler"        // refuses temperature and top_p together
	NoStop            Trait = "no-stop"            // refuses stop sequences
	NoReasoning       Trait = "no-reasoning"       // refuses a reasoning effort
	ThinkingBudget    Trait = "thinking-budget"    // on Messages, takes a number of tokens in place of an effort
	WantsReasoning    Trait = "wants-reasoning"    // demands reasoning_content on every assistant turn
	WantsSignature    Trait = "wants-signature"    // demands a thought signature on tool calls
	ReasonsApart      Trait = "reasons-apart"      // never writes its reasoning into the answer
	NoForcedTool      Trait = "no-forced-tool"     // refuses a tool_choice that forces a call
	ForcedUnthought   Trait = "forced-unthought"   // takes one only while its reasoning is off
	NoImages          Trait = "no-images"
	NoPDF             Trait = "no-pdf"
	PDFAsImage        Trait = "pdf-as-image"      // takes a PDF where an image goes
	ConvertsPDF       Trait = "converts-pdf"      // makes text of a PDF for a model that does not see
	CompletionTokens  Trait = "completion-tokens" // spells the limit on a reply max_completion_tokens
	CacheOnRequest    Trait = "cache-on-request"  // caches a prompt only when asked
	CutsPrompts       Trait = "cuts-prompts"      // drops what does not fit its window, and answers all the same
	ReportsCost       Trait = "reports-cost"
	NeedsResponses    Trait = "responses"   // is served only by the Responses API
	OpenAIPath        Trait = "openai-path" // is served beneath /openai on Bedrock
)

// Facts is what is known of one model at one provider.
type Facts struct {
	Price  Price
	Priced bool
	// LongestReply is the most tokens that it writes in one reply, or 0.
	LongestReply int64
	// Efforts are the reasoning efforts that it takes. With none, any may be tried.
	Efforts []string
	traits  []Trait
}

// Has reports whether the model, or its provider, has a trait.
func (f Facts) Has(trait Trait) bool { return slices.Contains(f.traits, trait) }

// family is what holds for the models whose names start alike, those newer than the catalog too.
type family struct {
	prefixes     []string
	maker        string // the provider that makes them, if it is in the table
	routed       string // the prefix of their names at OpenRouter
	longestReply int64  // for a model that the catalog lacks
	traits       []Trait
}

// families is searched from the top, and the first that fits applies.
var families = sync.OnceValue(func() []family {
	list := strings.Fields
	claude := func(prefixes string, longestReply int64, traits ...Trait) family {
		return family{list(prefixes), Anthropic, "anthropic", longestReply, append(traits, ReasonsApart, CacheOnRequest)}
	}
	return []family{
		claude("claude-3-haiku claude-3-opus", 4096, NoReasoning),
		claude("claude-3-5", 8192, NoReasoning),
		claude("claude-opus-4-0 claude-opus-4-1 claude-opus-4-2025", 32000, ThinkingBudget, OneSampler),
		claude("claude-3 claude-haiku-4 claude-sonnet-4-0 claude-sonnet-4-2025 claude-sonnet-4-5 claude-opus-4-5", 64000, ThinkingBudget, OneSampler),
		claude("claude-sonnet-4 claude-opus-4-6", 64000, OneSampler),
		claude("claude-", 64000, NoSampling),
		{list("gpt-oss"), "", "openai", 0, []Trait{NoImages}},
		{list("gpt-3"), OpenAI, "openai", 0, []Trait{NoReasoning, NoImages, ReasonsApart}},
		{list("gpt-4"), OpenAI, "openai", 0, []Trait{NoReasoning, ReasonsApart}},
		{list("gpt- o1 o3 o4"), OpenAI, "openai", 0, []Trait{SamplingUnthought, NoStop, ReasonsApart}},
		{list("gemini-"), Google, "google", 0, []Trait{ReasonsApart}},
		{list("gemma-"), "", "google", 0, nil},
		{list("deepseek-"), "deepseek", "deepseek", 0, nil},
		{list("kimi-k2.5 kimi-k2.6 kimi-k2.7 kimi-k3"), "kimi", "moonshotai", 0, []Trait{NoSampling}},
		{list("kimi-"), "kimi", "moonshotai", 0, nil},
		{list("minimax-m2"), "minimax", "minimax", 0, []Trait{NoImages}},
		{list("minimax-"), "minimax", "minimax", 0, nil},
		{list("glm-"), "zai", "z-ai", 0, nil},
		{list("qwen"), "dashscope", "qwen", 0, nil},
		{list("grok-"), "", "x-ai", 0, nil},
		{list("llama-"), "", "meta-llama", 0, nil},
		{list("mistral-"), "", "mistralai", 0, nil},
		{list("sonar"), "", "perplexity", 0, nil},
	}
})

func familyOf(model string) family {
	name := plainName(model)
	for _, f := range families() {
		if slices.ContainsFunc(f.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return f
		}
	}
	return family{}
}

// Maker returns the provider that makes a model, or nil.
func Maker(model string) *Provider { return Find(familyOf(model).maker) }

// Facts returns what is known of one of the provider's models.
func (p *Provider) Facts(model string) Facts {
	if p.Local {
		return Facts{Priced: true, traits: p.Traits} // its owner may give a model any name
	}
	kin := familyOf(model)
	f, found := listed(p.ID, strings.ToLower(bare(model)))
	if !found {
		f, found = listed(kin.maker, plainName(model))
		// Anyone may serve an open model, at a price of their own. OpenRouter corrects the figure with each reply.
		if found && !slices.Contains(kin.traits, ReasonsApart) && p.ID != OpenRouter {
			f = Facts{}
		}
	}
	f.LongestReply = cmp.Or(f.LongestReply, kin.longestReply)
	f.traits = slices.Concat(f.traits, kin.traits, p.Traits)
	return f
}

// ModelID returns the provider's own name for a model.
func (p *Provider) ModelID(name string) string {
	switch kin := familyOf(name); {
	case p.ID == Anthropic && strings.HasPrefix(bare(name), "claude-"):
		return strings.ReplaceAll(bare(name), ".", "-")
	case (p.ID == OpenRouter || p.ID == Vertex) && kin.routed != "" && !strings.Contains(name, "/"):
		return kin.routed + "/" + name
	}
	return name
}

// bare drops the maker's prefix that routers put before a model's name.
func bare(model string) string { return model[strings.LastIndex(model, "/")+1:] }

// plainName spells a model's name the same way whoever serves it.
func plainName(model string) string {
	name := strings.ToLower(bare(model))
	if _, rest, found := strings.Cut(name, "anthropic.claude-"); found {
		name = "claude-" + rest
	}
	if strings.HasPrefix(name, "claude-") {
		return strings.ReplaceAll(name, ".", "-")
	}
	return strings.TrimPrefix(name, "openai.")
}

// Efforts lists the reasoning efforts, from the least.
func Efforts() []string { return strings.Fields("none minimal low medium high xhigh max") }

// Effort returns the effort nearest to wanted that the model takes. Of two as near, it is the greater.
func (f Facts) Effort(wanted string) string {
	all := Efforts()
	at := slices.Index(all, wanted)
	for distance := range all {
		for _, i := range [...]int{at + distance, at - distance} {
			// To reason a little is never rounded to not reasoning at all.
			if i >= min(at, 1) && i >= 0 && i < len(all) && slices.Contains(f.Efforts, all[i]) {
				return all[i]
			}
		}
	}
	return wanted
}
