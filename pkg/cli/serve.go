package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/runner"
	"braidrun/pkg/server"
)

const (
	tokenVariable = "BRAIDRUN_TOKEN"
	shortestToken = 16
)

// serveFlags are the flags of serve.
type serveFlags struct {
	settingFlags
	state   stateFlag
	addr    string
	options server.Options
}

func (a *App) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve PATH...",
		Short: "Start workflows from API calls, webhooks, schedules, forms and chats",
		Long: `Serve the triggers of workflow files, or of all the workflows below a folder. A file that is edited
is read again, and each run leaves the same record as run does.

Callers need the token in ` + tokenVariable + `; if that is not set, one is made and printed. A token in
` + tokenVariable + `_ANA signs in as ana, and can answer the gates that list her. The flags that
run has too apply to each run, but -j caps all of them together.`,
		Example: `  braidrun serve workflows/
  braidrun serve flow.yaml --mock
  braidrun serve workflows/ --addr :8080 --host flows.example.com --max-cost 0.50`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, paths []string) error { return a.serve(cmd, paths, &f) },
	}
	f.add(cmd)
	f.state.add(cmd)
	flags, o := cmd.Flags(), &f.options
	flags.StringVar(&f.addr, "addr", "127.0.0.1:8080", "listen on `HOST:PORT`; port 0 picks a free one")
	flags.StringSliceVar(&o.Hosts, "host", nil, "answer requests for the host `NAME`, besides localhost and IP addresses")
	flags.IntVar(&o.MaxRuns, "max-runs", server.DefaultMaxRuns, "have at most `N` runs going at once")
	flags.IntVar(&o.MaxQueue, "max-queue", server.DefaultMaxQueue, "let at most `N` more wait, and refuse the rest")
	flags.Int64Var(&o.MaxBody, "max-body", server.DefaultMaxBody, "refuse a request's body of more than `BYTES`")
	flags.DurationVar(&o.Drain, "drain", server.DefaultDrain, "when told to stop, give the runs that are going this `DURATION`")
	flags.IntVar(&o.Public.Rate, "public-rate", server.DefaultPublicRate, "let each visitor of a public page start `N` runs a minute")
	flags.IntVar(&o.Public.Runs, "public-runs", server.DefaultPublicRuns, "let all visitors together start `N` runs a day")
	flags.Float64Var(&o.Public.Budget, "public-budget", server.DefaultPublicBudget, "let all visitors together spend this many `DOLLARS` a day")
	flags.StringVar(&o.Public.AddressHeader, "trust-proxy", "", "take a visitor's address from the `HEADER` that your proxy sets, such as X-Forwarded-For")
	flags.StringVar(&o.URL, "url", "", "the `ADDRESS` at which people reach the server, for links in notifications")
	flags.BoolVarP(&o.Quiet, "quiet", "q", false, "do not log the runs that succeed")
	for _, name := range singleRunFlags() {
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

// singleRunFlags are those of run that make no sense for many runs.
func singleRunFlags() []string { return []string{"approve", "by", "record", "until"} }

func (f *serveFlags) check(cmd *cobra.Command, paths []string) error {
	for _, name := range singleRunFlags() {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for one run, so serve does not take it; use `braidrun run --trigger NAME`", name)
		}
	}
	switch o := f.options; {
	case slices.Contains(paths, "-"):
		return errors.New("serve watches files, so it cannot read stdin; give a file or a folder")
	case o.MaxRuns < 1:
		return errors.New("--max-runs must be at least 1")
	case o.MaxQueue < 0 || o.Drain < 0:
		return errors.New("--max-queue and --drain cannot be negative")
	case o.Public.Rate < 1 || o.Public.Runs < 1 || !(o.Public.Budget > 0) || math.IsInf(o.Public.Budget, 0):
		return errors.New("--public-rate, --public-runs and --public-budget must be above zero; to close a page, remove its public: true")
	case strings.ContainsAny(o.Public.AddressHeader, " :./"):
		return errors.New("--trust-proxy takes the name of a header, such as X-Forwarded-For")
	case o.MaxBody < 1 || o.MaxBody > limit.Text:
		return fmt.Errorf("--max-body must be from 1 to %d", limit.Text)
	case slices.ContainsFunc(o.Hosts, func(name string) bool { return name == "" || strings.ContainsAny(name, "/*") }):
		return errors.New("--host takes a name alone, such as flows.example.com")
	}
	return nil
}

