package steps

import (
	"context"
	"errors"
	"strings"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/jsontext"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/steps/agent/tools"
	"braidrun/pkg/steps/knowledge"
	"braidrun/pkg/workflow"
)

// runKnowledge gives the passages that it found as a JSON array, the best first.
func (st *Steps) runKnowledge(ctx context.Context, s *executor.Scope) (string, error) {
	step := s.Node.Step.Knowledge
	text, err := s.Render(step.Query)
	if err != nil {
		return "", err
	}
	s.Input(text)
	if strings.TrimSpace(text) == "" {
		s.Warn("the query is empty once its references are filled in, so nothing is found")
		return "[]", nil
	}
	found, err := st.search(ctx, s, basesOf(s), knowledge.Query{Text: text, TopK: step.TopK, Tags: workflow.Texts(step.Tags)})
	return found, finalIfHalted(err)
}

type searchArgs struct {
	Query string   `json:"query" jsonschema:"What to look for, in the words that the passage would use"`
	TopK  int      `json:"top_k,omitempty" jsonschema:"The most passages, up to 20; 5 by default"`
	Tags  []string `json:"tags,omitempty" jsonschema:"Search only the files with one of these tags"`
}

// searchTool is rag_tools. A search that fails, fails the step: an answer made without it would
// pass for an informed one.
func (st *Steps) searchTool(s *executor.Scope, from bases) tools.Tool {
	const usual, most = 5, 20
	description := "Search the workflow's knowledge base, and get the passages that fit best, each with its source and any page."
	if tags := from.tags(); len(tags) > 0 {
		description += " The files' tags: " + strings.Join(tags, ", ") + "."
	}
	return tools.New("search_knowledge", description, func(ctx context.Context, args searchArgs) (string, error) {
		if strings.TrimSpace(args.Query) == "" {
			return "", errors.New("the query is empty")
		}
		if args.TopK < 1 {
			args.TopK = usual
		}
		found, err := st.search(ctx, s, from, knowledge.Query{Text: args.Query, TopK: min(args.TopK, most), Tags: args.Tags})
		if err != nil {
			return "", agent.Abort(err)
		}
		return found, nil
	})
}

// search completes a query from the knowledge bases, and returns what it finds as JSON.
func (st *Steps) search(ctx context.Context, s *executor.Scope, from bases, q knowledge.Query) (_ string, err error) {
	settings := from.settings()
	q.ChunkSize, q.ChunkOverlap, q.MaxDocuments, q.MaxChunks = settings.ChunkSize, settings.ChunkOverlap, settings.MaxDocuments, settings.MaxChunks
	if q.Documents, err = st.files(from); err != nil {
		return "", err
	}
	q.Documents = append(q.Documents, st.earlierOutputs(s, settings)...)
	if q.Embedder, err = st.embedder(s, settings); err != nil {
		return "", err
	}
	// One slot for it all: searches wait for each other's embeddings, so none may then wait for a slot.
	return s.Work(ctx, func(ctx context.Context) (string, error) {
		result, err := st.searches.library.Search(ctx, q)
		if err != nil {
			return "", err
		}
		if len(result.LeftOut) > 0 && st.searches.first(strings.Join(result.LeftOut, ", ")) {
			s.Warn("the knowledge base is at max_indexed_documents or max_total_chunks, so it leaves out %s", strings.Join(result.LeftOut, ", "))
		}
		return jsontext.Marshal(result.Hits)
	})
}
