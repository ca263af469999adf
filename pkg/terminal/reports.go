package terminal

import (
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"braidrun/pkg/internal/wording"
	"braidrun/pkg/workflow/diag"
)

func writeJSON(w io.Writer, report any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(report); err != nil {
		return err
	}
	_, err := io.WriteString(w, defuseJSON(text.String()))
	return err
}

// defuseJSON hides CI commands without changing the value: "##[" can stand only inside a string,
// and no line of JSON starts with "::".
func defuseJSON(text string) string { return strings.ReplaceAll(text, "##[", `##\u005b`) }

// Finding is a diagnostic as programs get it. Columns count characters from 1, and EndColumn is
// the first one past the fault.
type Finding struct {
	File      string        `json:"file"`
	Line      int           `json:"line"`
	Column    int           `json:"column"`
	EndColumn int           `json:"end_column"`
	Severity  diag.Severity `json:"severity"`
	Code      diag.Code     `json:"code"`
	Message   string        `json:"message"`
	Hint      string        `json:"hint,omitempty"`
}

// Findings converts a list. The result is never nil.
func Findings(list diag.List) []Finding {
	findings := make([]Finding, len(list))
	var source sourceLine
	for i, d := range list {
		_, end := span(d.Pos, source.of(d))
		column := max(int(d.Pos.Col), 1)
		findings[i] = Finding{d.Source.Name, max(int(d.Pos.Line), 1), column, max(end, column) + 1,
			d.Severity, d.Code, d.Message, d.Hint}
	}
	return findings
}

// The part of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID          diag.Code `json:"id"`
		Description sarifText `json:"shortDescription"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		Rule      diag.Code       `json:"ruleId"`
		Level     diag.Severity   `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		Line      int `json:"startLine"`
		Column    int `json:"startColumn"`
		EndColumn int `json:"endColumn"`
	}
)

func sarifReport(findings []Finding, getenv func(string) string) sarifLog {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver.Name = "braidrun"
	for _, rule := range diag.Rules() {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{rule.Code, sarifText{rule.Summary}})
	}
	for _, f := range findings {
		var at sarifLocation
		at.Physical.Artifact.URI = fileURI(inWorkspace(f.File, getenv))
		at.Physical.Region = sarifRegion{f.Line, f.Column, f.EndColumn}
		run.Results = append(run.Results, sarifResult{f.Code, f.Severity, sarifText{wording.Join("\n", f.Message, f.Hint)}, []sarifLocation{at}})
	}
	return sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}

func fileURI(path string) string {
	uri := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
