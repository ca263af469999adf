package workflow

import "braidrun/pkg/workflow/diag"

// Response gives the run's result.
type Response struct {
	Status  Number        `key:"status" default:"200" doc:"The HTTP status, when serve answers with it"`
	Headers Map[Template] `key:"headers" doc:"The HTTP headers, likewise"`
	Body    Data          `key:"body" doc:"Text, or a list or map that becomes JSON"`
}

// Check reports a status that HTTP lacks.
func (p *Response) Check(r diag.Reporter) { p.Status.CheckWhole(r, "status", 200, 599) }

// Describe implements Kind.
func (p *Response) Describe(u *Uses) {
	u.Waits = true
	u.Read(p.Status.Template)
	u.ReadAll(p.Headers)
	u.Read(p.Body.Templates()...)
}
