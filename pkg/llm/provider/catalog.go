package provider

import (
	_ "embed" // for the catalog
	"regexp"
	"strconv"
	"strings"
	"sync"
)

//go:generate go run generate.go

// catalog is searched as text when a model is chosen, so it costs nothing at start-up.
//
//go:embed models.tsv
var catalog string

var snapshot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-20\d\d-?\d\d-?\d\d$`) })

// rows holds the rest of each line of the catalog, by provider and model. Every step looks its model up.
var rows = sync.OnceValue(func() map[[2]string]string {
	all := make(map[[2]string]string, strings.Count(catalog, "\n"))
	for line := range strings.Lines(catalog) {
		provider, rest, _ := strings.Cut(line, "\t")
		name, row, _ := strings.Cut(rest, "\t")
		all[[2]string{provider, name}] = row
	}
	return all
})

// listed returns the catalog's row for a provider's model, or for the model that it is a snapshot of.
func listed(provider, name string) (Facts, bool) {
	row, found := rows()[[2]string{provider, name}]
	if !found {
		if undated := snapshot().ReplaceAllString(name, ""); undated != name {
			return listed(provider, undated)
		}
		return Facts{}, false
	}
	cells := strings.Split(strings.TrimSpace(row), "\t")
	f := Facts{LongestReply: int64(number(cells[0])), traits: strings.Fields(cells[1]), Efforts: strings.Fields(cells[2]), Priced: true}
	f.Price.Search = number(cells[3])
	for i, text := range strings.Fields(cells[4]) {
		above, figures, _ := strings.Cut(text, ":")
		n := strings.Split(figures, ",")
		rate := Rate{number(n[0]), number(n[1]), number(n[2]), number(n[3])}
		if i == 0 {
			f.Price.Rate = rate
		} else {
			f.Price.Long = append(f.Price.Long, Tier{int64(number(above)), rate})
		}
	}
	return f, true
}

func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64) // a test reads every row
	return n
}
