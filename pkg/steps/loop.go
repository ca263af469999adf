package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/internal/limit"
	"braidrun/pkg/workflow"
)

const defaultWhileRounds = 1000

// runLoop gives the results of its rounds as a JSON array, in order.
func (*Steps) runLoop(ctx context.Context, s *executor.Scope) (string, error) {
	loop, run := s.Node.Step.Loop, runList
	if loop.While != nil {
		run = runWhile
	}
	results, err := run(ctx, s, loop)
	if err != nil {
		return "", err
	}
	for i, result := range results {
		results[i] = jsontext.Embed(result)
	}
	return jsontext.Array(results), nil
}

func runRound(ctx context.Context, round *executor.Scope) (string, error) {
	outcome := round.RunBody(ctx, round.Node.Bodies[0])
	return outcome.Output, outcome.Err
}

// failedRound returns what stands for a failed round in the loop's output.
func failedRound(s *executor.Scope, index int, err error) string {
	s.Warn("round %d failed, and the loop goes on as continue_on_error says: %v", index, err)
	return `{"error":` + jsontext.Quote(err.Error()) + "}"
}

// loopLocals gives a round its variables. With no list, the item is the index.
func loopLocals(loop *workflow.Loop, items []string, i int) map[string]string {
	index := strconv.Itoa(i)
	locals := map[string]string{loop.ItemVariable: index, loop.IndexVariable: index}
	if items != nil {
		locals[loop.ItemVariable] = items[i]
	}
	return locals
}

func runList(ctx context.Context, s *executor.Scope, loop *workflow.Loop) (_ []string, err error) {
	var items []string
	each := executor.Items{Limit: loop.MaxParallel, Private: loop.MaxParallel > 1, Value: loop.ItemVariable, Index: loop.IndexVariable,
		Locals: func(i int) map[string]string { return loopLocals(loop, items, i) }}
	if loop.ContinueOnError {
		each.OnFailure = func(i int, err error) string { return failedRound(s, i, err) }
	}
	if loop.Has("count") {
		each.Count, err = renderWhole(s, "count", loop.Count, 0, math.MaxInt32)
	} else {
		items, err = loopItems(s, loop.Over)
		each.Count = len(items)
	}
	if err != nil {
		return nil, err
	}
	if loop.MaxIterations > 0 && each.Count > loop.MaxIterations {
		return nil, fmt.Errorf("the loop would run %d rounds, but max_iterations is %d", each.Count, loop.MaxIterations)
	}
	return s.Each(ctx, each, runRound)
}

// loopItems returns the elements of an array, the members of an object as {"key", "value"}, or the
// lines of a text.
func loopItems(s *executor.Scope, over workflow.Data) ([]string, error) {
	text, err := renderData(s, over, s.Render)
	if err != nil {
		return nil, err
	}
	if items, ok := jsontext.Items(text); ok {
		return items, nil
	}
	if entries, ok := jsontext.Entries(text); ok {
		return entries, nil
	}
	lines := executor.Split(jsontext.Unfence(text), "\n")
	if !isLines(lines) {
		return nil, fmt.Errorf("over must give a JSON array or object, or lines of text, but %s is JSON that is null, malformed or has other text around it; "+
			"take the list out with extract, or for lines that only look like JSON use iterate_over", s.Excerpt(text))
	}
	return lines, nil
}

// isLines tells a list of lines, which may be JSON Lines, from a JSON list that cannot be read.
func isLines(lines []string) bool {
	notJSON := func(line string) bool { return !jsontext.Valid(line) }
	if !slices.ContainsFunc(lines, notJSON) {
		return !slices.Equal(lines, []string{"null"})
	}
	return !slices.ContainsFunc(lines, func(line string) bool {
		_, announced, _ := strings.Cut(line, ": ")
		return jsontext.Opens(line) || strings.HasPrefix(line, "```") || len(lines) == 1 && jsontext.Opens(announced)
	})
}

func runWhile(ctx context.Context, s *executor.Scope, loop *workflow.Loop) (results []string, _ error) {
	most, size := cmp.Or(loop.MaxIterations, defaultWhileRounds), 0
	for i := 0; !s.Stopped(); i++ {
		locals := loopLocals(loop, nil, i)
		holds, err := s.With(locals).Test(loop.While)
		if err != nil {
			s.Forget() // replaying the same rounds could only fail again
			return nil, err
		}
		if !holds {
			break
		}
		if i == most {
			s.Forget() // replaying the same rounds could only fail again
			return nil, fmt.Errorf("%s still holds after %d rounds; raise max_iterations if the loop needs more", loop.While.Text, most)
		}
		result, err := s.Round(ctx, i, locals, runRound)
		if _, failed := errors.AsType[*executor.StepError](err); failed && loop.ContinueOnError && ctx.Err() == nil && !s.Stopped() {
			result = failedRound(s, i, err)
		} else if err != nil {
			return nil, fmt.Errorf("round %d: %w", i, err)
		}
		size += len(result)
		if size > limit.Text {
			return nil, executor.ErrOutputLimit
		}
		results = append(results, result)
	}
	return results, nil
}
