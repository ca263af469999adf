package llm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path"
	"strconv"
	"strings"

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
}

// Choice is what an agent says about its model. The zero value says nothing.
type Choice struct {
	First    *Named
	Fallback *Named  // used if First's provider has no key
	Cascade  []Named // tried in order when the model fails
	// Keys are the keys that the workflow names, by provider ID.
	Keys map[string]string
}

// Model is a model that can be called.
type Model struct {
	Provider  *provider.Provider
	Name      string
	MaxTokens int64
	baseURL   string
	key       string
	keySource string // for messages
}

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
	if c.forced != nil {
		choice = Choice{First: c.forced, Keys: choice.Keys}
	}
	if choice.First == nil {
		named, err := c.defaultModel(choice.Keys)
		if err != nil {
			return nil, err
		}
		choice.First = &named
	}
	first, err := c.Resolve(*choice.First, choice.Keys)
	if errors.Is(err, errNoKey) && choice.Fallback != nil {
		if other, otherErr := c.Resolve(*choice.Fallback, choice.Keys); otherErr == nil {
			first, err = other, nil
		}
	}
	if err != nil {
		return nil, err
	}
	models := []Model{first}
	for _, named := range choice.Cascade {
		next, err := c.Resolve(named, choice.Keys)
		if err != nil {
			return nil, fmt.Errorf("cascade_fallbacks: %w", err)
		}
		models = append(models, next)
	}
	return models, nil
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
		if key, _ := c.envKey(p); p.DefaultModel != "" && cmp.Or(keys[p.ID], key) != "" {
			return Named{Provider: p.ID, Model: p.DefaultModel}, nil
		}
	}
	return Named{}, errors.New("no model is chosen: set a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY, " +
		"name one with --model PROVIDER/NAME or " + ModelVar + " (ollama/NAME needs no key), or try the workflow with --mock")
}

func (c *Client) env(name string) string { return strings.TrimSpace(c.options.Getenv(name)) }

func (c *Client) envKey(p *provider.Provider) (key, name string) {
	for _, name := range p.KeyVars {
		if key := c.env(name); key != "" {
			return key, name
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
	m := Model{Provider: p, Name: p.ModelID(strings.TrimSpace(named.Model)), MaxTokens: named.MaxTokens}
	if m.Name == "" {
		return m, fmt.Errorf("the model's name at %s is empty", p.ID)
	}
	usual, err := apiRoot(p, cmp.Or(c.env(p.URLVar), p.BaseURL))
	if err != nil {
		return m, fmt.Errorf("%s: %w", p.URLVar, err)
	}
	m.baseURL = usual
	if own := strings.TrimSpace(named.BaseURL); own != "" {
		if m.baseURL, err = apiRoot(p, own); err != nil {
			return m, fmt.Errorf("base_url: %w", err)
		}
	}
	// A gateway may serve other people's paths, so only the provider's own host is trusted as a whole.
	ownHost := origin(m.baseURL) == origin(p.BaseURL)
	switch key, name := c.envKey(p); {
	case strings.TrimSpace(keys[p.ID]) != "":
		m.key, m.keySource = strings.TrimSpace(keys[p.ID]), "the key that the workflow names"
	case m.baseURL != usual && !ownHost:
		m.keySource = "llm_provider_keys." + p.ID + ": a workflow's own base_url gets no key from the environment"
	default:
		m.key, m.keySource = key, cmp.Or(name, p.KeyVars[0])
	}
	if m.key == "" && ownHost && !p.Local {
		return m, fmt.Errorf("%w for %s: set %s, name another model with --model PROVIDER/NAME, or try the workflow with --mock", errNoKey, m, p.KeyVars[0])
	}
	if strings.ContainsFunc(m.key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return m, fmt.Errorf("the key for %s holds a line break or another character that no key has; check %s", m, m.keySource)
	}
	if _, known := c.price(m); !known && c.options.MaxCost > 0 {
		return m, fmt.Errorf("--max-cost needs the price of %s, which is not known; give it in US dollars for a million tokens: --price %s=IN,OUT", m, m.Name)
	}
	return m, nil
}

// apiRoot returns a base URL that ends in the API's version, as people give it with or without.
func apiRoot(p *provider.Provider, raw string) (string, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("%q is not an http:// or https:// address", raw)
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions")
	versioned := false
	for part := range strings.SplitSeq(u.Path, "/") {
		versioned = versioned || len(part) > 1 && part[0] == 'v' && part[1] >= '0' && part[1] <= '9'
	}
	switch {
	case u.Path == "" && origin(raw) == origin(p.BaseURL):
		return p.BaseURL, nil
	case !versioned:
		u.Path = path.Join("/", u.Path, "v1")
	}
	return u.String(), nil
}

func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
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
	return m.Provider.Price(m.Name)
}
