package steps

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsoncheck"
	"braidrun/pkg/workflow"
)

func (st *Steps) compiled(text string) (*jsoncheck.Schema, error) {
	if known, ok := st.schemas.Load(text); ok {
		return known.(*jsoncheck.Schema), nil
	}
	schema, err := jsoncheck.Compile(text)
	if err == nil {
		st.schemas.Store(text, schema)
	}
	return schema, err
}

// structure applies structured_output to the output of any kind. After an error the output is as it was.
func (st *Steps) structure(s *executor.Scope, output string) (string, error) {
	structured := s.Node.Step.Structured
	if strings.TrimSpace(output) == "" {
		if structured.FailOnEmpty {
			return "", errors.New("structured_output: the output is empty")
		}
		return "", nil
	}
	schema, err := st.compiled(structured.JSON)
	if err != nil {
		return output, err
	}
	doc, err := schema.Extract(output)
	if err != nil {
		s.Forget() // replaying what led to this output could only fail again
		return output, fmt.Errorf("structured_output: the output cannot be used: %w; it began %s", err, s.Excerpt(output))
	}
	if !structured.WriteTo.Blank() {
		if err := st.writeTo(s, structured.WriteTo, doc); err != nil {
			return output, fmt.Errorf("structured_output.write_to: %w", err)
		}
	}
	return doc, nil
}

func (st *Steps) writeTo(s *executor.Scope, target workflow.Template, doc string) error {
	path, err := target.Expand(s.Value) // a variable with no value must not shorten the path
	if err != nil {
		return err
	}
	path = strings.TrimSpace(path)
	if !filepath.IsAbs(path) {
		dir, err := st.workDir(s)
		if err != nil {
			return err
		}
		path = filepath.Join(dir, path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(doc+"\n"), 0o666)
}