func (a *App) serve(cmd *cobra.Command, paths []string, f *serveFlags) error {
	if err := cmp.Or(f.check(cmd, paths), f.read(cmd, a.Stdin)); err != nil {
		return err
	}
	host, _, err := net.SplitHostPort(f.addr)
	if err != nil {
		return fmt.Errorf("--addr %s: write HOST:PORT, such as 127.0.0.1:8080", f.addr)
	}
	signals := watchSignals()
	defer signals.stop()
	o := f.options
	if o.Runner, err = a.newRunner(f.state, signals.hurry); err != nil {
		return err
	}
	defer o.Runner.Close()
	o.Results = func(run *runner.Run) func(*event.State) error { return a.keptResults(f.state, run) }
	environ, err := o.Runner.Environment(f.EnvFiles)
	if err != nil {
		return err
	}
	var given string
	if given, o.People, err = readTokens(environ); err != nil {
		return err
	}
	if o.URL != "" {
		address, err := url.Parse(o.URL)
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || len(address.RequestURI()) > 1 {
			return fmt.Errorf("--url %s: write the address of the first page, such as https://flows.example.com", o.URL)
		}
		o.Hosts = append(o.Hosts, address.Host)
	}
	o.Public.BudgetGiven = cmd.Flags().Changed("public-budget")
	o.Runner.Slots = runner.NewSlots(f.Jobs)
	o.Paths, o.Settings, o.Token, o.Log = paths, f.Settings, cmp.Or(given, rand.Text()), a.logger()
	if host != "" {
		o.Hosts = append(o.Hosts, host)
	}
	s, err := server.New(o)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.addr)
	if err != nil {
		return fmt.Errorf("cannot listen: %w; choose another address with --addr", err)
	}
	a.announce(s, listener.Addr().(*net.TCPAddr), given)
	switch err := s.Serve(signals.ctx, listener); {
	case errors.Is(err, server.ErrCutShort) && signals.ctx.Err() != nil:
		return signals.exit(err)
	case err != nil:
		return &exit{exitFailed, err}
	}
	return nil
}

// readTokens returns the token that names no one, and the others by name.
func readTokens(environ []string) (shared string, people map[string]string, err error) {
	people = map[string]string{}
	variables := map[string]string{} // by token
	for _, entry := range environ {
		variable, token, _ := strings.Cut(entry, "=")
		name, named := strings.CutPrefix(variable, tokenVariable+"_")
		token = strings.TrimSpace(token)
		switch other := variables[token]; {
		case token == "" || variable != tokenVariable && (!named || name == ""):
			continue
		case other != "" && other != variable:
			return "", nil, fmt.Errorf("%s and %s are the same, so neither can tell who answers a gate; give each a token of its own", other, variable)
		case named:
			people[strings.ToLower(name)] = token
		default:
			shared = token
		}
		variables[token] = variable
	}
	return shared, people, nil
}

// logger returns a function that says a message after the time, for any goroutine.
func (a *App) logger() func(string, ...any) {
	var mu sync.Mutex
	return func(format string, args ...any) {
		mu.Lock()
		defer mu.Unlock()
		a.say("%s %s", time.Now().Format(time.DateTime), fmt.Sprintf(format, args...))
	}
}

// announce says what is served, and last of all where: a script may wait for that line.
func (a *App) announce(s *server.Server, addr *net.TCPAddr, givenToken string) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, e := range s.Entries() {
		_, _ = fmt.Fprintf(table, "%s/%s\t%s\t%s\n", e.Workflow, e.Trigger, e.Type, strings.TrimSpace(e.Path+"  "+e.Note))
	}
	_ = table.Flush() // a builder takes every write
	a.say("%s", cmp.Or(strings.TrimSpace(text.String()), "warning: no workflow here has a trigger to serve; add one under the key triggers"))
	for _, name := range s.UnusedVariables() {
		a.say("warning: no workflow that is served declares or mentions the variable %q", name)
	}
	if !addr.IP.IsLoopback() {
		a.say("warning: other machines can reach this port, and HTTP carries the token in the clear; put a proxy with TLS in front")
	}
	if givenToken == "" {
		a.say("token: %s (set %s to keep one across restarts)", s.Token, tokenVariable)
	} else if len(givenToken) < shortestToken {
		a.say("warning: %s has fewer than %d characters, and could be guessed", tokenVariable, shortestToken)
	}
	for _, name := range slices.Sorted(maps.Keys(s.People)) {
		if len(s.People[name]) < shortestToken {
			a.say("warning: the token of %s has fewer than %d characters, and could be guessed", name, shortestToken)
		}
	}
	a.say("listening on http://%s", addr)
}
