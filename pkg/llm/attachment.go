package llm

import "fmt"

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
	switch mediaType {
	case PDF, "image/png", "image/jpeg", "image/gif", "image/webp":
		return nil
	}
	return fmt.Errorf("%s cannot be shown a file of type %s; use PNG, JPEG, GIF, WebP or PDF", m, mediaType)
}

// Searches reports whether the model's provider has a web search of its own for Request.Search.
func (m Model) Searches() bool { return false }
