package eval

import (
	"context"
	_ "embed" // for the judge's workflow
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/parser"
	"braidrun/pkg/runner"
	"braidrun/pkg/trial/outcome"
)

//go:embed judge.yaml
var judgeText string

// judgeFile is a name that no file has, so that a resume takes the workflow from the record.
const judgeFile = "(the judge of eval)"

// question is a row of the judge's batch. As JSON, no text of a row can pose as another part of the prompt.
type question struct {
	Rubric string `json:"rubric"`
	Input  string `json:"input"`
	Result string `json:"result"`
}

// judgeRequest never takes a variant's model: all variants must face the same judge.
func (e *Evaluation) judgeRequest(repeat int) (runner.Request, error) {
	bundle, err := parser.NewBundle(judgeFile, judgeText)
	if err != nil {
		return runner.Request{}, err
	}
	s := e.Settings
	return runner.Request{Workflow: runner.Check(bundle.Load(true)), Settings: runner.Settings{Model: e.JudgeModel, Mock: e.mocked(),
		EnvFiles: s.EnvFiles, Jobs: s.Jobs, Prices: s.Prices, MaxCost: s.MaxCost, MaxTokens: s.MaxTokens, Cache: s.Cache, Repeat: repeat}}, nil
}

func (e *Evaluation) mocked() bool { return e.Settings.Mock || e.Variants[0].Replies != "" }

func (e *Evaluation) checkJudge() error {
	if len(e.rubrics) == 0 {
		return nil
	}
	req, err := e.judgeRequest(0)
	if err != nil {
		return err
	}
	req.Variables = map[string]string{"rubric": "", "input": "", "result": ""}
	rehearsal, err := e.Runner.Rehearse(req)
	if err == nil && rehearsal.Fault != nil {
		err = fmt.Errorf("the judge's model, which --judge-model sets, cannot be used: %w", rehearsal.Fault)
	}
	return err
}

// judge puts each attempt that has passed so far to each rubric. The others would fail in any case.
func (e *Evaluation) judge(ctx context.Context, t *trial, title string, of runner.Request, attempts []attempt) error {
	var asked []*attempt
	var lines strings.Builder
	for i := range attempts {
		if attempts[i].grade != Passed || !e.rows[i].labelled {
			continue
		}
		for _, rubric := range e.rubrics {
			line, err := jsontext.Marshal(question{rubric, asObject(e.rows[i].cells), jsontext.Quote(attempts[i].output)})
			if err != nil {
				return err
			}
			lines.WriteString(line + "\n")
			asked = append(asked, &attempts[i])
		}
	}
	verdicts := make([]*outcome.Pass, len(asked))
	if len(asked) > 0 && !e.stopped && ctx.Err() == nil {
		run, err := e.runJudge(title+", judged", of, lines.String())
		if err != nil {
			return err
		}
		t.judges = append(t.judges, ledger{run.ID, run.Totals})
		_, err = run.Rows(func(row *batch.Result, pass *outcome.Pass) error {
			// A resume that was cut off at once may still hold the questions of an earlier attempt.
			if i := row.Index; i < len(asked) && row.Cell("result") == jsontext.Quote(asked[i].output) {
				verdicts[i] = pass
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, a := range asked {
		a.take(verdicts[i], e.paused || e.stopped || ctx.Err() != nil)
	}
	return nil
}

func (e *Evaluation) runJudge(title string, of runner.Request, questions string) (*outcome.Run, error) {
	req, err := e.judgeRequest(of.Repeat)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "braidrun-judge-*.jsonl")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // the record has the rows
	_, err = file.WriteString(questions)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	req.RunID, req.Each = of.RunID+"-judge", file.Name()
	return e.batch(title, req, func(string) bool { return false })
}

// take applies a verdict, which is nil if the judge was not asked. later says that it may still come.
func (a *attempt) take(verdict *outcome.Pass, later bool) {
	switch {
	case verdict != nil && verdict.Status == event.Succeeded:
		if given := gjson.Parse(verdict.Output); given.Get("verdict").Str != "pass" {
			a.grade, a.why = Wrong, "the judge (model-labelled): "+given.Get("reason").Str
		}
	case a.grade != Passed: // another rubric has settled it
	case verdict != nil && verdict.Status == event.Failed:
		a.grade, a.why = Errored, "the judge gave no verdict: "+verdict.Error
	case later:
		a.grade, a.why = Unfinished, "the judge has yet to be asked"
	default:
		a.grade, a.why = Errored, "the judge gave no verdict: its batch stopped at a failure"
	}
}

func asObject(cells []batch.Cell) string {
	members := make([]string, len(cells))
	for i, cell := range cells {
		members[i] = jsontext.Quote(cell.Name) + ": " + jsontext.Quote(cell.Text)
	}
	return "{" + strings.Join(members, ", ") + "}"
}
