package workflow

import (
	"slices"
	"strings"
)

// HTTPSuffix follows a step's name in the outputs that describe its HTTP reply.
const HTTPSuffix = ".http"

// API makes one HTTP request.
type API struct {
	Place
	URL     Template      `key:"url" is:"required text" doc:"The address. A value that starts it goes in unchanged; others are encoded for their place"`
	Method  string        `key:"method" default:"GET" enum:"GET POST PUT PATCH DELETE HEAD OPTIONS" is:"anycase" doc:"The method"`
	Params  Map[Template] `key:"params" doc:"Query parameters"`
	Headers Map[Template] `key:"headers" doc:"Request headers"`
	Body    Data          `key:"body" doc:"Text, or a list or map that is sent as JSON"`
	Accept  []int         `key:"accept" doc:"Statuses besides 2xx that count as success"`
	Timeout Duration      `key:"timeout" doc:"The time limit; 60s unless this or the step sets one"`
}

// Describe implements Kind.
func (a *API) Describe(u *Uses) {
	u.Acts = !slices.Contains([]string{"GET", "HEAD", "OPTIONS"}, strings.ToUpper(a.Method))
	u.Read(a.URL)
	u.ReadAll(a.Params)
	u.ReadAll(a.Headers)
	u.Read(a.Body.Templates()...)
	u.Outputs = append(u.Outputs, HTTPSuffix)
}
