package server

import (
	"encoding/json"
	"net/http"
	"strings"

	"braidrun/pkg/format"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/parser"
	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
	"braidrun/pkg/workflow/diag"
)

// parsed is the answer of /api/workflows/parse. DTO and YAML are null for a text that `export` refuses.
type parsed struct {
	Valid       bool               `json:"valid"`
	Diagnostics []terminal.Finding `json:"diagnostics"`
	DTO         json.RawMessage    `json:"dto"`
	YAML        *string            `json:"yaml"`
}

func (s *Server) parse(w http.ResponseWriter, r *http.Request) error {
	body, err := s.readBody(w, r)
	if err != nil {
		return err
	}
	text, err := textfile.ReadAll(strings.NewReader(body))
	if err != nil {
		return refuse(http.StatusRequestEntityTooLarge, "the workflow is %v", err)
	}
	select {
	case s.parsing <- struct{}{}:
	case <-r.Context().Done():
		return nil
	}
	result := func() parsed {
		defer func() { <-s.parsing }()
		return parseText(&diag.Source{Name: "workflow", Text: text})
	}()
	return writeJSON(w, http.StatusOK, result)
}

// parseText looks at no file, not even to see whether one that the text names is there.
func parseText(src *diag.Source) (result parsed) {
	model, faults := parser.Parse(src)
	faults = runner.Check(&parser.Loaded{Workflow: model, Faults: faults}).Faults
	dto, refused := format.ToJSON(src, true)
	if len(refused) == 0 {
		var yaml string
		yaml, refused = format.ToYAML(src, true)
		if len(refused) == 0 {
			result.DTO, result.YAML = json.RawMessage(dto), &yaml
		}
	}
	faults = append(faults, refused...).Sorted()
	result.Valid, result.Diagnostics = faults.Count(diag.Error) == 0, terminal.Findings(faults)
	return result
}
