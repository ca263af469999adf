package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"braidrun/pkg/executor"
	"braidrun/pkg/internal/document"
	"braidrun/pkg/llm"
	"braidrun/pkg/llm/provider"
	"braidrun/pkg/plan"
	"braidrun/pkg/steps/agent"
	"braidrun/pkg/steps/knowledge"
	"braidrun/pkg/workflow"
)

// searches is what the searches of a run share.
type searches struct {
	library knowledge.Library
	sources sync.Map // of *workflow.SourceFile to a function that reads them once
	told    sync.Map
}

// first reports whether the run has yet to tell the user a text.
func (r *searches) first(text string) bool {
	_, told := r.told.LoadOrStore(text, true)
	return !told
}

// bases are the knowledge bases that a workflow searches, the outermost caller's first.
type bases []*workflow.KnowledgeBase

func ownBases(w *workflow.Workflow) bases {
	if !w.Searchable() {
		return nil
	}
	return bases{w.KnowledgeBase}
}

// lend returns what the child of a call searches, as kb_scope says.
func (b bases) lend(call *workflow.SubWorkflow, child *workflow.Workflow) bases {
	switch call.KBScope {
	case "inherit":
		return b
	case "extend":
		return slices.Concat(b, ownBases(child))
	}
	return ownBases(child)
}

func basesOf(s *executor.Scope) bases {
	if caller := s.Caller(); caller != nil {
		return basesOf(caller).lend(caller.Node.Step.SubWorkflow, s.Workflow())
	}
	return ownBases(s.Workflow())
}

// settings returns the base whose model, sizes and caps hold for them all: scores of two models cannot be compared.
func (b bases) settings() *workflow.KnowledgeBase { return b[0] }

// serve reports whether an agent gets the search tool.
func (b bases) serve(d *agent.Definition) bool {
	return len(b) > 0 && (b.settings().AutoInjectTools || d.Has("rag_tools"))
}

