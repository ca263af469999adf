package knowledge

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"braidrun/pkg/internal/document"
)

func query(text string, docs ...Document) Query {
	return Query{Text: text, TopK: 5, Documents: docs, ChunkSize: 1000, ChunkOverlap: 200}
}

func sources(t *testing.T, l *Library, q Query) string {
	t.Helper()
	result, err := l.Search(t.Context(), q)
	if err != nil {
		return err.Error()
	}
	var all []string
	for _, hit := range result.Hits {
		all = append(all, hit.Source)
	}
	for _, source := range result.LeftOut {
		all = append(all, "-"+source)
	}
	return strings.Join(all, " ")
}

func TestSplitLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		// Every letter differs, so each can be looked for.
		var text strings.Builder
		letters := random.IntN(200)
		for i := range letters {
			text.WriteRune('一' + rune(i))
			text.WriteString([]string{"", "", "", "", " ", ". ", "\n", "\n\n", "。"}[random.IntN(9)])
		}
		size := 1 + random.IntN(60)
		overlap := random.IntN(size)
		passages := split(text.String(), size, overlap)
		for _, p := range passages {
			if utf8.RuneCountInString(p) > size || !strings.Contains(text.String(), p) {
				t.Fatalf("size %d: bad passage %q", size, p)
			}
		}
		joined := strings.Join(passages, "")
		for i := range letters {
			if n := strings.Count(joined, string('一'+rune(i))); n == 0 || overlap == 0 && n > 1 {
				t.Fatalf("size %d, overlap %d: letter %d occurs %d times in %q", size, overlap, i, n, passages)
			}
		}
		if most := 2*utf8.RuneCountInString(text.String())/(size-overlap) + 1; len(passages) > most {
			t.Fatalf("size %d, overlap %d: %d passages", size, overlap, len(passages))
		}
	}
}

func TestSplitPrefersParagraphs(t *testing.T) {
	got := split("One two. Three four.\n\nFive six. Seven eight.", 32, 0)
	if want := []string{"One two. Three four.", "Five six. Seven eight."}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestKeywords(t *testing.T) {
	docs := []Document{
		{Source: "refund", Text: plain("A refund is paid within ten days under our policy."), Tags: []string{"money", " faq"}},
		{Source: "ship", Text: plain("How the parcel is shipped: within two days, to the café.")},
		{Source: "zh", Text: plain("退款将在十天内支付。")},
		{Source: "zh2", Text: plain("款式过时的商品不能退。")},
		{Source: "ja", Text: plain("サーバーを再起動してください")},
		{Source: "ko", Text: plain("환불은 열흘 안에 처리됩니다")},
	}
	for text, want := range map[string]string{
		"how are the REFUNDS made": "refund", "shipping": "ship", "policies": "refund", "CAFE": "ship", "ｒｅｆｕｎｄ": "refund",
		"refunded days": "refund ship", "如何退款": "zh zh2", "再起動": "ja", "환불": "ko", "the": "ship", "zebra": "", "?": "",
	} {
		if got := sources(t, &Library{}, query(text, docs...)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	q := query("days", docs...)
	q.Tags = []string{"FAQ"}
	if sources(t, &Library{}, q) != "refund" {
		t.Error("the tag was not applied")
	}
}

func TestCaps(t *testing.T) {
	q := query("word", Document{Source: "a", Text: plain("word")}, Document{Source: "b", Text: plain("word")}, Document{Source: "c", Text: plain("word"), Optional: true})
	for caps, want := range map[[2]int]string{
		{0, 0}: "a b c", {2, 0}: "a b -c", {0, 2}: "a b -c",
		{1, 0}: "b takes the knowledge base past its max_indexed_documents (1)", {0, 1}: "b takes the knowledge base past its max_total_chunks (1)",
	} {
		q.MaxDocuments, q.MaxChunks = caps[0], caps[1]
		if got, _, _ := strings.Cut(sources(t, &Library{}, q), ";"); got != want {
			t.Errorf("%v: got %q", caps, got)
		}
	}
}

func TestEmbeddingsArePaidForOnce(t *testing.T) {
	var paid atomic.Int64
	failAt := int64(batchSize)
	embedder := &Embedder{Name: "m", CacheDir: t.TempDir(), Embed: func(_ context.Context, texts []string) (vectors [][]float32, _ error) {
		if paid.Load() == failAt {
			return nil, errors.New("down")
		}
		for _, text := range texts {
			paid.Add(1)
			vectors = append(vectors, []float32{float32(strings.Count(text, "cat")) * 9, 1})
		}
		return vectors, nil
	}}
	q := query("cats", Document{Source: "cat", Text: plain("a cat")})
	for i := range 99 {
		q.Documents = append(q.Documents, Document{Source: "other", Text: plain(fmt.Sprint("dog ", i))})
	}
	q.Embedder, q.TopK = embedder, 1
	check := func(l *Library, want string, total int64) {
		t.Helper()
		if got := sources(t, l, q); got != want || paid.Load() != total {
			t.Errorf("got %q after %d texts, want %q after %d", got, paid.Load(), want, total)
		}
	}
	check(&Library{}, "down", batchSize)
	failAt = -1
	check(&Library{}, "cat", 101)
	check(&Library{}, "cat", 101)

	if err := os.Truncate(embedder.cacheFile(digests([]string{"a cat"})[0]), 8); err != nil {
		t.Fatal(err)
	}
	shared := &Library{}
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { check(shared, "cat", 102) })
	}
	all.Wait()
	embedder.Name = "another"
	check(shared, "cat", 203)
}

func plain(text string) *Text { return &Text{Document: document.FromText(text)} }

func BenchmarkFirstSearch(b *testing.B) {
	for _, size := range []int{1 << 20, 10 << 20} {
		var text strings.Builder
		for i := 0; text.Len() < size; i++ {
			fmt.Fprintf(&text, "Order %d was shipped to customer %d on day %d. ", i, i%977, i%365)
		}
		b.Run(fmt.Sprint(size>>20, "MiB"), func(b *testing.B) {
			for b.Loop() {
				if _, err := new(Library).Search(b.Context(), query("customer 12", Document{Text: plain(text.String())})); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
