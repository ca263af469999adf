package llm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"braidrun/pkg/llm/provider"
	"braidrun/pkg/workflow/diag"
)

// ModelVar is the environment variable that names the model for agents that name none.
const ModelVar = "BRAIDRUN_MODEL"

// Named is a model as a workflow or a flag names it.
type Named struct {
	Provider, Model string
	BaseURL         string // the workflow's own
	MaxTokens       int64
	Endpoint
}

// Endpoint is what a workflow sets for one server. Another server would refuse it, or must not see it.
type Endpoint struct {
	API       provider.Wire
	Headers   map[string]string
	ExtraBody string // a JSON object, laid over each request
}

// Tuning is how an agent wants any model to answer.
type Tuning struct {
	Effort string // one of provider.Efforts
	TopP   *float64
	Seed   *int64
	Stop   []string
}

const noEffort = "none"

// Choice is what an agent says about its model. The zero value says nothing.
type Choice struct {
	First    *Named  // its Provider may be empty
	Fallback *Named  // used if First's provider has no key
	Cascade  []Named // tried in order when the model fails
	// Keys are the keys that the workflow names, by provider ID.
	Keys   map[string]string
	Tuning Tuning
	// Endpoint is for the server of First or, with none, of the model that is chosen.
	Endpoint Endpoint
}

// Model is a model that can be called.
type Model struct {
	Provider  *provider.Provider
	Name      string
	MaxTokens int64
	Endpoint

	facts     provider.Facts
	tuning    Tuning
	wire      provider.Wire
	baseURL   string
	query     string
	ownHost   bool // the server is the provider's, and no gateway or compatible one
	key       string
	keySource string // for messages
}

// id tells a model at one server from all others.
func (m Model) id() [2]string { return [2]string{m.baseURL, m.String() + " " + string(m.API)} }

func (m Model) String() string { return m.Provider.ID + "/" + m.Name }

// ParseModel reads PROVIDER/NAME.
func ParseModel(text string) (Named, error) {
	id, name, _ := strings.Cut(strings.TrimSpace(text), "/")
	if name == "" {
		return Named{}, fmt.Errorf("%q is not PROVIDER/NAME, such as openai/%s", text, provider.Find(provider.OpenAI).DefaultModel)
	}
	_, err := findProvider(id)
	return Named{Provider: id, Model: name}, err
}

func findProvider(name string) (*provider.Provider, error) {
	if p := provider.Find(name); p != nil {
		return p, nil
	}
	if near := diag.Nearest(name, provider.IDs()); near != "" {
		return nil, fmt.Errorf("unknown provider %q; did you mean %q?", name, near)
	}
	return nil, fmt.Errorf("unknown provider %q; use one of %s", name, strings.Join(provider.IDs(), ", "))
}

var errNoKey = errors.New("no key")

// Choose returns the model to call, then those to fall back on: --model, else the agent's own,
// else BRAIDRUN_MODEL, else the default of the first provider with a key. Its error says how to
// put things right. With mock answers there is nothing to choose.
func (c *Client) Choose(choice Choice) ([]Model, error) {
	if c.Mocked() {
		return nil, nil
	}
	own, err := c.ownModel(choice)
	if err != nil {
		return nil, err
	}
	resolve := func(named Named) (Model, error) {
		if provider.Find(named.Provider) == provider.Find(own.Provider) && named.BaseURL == own.BaseURL {
			named.Endpoint = choice.Endpoint
		}
		m, err := c.Resolve(named, c.keysFor(named, own, choice.Keys))
		m.tuning = choice.Tuning
		return m, err
	}
	if c.forced != nil {
		forced, err := resolve(*c.forced)
		if err != nil {
			return nil, err
		}
		return []Model{forced}, nil
	}
	first, err := resolve(own)
	if errors.Is(err, errNoKey) && choice.Fallback != nil {
		if other, otherErr := resolve(*choice.Fallback); otherErr == nil {
			first, err = other, nil
		}
	}
	if err != nil {
		return nil, err
	}
	models := []Model{first}
	for _, named := range choice.Cascade {
		next, err := resolve(named)
		if err != nil {
			return nil, fmt.Errorf("cascade_fallbacks: %w", err)
		}
		models = append(models, next)
	}
	return models, nil
}

// keysFor keeps the key that a workflow names for its gateway from going to the provider behind it.
// A fallback that has no other key still gets it, as some gateways take the provider's own.
func (c *Client) keysFor(named, own Named, keys map[string]string) map[string]string {
	p := provider.Find(named.Provider)
	if p == nil || p != provider.Find(own.Provider) || named.BaseURL != "" || own.BaseURL == "" {
		return keys
	}
	address, _ := c.firstSet(p.URLVars)
	if origin(strings.TrimSpace(own.BaseURL)) == origin(cmp.Or(address, p.BaseURL)) || c.forced == nil && !c.hasKey(p, nil) {
		return keys
	}
	return nil
}

// ownModel returns the model that the agent's settings are written for.
func (c *Client) ownModel(choice Choice) (Named, error) {
	switch first := choice.First; {
	case first != nil && first.Provider != "":
		return *first, nil
	case c.forced != nil:
		return *c.forced, nil
	case first == nil:
		return c.defaultModel(choice.Keys)
	}
	// A name alone is asked of its maker, or else of OpenRouter, or else of the usual provider.
	named, maker := *choice.First, provider.Maker(choice.First.Model)
	for _, p := range [...]*provider.Provider{maker, provider.Find(provider.OpenRouter)} {
		if maker != nil && c.hasKey(p, choice.Keys) {
			named.Provider = p.ID
			return named, nil
		}
	}
	if maker != nil && c.env(ModelVar) == "" {
		named.Provider = maker.ID
		return named, nil
	}
	usual, err := c.defaultModel(choice.Keys)
	named.Provider = usual.Provider
	return named, err
}

