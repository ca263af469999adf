package tools

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"braidrun/pkg/internal/secret"
)

const (
	pageSize    = 40_000   // the most bytes of one result that a model is shown at once
	maxResult   = 16 << 20 // the most bytes of a result that are kept at all
	keptResults = 16       // how many long results stay available to read_more
	readMore    = "read_more"
)

// pages holds results that were too long to show whole.
type pages struct {
	secrets *secret.Set

	mu   sync.Mutex
	kept []longResult
}

type longResult struct{ id, text string }

// paged cuts the tools' long results and errors, and adds the tool that reads on.
func paged(tools []Tool, secrets *secret.Set) []Tool {
	p := &pages{secrets: secrets}
	for i, tool := range tools {
		tools[i].Run = func(ctx context.Context, arguments string) (string, error) {
			text, err := tool.Run(ctx, arguments)
			if err != nil && len(err.Error()) > pageSize {
				err = errors.New(p.first(err.Error()))
			}
			return p.first(text), err
		}
	}
	return append(tools, New(readMore, "Read on in a tool result that was cut.", p.more))
}

func (p *pages) first(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= pageSize {
		return text
	}
	// An id made from the content keeps a conversation the same from run to run.
	sum := sha256.Sum256([]byte(text))
	result := longResult{fmt.Sprintf("%x", sum[:4]), text}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kept = append(slices.Delete(p.kept, 0, max(0, len(p.kept)-keptResults+1)), result)
	return p.page(result, 0)
}

type moreArgs struct {
	ID     string `json:"id" jsonschema:"The id in the note at the cut"`
	Offset int    `json:"offset" jsonschema:"The byte to start at"`
}

func (p *pages) more(_ context.Context, args moreArgs) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.kept, func(r longResult) bool { return r.id == args.ID })
	if i < 0 {
		return "", fmt.Errorf("no result with the id %q is kept; call the tool that gave it again", args.ID)
	}
	if size := len(p.kept[i].text); args.Offset < 0 || args.Offset >= size {
		return "", fmt.Errorf("the offset must be from 0 to %d", size-1)
	}
	return p.page(p.kept[i], args.Offset), nil
}

func (p *pages) page(r longResult, offset int) string {
	start := p.secrets.Before(r.text, runeStart(r.text, offset))
	end := runeStart(r.text, start+pageSize)
	if whole := p.secrets.Before(r.text, end); whole > start {
		end = whole
	}
	if end == len(r.text) {
		return r.text[start:]
	}
	return fmt.Sprintf("%s\n[cut at byte %d of %d; for the rest call %s with id %q and offset %d]",
		r.text[start:end], end, len(r.text), readMore, r.id, end)
}

// runeStart moves at back to the start of a character, or to the end of text.
func runeStart(text string, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// capped keeps the first maxResult bytes that are written to it, and counts the rest.
type capped struct {
	text    strings.Builder
	dropped int
}

func (c *capped) Write(data []byte) (int, error) {
	room := min(len(data), maxResult-c.text.Len())
	c.text.Write(data[:room])
	c.dropped += len(data) - room
	return len(data), nil
}

// String puts the note of a loss first, where a model that reads only one page sees it.
func (c *capped) String() string {
	if c.dropped == 0 {
		return c.text.String()
	}
	return fmt.Sprintf("[the last %d bytes are past the limit of 16 MiB and lost; ask for less]\n%s", c.dropped, c.text.String())
}
