package llm

import (
	"cmp"
	"encoding/base64"
	"fmt"

	"braidrun/pkg/llm/provider"
)

// Attachment is an image or a PDF that goes with a User message, or an image in a Tool message.
type Attachment struct {
	Name      string `json:"name,omitempty"` // the file's, without its folder
	MediaType string `json:"media_type"`     // PDF, image/png, image/jpeg, image/gif or image/webp
	Data      []byte `json:"data"`
	// Pages is the length of a PDF, if it is known. The caps reserve by it.
	Pages int `json:"pages,omitempty"`
}

// PDF is the media type of the one kind of attachment that is no image.
const PDF = "application/pdf"

// Takes returns an error if the model is known not to take attachments of a media type.
func (m Model) Takes(mediaType string) error {
	blind := m.facts.Has(provider.NoImages)
	switch mediaType {
	case PDF:
		if m.facts.Has(provider.NoPDF) || blind && !m.facts.Has(provider.ConvertsPDF) {
			return fmt.Errorf("%s cannot be shown a PDF; choose a model that can, or put the document's text in the prompt", m)
		}
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		if blind {
			return fmt.Errorf("%s cannot be shown an image; choose a model that can", m)
		}
	default:
		return fmt.Errorf("%s cannot be shown a file of type %s; use PNG, JPEG, GIF, WebP or PDF", m, mediaType)
	}
	return nil
}

func (m Model) takesAll(messages []Message) error {
	for _, msg := range messages {
		for _, a := range msg.Attachments {
			if err := m.Takes(a.MediaType); err != nil {
				return err
			}
		}
	}
	return nil
}

// tokens guesses what the attachment counts for. Providers scale an image down, and read each
// page of a PDF both as text and as an image.
func (a Attachment) tokens() int64 {
	const image, page, leastPageBytes, mostPages = 2500, 3000, 3000, 600
	if a.MediaType != PDF {
		return image
	}
	return page * int64(cmp.Or(a.Pages, min(1+len(a.Data)/leastPageBytes, mostPages)))
}

func (a Attachment) base64() string { return base64.StdEncoding.EncodeToString(a.Data) }

func (a Attachment) dataURL() string { return "data:" + a.MediaType + ";base64," + a.base64() }

// fileName is never empty, as OpenAI demands one of a PDF.
func (a Attachment) fileName() string { return cmp.Or(a.Name, "document.pdf") }
