package knowledge

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// keywordIndex says where the terms of one text occur.
type keywordIndex struct {
	postings map[string][]posting
	lengths  []int // of each passage, in terms
	total    int
}

type posting struct{ passage, count int32 }

func indexKeywords(passages []string) *keywordIndex {
	index := &keywordIndex{postings: map[string][]posting{}, lengths: make([]int, len(passages))}
	for i, passage := range passages {
		all := terms(passage)
		index.lengths[i] = len(all)
		index.total += len(all)
		for _, term := range all {
			list := index.postings[term]
			if last := len(list) - 1; last >= 0 && list[last].passage == int32(i) {
				list[last].count++
			} else {
				index.postings[term] = append(list, posting{int32(i), 1})
			}
		}
	}
	return index
}

// keywordScores is Okapi BM25, with statistics from the searched documents alone. A document with none of
// the terms gets no scores.
func keywordScores(docs []searched, query string) [][]float64 {
	const k1, b = 1.2, 0.75
	scores := make([][]float64, len(docs))
	passages, length := 0.0, 0.0
	for _, doc := range docs {
		passages += float64(len(doc.passages))
		length += float64(doc.keywords().total)
	}
	for _, term := range queryTerms(query) {
		holders := 0.0
		var holding []int
		for d, doc := range docs {
			if found := len(doc.keywords().postings[term]); found > 0 {
				holders, holding = holders+float64(found), append(holding, d)
			}
		}
		rarity := math.Log(1 + (passages-holders+0.5)/(holders+0.5))
		for _, d := range holding {
			index := docs[d].keywords()
			if scores[d] == nil {
				scores[d] = make([]float64, len(index.lengths))
			}
			for _, p := range index.postings[term] {
				count, relative := float64(p.count), float64(index.lengths[p.passage])*passages/length
				scores[d][p.passage] += rarity * count * (k1 + 1) / (count + k1*(1-b+b*relative))
			}
		}
	}
	return scores
}

// queryTerms leaves out the commonest English words, unless there are no others. Among a handful
// of passages, rarity alone cannot tell that "how" means nothing.
func queryTerms(query string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(terms(query))))
	common := terms("a an and are as at be by can do does for from how i in is it my of on or that the this to was we what when where which who why with you")
	if telling := slices.DeleteFunc(slices.Clone(all), func(term string) bool { return slices.Contains(common, term) }); len(telling) > 0 {
		return telling
	}
	return all
}

// terms returns a text's words, whatever their case, width and Latin accents. In scripts that put
// no space between words, each character and each pair of neighbours is a term.
func terms(text string) []string {
	var all []string
	var word []rune
	var previous rune // the character before, if it is of such a script
	endWord := func() {
		if len(word) > 0 {
			all, word = append(all, stem(string(word))), word[:0]
		}
	}
	for _, r := range strings.ToLower(norm.NFKC.String(text)) {
		if r >= 0xE00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)) {
			endWord()
			all = append(all, string(r))
			if previous != 0 {
				all = append(all, string([]rune{previous, r}))
			}
			previous = r
			continue
		}
		previous = 0
		switch {
		case r >= 0xC0 && unicode.Is(unicode.Latin, r):
			word = append(word, []rune(norm.NFD.String(string(r)))[0])
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			word = append(word, r)
		default:
			endWord()
		}
	}
	endWord()
	return all
}

// stem drops the commonest English endings, so that "refunds" and "refunded" find "refund".
func stem(word string) string {
	cut := func(ending string) bool {
		rest, ok := strings.CutSuffix(word, ending)
		ok = ok && len(rest) >= 3
		if ok {
			word = rest
		}
		return ok
	}
	if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") {
		cut("s")
	}
	if cut("ing") || cut("ed") {
		if last := len(word) - 1; last >= 3 && word[last] == word[last-1] && strings.IndexByte("bgmnpt", word[last]) >= 0 {
			word = word[:last]
		}
	}
	cut("e")
	if cut("y") {
		word += "i"
	}
	return word
}
