package llm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/openai/openai-go/v3"

	"braidrun/pkg/llm/provider"
)

// embedBatch is the most texts in one request.
const embedBatch = 64

// ResolveEmbedding is Resolve for an embedding model, which --model does not replace.
func (c *Client) ResolveEmbedding(named Named) (Model, error) {
	m, err := c.Resolve(named, nil)
	if errors.Is(err, errNoKey) {
		err = fmt.Errorf("no key for %s: set %s, or remove embedding_model and embedding_provider to search by keywords", m, m.Provider.KeyVars[0])
	}
	return m, err
}

// Embed returns a vector for each text, paced, retried and counted like any call. m comes from
// ResolveEmbedding, and its provider must speak the Chat wire.
func (c *Client) Embed(ctx context.Context, m Model, texts []string, l Listener) ([][]float32, error) {
	all := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(texts, embedBatch) {
		size := 0
		for _, text := range batch {
			size += len(text)
		}
		var vectors [][]float32
		_, err := c.send(ctx, call{model: m, listener: l, claim: claim{input: tokensIn(size)},
			do: func(ctx context.Context, x *exchange, _ int64, got *result) (err error) {
				vectors, err = embed(ctx, x, m, batch, got)
				return err
			}})
		if err != nil {
			c.noteHalt(err)
			return nil, err
		}
		all = append(all, vectors...)
	}
	return all, nil
}

func embed(ctx context.Context, x *exchange, m Model, texts []string, got *result) ([][]float32, error) {
	service := openai.NewEmbeddingService(openAIOptions(x, m)...)
	res, err := service.New(ctx, openai.EmbeddingNewParams{Model: m.Name, Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: texts}})
	if err != nil {
		return nil, err
	}
	got.tokens = provider.Tokens{Input: res.Usage.PromptTokens}
	vectors := make([][]float32, len(texts))
	for _, item := range res.Data {
		if item.Index >= 0 && item.Index < int64(len(texts)) {
			vector := make([]float32, len(item.Embedding))
			for i, value := range item.Embedding {
				vector[i] = float32(value)
			}
			vectors[item.Index] = vector
		}
	}
	if missing := slices.IndexFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }); missing >= 0 {
		return nil, &failure{text: fmt.Sprintf("the reply has no usable embedding for text %d of %d", missing+1, len(texts))}
	}
	return vectors, nil
}
