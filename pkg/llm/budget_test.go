package llm

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"braidrun/pkg/event"
	"braidrun/pkg/llm/llmtest"
	"braidrun/pkg/llm/provider"
)

func cappedAt(t *testing.T, o Options) *budget { return newRig(t, o).budget }

// fill starts calls until width are in flight or the budget holds one back.
func fill(b *budget, flying []reservation, width int, next func() claim) []reservation {
	for len(flying) < width {
		r := reservation{claim: next()}
		b.waiting = width - len(flying)
		if ok, _ := b.admit(&r); !ok {
			break
		}
		flying = append(flying, r)
	}
	b.waiting = 0
	return flying
}

func TestNoMixOfRepliesPassesACapByMoreThanOneCall(t *testing.T) {
	price := provider.Flat(0.75, 4.5)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		b := &budget{caps: amount{usd: 0.05 + 20*random.Float64()*random.Float64()}, seen: map[purpose]*history{}}
		if seed%2 == 0 {
			b.caps = amount{tokens: 1000 + random.Int64N(3_000_000)}
		}
		width, short := 1+random.IntN(500), random.IntN(1000)
		next := func() claim {
			return claim{purpose{step: string(rune('a' + random.IntN(3)))}, price, random.Int64N(2000), 128_000, 0, true}
		}
		var dearest amount
		for flying := fill(b, nil, width, next); len(flying) > 0; flying = fill(b, flying, width, next) {
			i := random.IntN(len(flying))
			r, tokens := flying[i], provider.Tokens{Input: flying[i].input, Output: 2}
			short--
			if short < 0 {
				tokens.Output = 1 + random.Int64N(r.output)
			}
			if r.allowance > 0 {
				tokens.Output = min(tokens.Output, r.allowance)
			}
			used := event.Usage{Input: tokens.Input, Output: tokens.Output, CostUSD: price.Cost(tokens)}
			dearest = amount{max(dearest.usd, used.CostUSD), max(dearest.tokens, used.Input+used.Output)}
			b.settle(r, used)
			flying = slices.Delete(flying, i, i+1)
		}
		if !b.spent.reaches(b.caps) || b.spent.plus(amount{-dearest.usd, -dearest.tokens}).reaches(b.caps) {
			t.Errorf("seed %d: %+v was spent under the cap %+v, and the dearest call was %+v", seed, b.spent, b.caps, dearest)
		}
	}
}

func TestACapThatIsFarOffHoldsNoCallBack(t *testing.T) {
	next := func() claim { return claim{price: provider.Flat(0.75, 4.5), input: 50, output: 128_000, elastic: true} }
	flying := fill(cappedAt(t, Options{MaxCost: 50}), nil, 64, next)
	equal(t, len(flying), 64)
	equal(t, flying[63].allowance, 0)

	b := cappedAt(t, Options{MaxCost: 5})
	b.settle(fill(b, nil, 1, next)[0], event.Usage{Input: 50, Output: 20})
	equal(t, len(fill(b, nil, 64, next)), 64)
}

func TestAReplyThatOutgrowsItsShareIsAskedForAgain(t *testing.T) {
	r := newRig(t, Options{MaxTokens: 100_000}, llmtest.Turn{Text: "half", Finish: "length", Output: 64_000}, llmtest.Turn{Text: "whole"})
	_, err := r.budget.reserve(context.Background(), claim{output: 1}) // another call is in flight
	r.must(err)
	equal(t, r.answer("openai/gpt-5", prompt("hi")).Text, "whole")
	r.sent(0, "max_completion_tokens", "64000")
	r.sent(1, "max_completion_tokens", "")
	equal(t, r.spent().Output, 64_005)
}

func TestASharedCapCoversSeveralRuns(t *testing.T) {
	o := Options{Shared: NewSharedBudget(0.02, 0, "--public-budget"), MaxCost: 5, Prices: []string{"gpt-4o-mini=1000,1000"}}
	newRig(t, o).answer(chatModel, prompt("hi"))
	r := newRig(t, o)
	r.answer(chatModel, prompt("hi"))
	_, err := r.ask(chatModel, prompt("hi"))
	failsWith(t, err, "$0.0300 is spent, which reaches --public-budget 0.02")
	equal(t, r.budget.flying, 0)
}

func TestAStepWhoseReplyWasCutIsNotHeldAgain(t *testing.T) {
	next := func() claim { return claim{price: provider.Flat(0.75, 4.5), input: 50, output: 128_000, elastic: true} }
	b := cappedAt(t, Options{MaxCost: 5})
	b.settle(fill(b, nil, 1, next)[0], event.Usage{Input: 50, Output: 20})
	wave := fill(b, nil, 64, next)
	b.settle(wave[0], event.Usage{Input: 50, Output: wave[0].allowance})
	for _, r := range wave[1:] {
		b.settle(r, event.Usage{Input: 50, Output: 20})
	}
	equal(t, fill(b, nil, 64, next)[0].allowance, 0)
}

func TestAShareThatCountsAgainstARateLimitIsGivenUp(t *testing.T) {
	for said, limit := range map[string]string{
		"Rate limit reached for gpt-5 on tokens per min (TPM): Limit 500000, Used 490000, Requested 64020. Please try again in 6s.": "",
		"Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 64020.":                                        "",
		"Rate limit reached for gpt-5 on tokens per min (TPM): Limit 500000, Used 499990, Requested 20. Please try again in 1ms.":   "64000",
	} {
		turn := refusal(said)
		turn.Status, turn.Headers = 429, map[string]string{"Retry-After-Ms": "1"}
		r := newRig(t, Options{MaxTokens: 100_000}, turn)
		_, err := r.budget.reserve(t.Context(), claim{output: 1}) // another call is in flight
		r.must(err)
		r.answer("openai/gpt-5", prompt("hi"))
		r.answer("openai/gpt-5", prompt("hi"))
		r.sent(1, "max_completion_tokens", limit)
		equal(t, r.server.Requests()[2].Get("max_completion_tokens").Exists(), limit != "")
	}
}
