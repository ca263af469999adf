package tools

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"braidrun/pkg/steps/fetch"
)

// allowPrivate is the environment variable that turns the address guard off.
const allowPrivate = "WEB_TOOLS_ALLOW_PRIVATE_URLS"

// public reports whether an address is on the open internet, and not this machine, its network
// or a cloud's metadata service.
func public(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	in := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(addr) })
	}
	switch b := addr.As16(); {
	case addr.Is4():
		return addr.IsGlobalUnicast() && !addr.IsPrivate() && !in("0.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32",
			"192.0.0.0/24", "192.0.2.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4")
	case in("64:ff9b::/96"): // NAT64 and 6to4 lead to the IPv4 address that they hold
		return public(netip.AddrFrom4([4]byte(b[12:])))
	case in("2002::/16"):
		return public(netip.AddrFrom4([4]byte(b[2:6])))
	}
	return in("2000::/3") && !in("2001::/23", "2001:db8::/32")
}

// network is how names are looked up and connections made.
type network struct {
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// guarded connects only to public addresses. It dials the very addresses that it checked, so a
// name cannot change its meaning in between, and every redirect comes through here too.
func (n *network) guarded(ctx context.Context, kind, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := n.lookup(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(addrs, func(a netip.Addr) bool { return !public(a) }); i >= 0 {
		return nil, fmt.Errorf("%s is a private address (%s), which agents may not reach", host, addrs[i].Unmap())
	}
	err = errors.New(host + " has no address")
	for _, addr := range addrs {
		var conn net.Conn
		conn, err = n.dial(ctx, kind, net.JoinHostPort(addr.Unmap().String(), port))
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// webClient uses no proxy: behind one, the guard could not see where a request ends up.
func (h *Host) webClient() *http.Client {
	n := h.network
	if n == nil {
		n = &network{net.DefaultResolver.LookupNetIP, (&net.Dialer{Timeout: 10 * time.Second}).DialContext}
	}
	transport := &http.Transport{DialContext: n.guarded, DisableKeepAlives: true, ForceAttemptHTTP2: true}
	if h.Getenv(allowPrivate) == "true" {
		transport.DialContext = n.dial
	}
	return &http.Client{Transport: h.Outbound.Transport(transport), Timeout: 2 * time.Minute, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= 10 {
			return errors.New("too many redirects")
		}
		if err := fetch.KeepsMethod(next, via); err != nil {
			return err
		}
		if !sameOrigin(next.URL, via[0].URL) { // any header may be a credential
			next.Header = http.Header{"User-Agent": {userAgent}}
		}
		return nil
	}}
}
