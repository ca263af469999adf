package provider

import (
	"math"
	"strings"
	"testing"
)

func TestEveryRowOfTheCatalogIsRead(t *testing.T) {
	for line := range strings.Lines(catalog) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		cells := strings.Split(line, "\t")
		f, found := listed(cells[0], cells[1])
		free := strings.HasPrefix(cells[6], "0:0,")
		if Find(cells[0]) == nil || !found || (f.Price.Input == 0) != free {
			t.Errorf("%s gives %+v", line, f)
		}
		above := int64(0)
		for _, tier := range f.Price.Long {
			if tier.Above <= above {
				t.Errorf("the rates are out of order in %s", line)
			}
			above = tier.Above
		}
	}
}

func TestDefaultModelsHaveAPrice(t *testing.T) {
	for _, p := range All() {
		if p.DefaultModel != "" && p.ID != "nvidia" && !p.Facts(p.DefaultModel).Priced { // NVIDIA publishes none
			t.Errorf("%s/%s has no price", p.ID, p.DefaultModel)
		}
	}
}

func TestAPriceIsFoundOnlyWhereItHolds(t *testing.T) {
	for model, want := range map[string]bool{
		"openai gpt-5.4-mini-2030-01-01": true, "openai claude-haiku-4-5": true, "openrouter anthropic/claude-haiku-4.5": true,
		"openrouter deepseek/deepseek-flash": true, "vertex google/gemini-3.8-flash": true, "ollama any": true,
		"nvidia deepseek-ai/deepseek-flash": false, "openai gpt-5.4-mini-turbo": false, "azure main": false,
	} {
		id, name, _ := strings.Cut(model, " ")
		if Find(id).Facts(name).Priced != want {
			t.Errorf("%s: want %t", model, want)
		}
	}
}

func TestALongInputMakesTheWholeCallDearer(t *testing.T) {
	price := Find(OpenAI).Facts("gpt-6-sol").Price
	for input, want := range map[int64]float64{272_000: 0.544 + 0.01, 300_000: 1.2 + 0.015} {
		if got := price.Cost(Tokens{Input: input, Output: 1000}); math.Abs(got-want) > 1e-9 {
			t.Errorf("%d tokens cost %v, want %v", input, got, want)
		}
	}
}