func tagsOf(file *workflow.SourceFile) (tags []string) {
	for tag := range strings.SplitSeq(strings.ToLower(file.Tags), ",") {
		tag = strings.TrimSpace(tag)
		if tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (b bases) tags() (tags []string) {
	for _, base := range b {
		for _, file := range base.SourceFiles {
			tags = append(tags, tagsOf(file)...)
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// earlierOutputs returns the outputs of the steps that are sure to have ended before this one, here
// and in the callers that lend their base. No other can count, or results would depend on timing.
func (st *Steps) earlierOutputs(s *executor.Scope, settings *workflow.KnowledgeBase) (docs []knowledge.Document) {
	const shortest = 50 // characters
	if !settings.AutoIndexOutputs {
		return nil
	}
	if caller := s.Caller(); caller != nil && caller.Node.Step.SubWorkflow.KBScope != "isolated" && len(basesOf(caller)) > 0 {
		docs = st.earlierOutputs(caller, settings)
	}
	return append(docs, executor.Earlier(s, func(n *plan.Node, output string) (knowledge.Document, bool) {
		// What a search found is in the base already.
		if n.Step.Iterate != nil || n.Uses.Searches || utf8.RuneCountInString(output) < shortest {
			return knowledge.Document{}, false
		}
		text := &knowledge.Text{Document: document.FromText(st.Secrets.Masked(output))}
		return knowledge.Document{Source: "step:" + n.Name, Text: text, Optional: true}, true
	})...)
}

// embeddingModel returns nil where searches go by keywords.
func (st *Steps) embeddingModel(settings *workflow.KnowledgeBase) (*llm.Model, error) {
	if !settings.Embeds() || st.Models.Mocked() {
		return nil, nil
	}
	named := llm.Named{Provider: settings.EmbeddingProvider.Text, Model: cmp.Or(settings.EmbeddingModel, "nomic-embed-text")}
	if named.Provider == provider.OpenAI {
		named.Model = cmp.Or(settings.EmbeddingModel, "text-embedding-3-small")
	}
	model, err := st.Models.ResolveEmbedding(named)
	if err != nil {
		return nil, fmt.Errorf("the knowledge base: %w", err)
	}
	return &model, nil
}

// embedder returns nil where searches go by keywords. Either way it tells the user, once.
func (st *Steps) embedder(s *executor.Scope, settings *workflow.KnowledgeBase) (e *knowledge.Embedder, _ error) {
	model, err := st.embeddingModel(settings)
	if err != nil {
		return nil, err
	}
	method := "keywords (BM25), as it names no embedding_model"
	if model != nil {
		method = "the embeddings of " + model.String()
		e = &knowledge.Embedder{Name: model.String(), Embed: func(ctx context.Context, texts []string) ([][]float32, error) {
			return st.Models.Embed(ctx, *model, texts, llm.Listener{Emit: s.Emit})
		}}
		if settings.StorageDir != "" {
			e.CacheDir = st.absolute(settings.StorageDir)
		} else if st.Recorded {
			e.CacheDir = filepath.Join(st.StateDir, "embeddings")
		}
	} else if settings.Embeds() {
		method = "keywords (BM25), as a run with mock answers calls no embedding model"
	}
	if st.searches.first(method) {
		s.Notice("searching the knowledge base by %s", method)
	}
	return e, nil
}

// checkSearches gives found each step that may search, with a digest of what it searches and
// whatever would keep it from searching. A child is gone through once for each set of bases that it is lent.
func (st *Steps) checkSearches(top *plan.Plan, found func(n *plan.Node, digest string, err error)) {
	type visit struct {
		plan  *plan.Plan
		bases string
	}
	seen := map[visit]bool{}
	var walk func(*plan.Plan, bases)
	walk = func(p *plan.Plan, from bases) {
		key := visit{p, fmt.Sprint([]*workflow.KnowledgeBase(from))}
		if seen[key] {
			return
		}
		seen[key] = true
		digest := sync.OnceValues(func() (string, error) { return st.checkBases(from) })
		for _, n := range p.Nodes {
			for _, body := range n.Bodies {
				walk(body, from)
			}
			if n.Child != nil {
				walk(n.Child, from.lend(n.Step.SubWorkflow, n.Child.Workflow))
			}
			if n.Repeats == nil && st.maySearch(n, from) {
				text, err := digest()
				found(n, text, cmp.Or(err, checkTags(n.Step.Knowledge, from)))
			}
		}
	}
	walk(top, ownBases(top.Workflow))
}

func (st *Steps) maySearch(n *plan.Node, from bases) bool {
	if len(from) == 0 || n.Uses.Searches {
		return n.Uses.Searches
	}
	w := n.Plan.Workflow
	return slices.ContainsFunc(n.Uses.Inline, func(a *workflow.Agent) bool { return from.serve(st.define(w, inlineName, a)) }) ||
		slices.ContainsFunc(n.Uses.Agents, func(name workflow.Name) bool {
			declared, _ := w.Agents.Get(name.Text)
			return from.serve(st.define(w, name.Text, declared))
		})
}

// checkBases returns a text that changes whenever a search could find something else.
func (st *Steps) checkBases(from bases) (string, error) {
	if len(from) == 0 {
		return "", errors.New("there is no knowledge base to search; add knowledge_base to this file, or lend the caller's with kb_scope: inherit")
	}
	docs, err := st.files(from)
	if err != nil {
		return "", err
	}
	settings := from.settings()
	model, err := st.embeddingModel(settings)
	if err != nil {
		return "", err
	}
	// A search for nothing applies the caps.
	if settings.MaxDocuments+settings.MaxChunks > 0 {
		_, err = st.searches.library.Search(context.Background(), knowledge.Query{Documents: docs, ChunkSize: settings.ChunkSize,
			ChunkOverlap: settings.ChunkOverlap, MaxDocuments: settings.MaxDocuments, MaxChunks: settings.MaxChunks})
	}
	var b strings.Builder
	workflow.Digest(&b, settings, "storage_dir", "source_files")
	for _, doc := range docs {
		_, _ = fmt.Fprintln(&b, doc.Source, doc.Tags, fingerprint(doc.Text.Text())) // a builder takes every write
	}
	return fingerprint(fmt.Sprint(model != nil, b.String())), err
}

// checkTags reports a step whose tags rule out every file.
func checkTags(step *workflow.Knowledge, from bases) error {
	if step == nil || len(step.Tags) == 0 {
		return nil
	}
	known := from.tags()
	if slices.ContainsFunc(step.Tags, func(tag workflow.Name) bool {
		return slices.Contains(known, strings.ToLower(strings.TrimSpace(tag.Text)))
	}) {
		return nil
	}
	return fmt.Errorf("no source file has the tag %q, so nothing could be found; their tags are [%s]", step.Tags[0].Text, strings.Join(known, ", "))
}