func (c *Client) hasKey(p *provider.Provider, keys map[string]string) bool {
	key, _ := c.firstSet(p.KeyVars)
	return cmp.Or(keys[p.ID], key) != ""
}

func (c *Client) defaultModel(keys map[string]string) (Named, error) {
	if text := c.env(ModelVar); text != "" {
		named, err := ParseModel(text)
		if err != nil {
			err = fmt.Errorf("%s: %w", ModelVar, err)
		}
		return named, err
	}
	for _, p := range provider.All() {
		if p.DefaultModel != "" && c.hasKey(p, keys) {
			return Named{Provider: p.ID, Model: p.DefaultModel}, nil
		}
	}
	return Named{}, errors.New("no model is chosen: set a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY, " +
		"name one with --model PROVIDER/NAME or " + ModelVar + " (ollama/NAME needs no key), or try the workflow with --mock")
}

func (c *Client) env(name string) string { return strings.TrimSpace(c.options.Getenv(name)) }

// firstSet returns the first of some environment variables that is set.
func (c *Client) firstSet(names []string) (value, name string) {
	for _, name := range names {
		if value := c.env(name); value != "" {
			return value, name
		}
	}
	return "", ""
}

// Resolve gives a named model its address and key. A key from the environment goes only to the
// provider's own host or to an address from the environment.
func (c *Client) Resolve(named Named, keys map[string]string) (Model, error) {
	p, err := findProvider(named.Provider)
	if err != nil {
		return Model{}, err
	}
	m := Model{Provider: p, Name: p.ModelID(strings.TrimSpace(named.Model)), MaxTokens: named.MaxTokens, Endpoint: named.Endpoint}
	if m.Name == "" {
		return m, fmt.Errorf("the model's name at %s is empty", p.ID)
	}
	m.facts = p.Facts(m.Name)
	trusted, err := c.locate(&m, strings.TrimSpace(named.BaseURL))
	if err != nil {
		return m, err
	}
	m.wire = cmp.Or(m.API, m.wire)
	switch key, name := c.firstSet(p.KeyVars); {
	case strings.TrimSpace(keys[p.ID]) != "":
		m.key, m.keySource = strings.TrimSpace(keys[p.ID]), "the key that the workflow names"
	case !trusted:
		m.keySource = "llm_provider_keys." + p.ID + ": a workflow's own base_url gets no key from the environment"
	default:
		m.key, m.keySource = key, cmp.Or(name, p.KeyVars[0])
	}
	if m.key == "" && !p.Local && (m.ownHost || p.Locate != nil && trusted && len(m.Headers) == 0) {
		return m, fmt.Errorf("%w for %s: set %s, name another model with --model PROVIDER/NAME, or try the workflow with --mock", errNoKey, m, p.KeyVars[0])
	}
	if strings.ContainsFunc(m.key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return m, fmt.Errorf("the key for %s holds a line break or another character that no key has; check %s", m, m.keySource)
	}
	for name, value := range m.Headers {
		if strings.ContainsFunc(name+value, unicode.IsControl) || strings.ContainsAny(name, " :") {
			return m, fmt.Errorf("the header %q in llm_config holds a line break or another character that no header has", name)
		}
	}
	if _, known := c.price(m); !known && c.options.MaxCost > 0 {
		return m, fmt.Errorf("--max-cost needs the price of %s, which is not known; give it in US dollars for a million tokens: --price %s=IN,OUT", m, m.Name)
	}
	return m, nil
}

// parsePrice reads MODEL=IN,OUT.
func parsePrice(text string) (string, provider.Price, error) {
	name, both, _ := strings.Cut(text, "=")
	in, out, _ := strings.Cut(both, ",")
	input, inErr := strconv.ParseFloat(strings.TrimSpace(in), 64)
	output, outErr := strconv.ParseFloat(strings.TrimSpace(out), 64)
	name = strings.TrimSpace(name)
	if name == "" || inErr != nil || outErr != nil || !(min(input, output) >= 0) || math.IsInf(input+output, 0) {
		return "", provider.Price{}, fmt.Errorf("--price %q is not MODEL=IN,OUT in US dollars for a million tokens, such as my-model=0.5,2", text)
	}
	return name, provider.Flat(input, output), nil
}

// givenPrice returns the price from --price, which may name the model with or without its provider.
func (c *Client) givenPrice(m Model) (provider.Price, bool) {
	for i := len(c.prices) - 1; i >= 0; i-- {
		given := c.prices[i]
		id, rest, _ := strings.Cut(given.model, "/")
		if m.Provider.ModelID(given.model) == m.Name || provider.Find(id) == m.Provider && m.Provider.ModelID(rest) == m.Name {
			return given.price, true
		}
	}
	return provider.Price{}, false
}

func (c *Client) price(m Model) (provider.Price, bool) {
	if price, ok := c.givenPrice(m); ok {
		return price, true
	}
	return m.facts.Price, m.facts.Priced
}
