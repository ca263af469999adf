package remote

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"braidrun/pkg/internal/secret"
)

// Sizes in bytes.
const (
	// inlineLimit is the most data in a message, without blobs. In base64 it stays below Temporal's 2 MB.
	inlineLimit  = 1 << 20
	messageLimit = 1800 << 10
	// With blobs, a chunk or a whole message past these sizes becomes one.
	largeChunk   = 32 << 10
	largeMessage = 256 << 10
	chunkSize    = 4 << 20
)

var errTooLarge = errors.New("the step's values and files pass the 1 MiB that a message to or from a worker holds; " +
	"give both this command and the workers --blobs DIR, a folder that all the machines share")

// content is a text or a file, masked. It is in chunks, so that a file of any size needs little memory.
type content []chunk

type chunk struct {
	Data  []byte        `json:"data,omitempty"`
	Blob  string        `json:"blob,omitempty"` // in place of Data
	Marks []secret.Mark `json:"marks,omitempty"`
}

// packer makes and reads the content of one message. It keeps the first error of its text methods,
// so that a message can be filled in without a check after each field.
type packer struct {
	secrets secrets
	blobs   blobs
	inline  int // bytes so far
	err     error
	// retarget translates the target of a link that is written or packed. It is nil at the caller.
	retarget func(string) string
}

// split masks what r holds, and hands it over a chunk at a time.
func (p *packer) split(r io.Reader, visit func(masked string, marks []secret.Mark) error) error {
	held := ""
	for {
		var b strings.Builder
		b.WriteString(held)
		_, err := io.CopyN(&b, r, chunkSize)
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		text := b.String()
		if !last { // a secret may go on in the next chunk
			cut := p.secrets.Cut(text)
			text, held = text[:cut], text[cut:]
		}
		if text != "" {
			if err := visit(p.secrets.Hide(text)); err != nil {
				return err
			}
		}
		if last {
			return nil
		}
	}
}

func (p *packer) pack(r io.Reader) (c content, _ error) {
	err := p.split(r, func(masked string, marks []secret.Mark) (err error) {
		piece := chunk{Marks: p.secrets.Seal(marks)}
		if p.blobs != "" && (len(masked) > largeChunk || p.inline > inlineLimit) {
			piece.Blob, err = p.blobs.put(masked)
		} else {
			piece.Data = []byte(masked)
			p.inline += len(masked)
		}
		if p.blobs == "" && p.inline > inlineLimit {
			return errTooLarge
		}
		c = append(c, piece)
		return err
	})
	return c, err
}

func (p *packer) unpack(c content, to io.Writer) error {
	for _, piece := range c {
		text, err := string(piece.Data), error(nil)
		if piece.Blob != "" {
			text, err = p.blobs.get(piece.Blob)
		}
		if err == nil && piece.Marks != nil {
			text, err = p.secrets.restore(text, piece.Marks)
		}
		if err == nil {
			_, err = io.WriteString(to, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) packText(text string) content {
	c, err := p.pack(strings.NewReader(text))
	p.err = cmp.Or(p.err, err)
	return c
}

func (p *packer) text(c content) string {
	var b strings.Builder
	err := p.unpack(c, &b)
	p.err = cmp.Or(p.err, err)
	return b.String()
}

// sum identifies content. It covers only the masked text, so no secret can be guessed from it.
func (c content) sum() string {
	h := sha256.New()
	for _, piece := range c {
		_, _ = io.WriteString(h, cmp.Or(piece.Blob, blobName(string(piece.Data)))) // a hash takes every write
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// sumOf returns the sum that the content of r would have, and stores nothing.
func (p *packer) sumOf(r io.Reader) (string, error) {
	var c content
	err := p.split(r, func(masked string, _ []secret.Mark) error {
		c = append(c, chunk{Blob: blobName(masked)})
		return nil
	})
	return c.sum(), err
}

func (p *packer) seal(body any) (Message, error) {
	data, err := json.Marshal(body)
	if err = cmp.Or(p.err, err); err != nil {
		return Message{}, err
	}
	m := Message{Protocol: Protocol}
	switch {
	case p.blobs != "" && len(data) > largeMessage:
		m.Blob, err = p.blobs.put(string(data))
	case len(data) > messageLimit:
		err = errTooLarge
	default:
		m.Body = data
	}
	return m, err
}

func (p *packer) open(m Message, body any) error {
	if m.Blob != "" {
		text, err := p.blobs.get(m.Blob)
		if err != nil {
			return err
		}
		m.Body = []byte(text)
	}
	return json.Unmarshal(m.Body, body)
}
