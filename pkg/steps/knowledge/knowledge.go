// Package knowledge searches documents, by keywords or by embeddings.
//
// There is no index that grows as a run goes on. Each search names the documents that it may see,
// so its result cannot depend on timing; a [Library] only saves it from preparing one twice.
package knowledge

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"braidrun/pkg/internal/textfile"
)

// Document is a text to search.
type Document struct {
	Source string // the file as the workflow names it, or "step:NAME"
	Text   string
	Tags   []string
	// Optional documents are left out once a cap is reached. For the others that is an error.
	Optional bool
}

// Query is one search.
type Query struct {
	Text      string
	TopK      int
	Tags      []string // if any, only documents with one of them are searched
	Documents []Document

	ChunkSize, ChunkOverlap int       // in characters
	MaxDocuments, MaxChunks int       // 0 is no cap
	Embedder                *Embedder // nil ranks by keywords
}

// Hit is a passage that was found.
type Hit struct {
	Source string  `json:"source"`
	Chunk  int     `json:"chunk"` // its place in the source, from 0
	Score  float64 `json:"score"` // BM25, or the cosine of the embeddings
	Text   string  `json:"text"`
}

// Result is what a search found.
type Result struct {
	Hits    []Hit    // the best first
	LeftOut []string // the sources of optional documents that were past a cap
}

// Library holds what the searches of a run have prepared. It is safe for concurrent use, and the
// zero value is ready.
type Library struct {
	files   memo[string, string]
	texts   memo[cutText, *prepared]
	vectors vectorStore
}

// memo computes a value once for each key.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	value, err := once.(func() (V, error))()
	if err != nil {
		m.values.Delete(key) // a retry may fare better
	}
	return value, err
}

type cutText struct {
	text          string
	size, overlap int
}

// prepared is a text cut into passages.
type prepared struct {
	passages []string
	keywords func() *keywordIndex
	digests  func() []digest
}

// searched is a document that a query covers.
type searched struct {
	source string
	*prepared
}

// File returns the text of a source file, as it was when the run first read it.
func (l *Library) File(path string) (string, error) {
	return l.files.get(path, func() (string, error) {
		text, err := textfile.Read(path)
		switch {
		case err != nil:
			return "", err
		case strings.HasPrefix(text, "%PDF-") || strings.Contains(text, "\x00"):
			return "", fmt.Errorf("%s is not a text file; convert it to text or Markdown", path)
		case !utf8.ValidString(text):
			return "", fmt.Errorf("%s is not UTF-8; save it in that encoding", path)
		}
		return text, nil
	})
}

// Search returns the passages that fit a query best. Ties go to the earlier passage.
func (l *Library) Search(ctx context.Context, q Query) (Result, error) {
	docs, leftOut, err := l.admit(q)
	result := Result{Hits: []Hit{}, LeftOut: leftOut}
	if err != nil || len(docs) == 0 {
		return result, err
	}
	var scores [][]float64 // by document and passage
	if q.Embedder == nil {
		scores = keywordScores(docs, q.Text)
	} else if scores, err = l.vectors.scores(ctx, q.Embedder, docs, q.Text); err != nil {
		return result, err
	}
	for d, doc := range docs {
		for i, score := range scores[d] {
			if score > 0 || q.Embedder != nil {
				result.Hits = append(result.Hits, Hit{doc.source, i, rounded(score), doc.passages[i]})
			}
		}
	}
	slices.SortStableFunc(result.Hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	result.Hits = result.Hits[:min(len(result.Hits), q.TopK)]
	return result, nil
}

// rounded drops the digits that differ between processors, and that would only cost tokens.
func rounded(score float64) float64 { return math.Round(score*1e4) / 1e4 }

// admit applies the caps, which cover all the documents, and then the tags.
func (l *Library) admit(q Query) (docs []searched, leftOut []string, err error) {
	count, chunks := 0, 0
	for _, doc := range q.Documents {
		p, _ := l.texts.get(cutText{doc.Text, q.ChunkSize, q.ChunkOverlap}, func() (*prepared, error) {
			passages := split(doc.Text, q.ChunkSize, q.ChunkOverlap)
			return &prepared{passages,
				sync.OnceValue(func() *keywordIndex { return indexKeywords(passages) }),
				sync.OnceValue(func() []digest { return digests(passages) })}, nil
		})
		past := ""
		if q.MaxDocuments > 0 && count == q.MaxDocuments {
			past = fmt.Sprintf("max_indexed_documents (%d)", q.MaxDocuments)
		} else if q.MaxChunks > 0 && chunks+len(p.passages) > q.MaxChunks {
			past = fmt.Sprintf("max_total_chunks (%d)", q.MaxChunks)
		}
		switch {
		case past == "":
			count, chunks = count+1, chunks+len(p.passages)
			if len(p.passages) > 0 && tagged(doc.Tags, q.Tags) {
				docs = append(docs, searched{doc.Source, p})
			}
		case doc.Optional:
			leftOut = append(leftOut, doc.Source)
		default:
			return nil, nil, fmt.Errorf("%s takes the knowledge base past its %s; raise that, or list fewer files", doc.Source, past)
		}
	}
	return docs, leftOut, nil
}

func tagged(has, wanted []string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(w string) bool {
		return slices.ContainsFunc(has, func(h string) bool { return strings.EqualFold(strings.TrimSpace(h), strings.TrimSpace(w)) })
	})
}
