package llm

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"braidrun/pkg/llm/provider"
)

// locate gives a model its address. trusted says that a key from the environment may go there: the
// host is the provider's own, or the address is from the environment. given is the workflow's own.
func (c *Client) locate(m *Model, given string) (trusted bool, err error) {
	p, home := m.Provider, m.Provider.BaseURL
	var unlocated error
	if p.Locate != nil {
		home, unlocated = p.Locate(c.env)
	}
	fromEnv, name := c.firstSet(p.URLVars)
	if cmp.Or(given, fromEnv, home) == "" {
		return false, fmt.Errorf("no address for %s: %w", m, unlocated)
	}
	var usual, root *url.URL
	if address := cmp.Or(fromEnv, home); address != "" {
		if usual, err = apiRoot(m, address, home); err != nil {
			return false, fmt.Errorf("%s: %w", name, err)
		}
		root = usual
	}
	if given != "" {
		if root, err = apiRoot(m, given, home); err != nil {
			return false, fmt.Errorf("base_url: %w", err)
		}
	}
	// A gateway may serve other people's paths, so only the provider's own hosts are trusted as a whole.
	m.ownHost = origin(root.String()) == origin(home) || origin(root.String()) == origin(p.OtherURL)
	trusted = m.ownHost || usual != nil && root.String() == usual.String()
	m.wire = p.WireAt(m.Name, root.Path, m.ownHost)
	m.query, root.RawQuery = root.RawQuery, ""
	m.baseURL = root.String()
	return trusted, nil
}

// apiRoot returns the address beneath which a model's API is. A path and a query are kept, and a
// bare host gets the provider's usual path.
func apiRoot(m *Model, address, home string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not an http:// or https:// address", address)
	}
	path := strings.TrimRight(u.Path, "/")
	for _, method := range [...]string{"/chat/completions", "/responses", "/messages"} {
		path = strings.TrimSuffix(path, method)
	}
	if own, err := url.Parse(home); err == nil && path == "" && origin(address) == origin(home) {
		path = own.Path
	}
	if path == "" || m.Provider.ID == provider.Azure && path == "/openai" {
		path = m.Provider.Root(m.Name)
	}
	u.Path, u.Fragment = path, ""
	return u, nil
}

func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}
