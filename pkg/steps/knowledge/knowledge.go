// Package knowledge searches documents, by keywords or by embeddings.
//
// There is no index that grows as a run goes on. Each search names the documents that it may see,
// so its result cannot depend on timing; a [Text] only saves it from preparing one twice.
package knowledge

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"braidrun/pkg/internal/document"
)

// Document is a text to search.
type Document struct {
	Source string // the file as the workflow names it, or "step:NAME"
	Text   *Text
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
	Source string `json:"source"`
	document.Place
	Chunk int     `json:"chunk"` // its place in the source, from 0
	Score float64 `json:"score"` // BM25, or the cosine of the embeddings
	Text  string  `json:"text"`
}

// Result is what a search found.
type Result struct {
	Hits    []Hit    // the best first
	LeftOut []string // the sources of optional documents that were past a cap
}

// Library holds the embeddings that the searches of a run have made. It is safe for concurrent use, and the
// zero value is ready.
type Library struct {
	vectors vectorStore
}

// memo computes a value once for each key.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, ok := m.values.Load(key)
	if !ok {
		once, _ = m.values.LoadOrStore(key, sync.OnceValues(compute))
	}
	value, err := once.(func() (V, error))()
	if err != nil {
		m.values.Delete(key) // a retry may fare better
	}
	return value, err
}

// Text is what a document says. It is cut into passages and indexed once, however often it is searched.
type Text struct {
	document.Document
	cuts memo[cut, *prepared]
	last atomic.Pointer[prepared] // spares most searches the look-up in cuts
}

type cut struct{ size, overlap int }

// prepared is a text cut into passages.
type prepared struct {
	cut      cut
	passages []string
	places   []*document.Place // of each passage
	keywords func() *keywordIndex
	digests  func() []digest
}

// prepare cuts each page by itself, so that a passage has one place.
func (t *Text) prepare(c cut) *prepared {
	if p := t.last.Load(); p != nil && p.cut == c {
		return p
	}
	p, _ := t.cuts.get(c, func() (*prepared, error) {
		p := &prepared{cut: c}
		for _, part := range t.Parts {
			passages := split(part.Text, c.size, c.overlap)
			p.passages = append(p.passages, passages...)
			p.places = append(p.places, slices.Repeat([]*document.Place{&part.Place}, len(passages))...)
		}
		p.keywords = sync.OnceValue(func() *keywordIndex { return indexKeywords(p.passages) })
		p.digests = sync.OnceValue(func() []digest { return digests(p.passages) })
		return p, nil
	})
	t.last.Store(p)
	return p
}

// searched is a document that a query covers.
type searched struct {
	source string
	*prepared
}

// Search returns the passages that fit a query best. Ties go to the earlier passage.
func (l *Library) Search(ctx context.Context, q Query) (Result, error) {
	docs, leftOut, err := admit(q)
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
				result.Hits = ranked(result.Hits, Hit{doc.source, *doc.places[i], i, rounded(score), doc.passages[i]}, q.TopK)
			}
		}
	}
	return result, nil
}

// ranked puts a hit after those that are as good, and keeps only the best.
func ranked(hits []Hit, hit Hit, most int) []Hit {
	at := len(hits)
	for at > 0 && hits[at-1].Score < hit.Score {
		at--
	}
	if at >= most {
		return hits
	}
	return slices.Insert(hits[:min(len(hits), most-1)], at, hit)
}

// rounded drops the digits that differ between processors, and that would only cost tokens.
func rounded(score float64) float64 { return math.Round(score*1e4) / 1e4 }

// admit applies the caps, which cover all the documents, and then the tags.
func admit(q Query) (docs []searched, leftOut []string, err error) {
	docs = make([]searched, 0, len(q.Documents))
	count, chunks := 0, 0
	for _, doc := range q.Documents {
		p := doc.Text.prepare(cut{q.ChunkSize, q.ChunkOverlap})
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
