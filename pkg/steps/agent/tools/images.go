package tools

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
)

// maxImage is the size in bytes that every provider takes: 5 MB once it is encoded.
const maxImage = 3_750_000

// Image is a picture in a tool's result.
type Image struct {
	Name, MediaType string
	Data            []byte
}

// ImageType returns the media type of a picture that models can be shown, or "" for any other file.
func ImageType(head []byte) string {
	found := http.DetectContentType(head)
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, found) {
		return found
	}
	return ""
}

type viewerKey struct{}

// WithViewer returns a context for one call of a tool. view gets each image in the result, and
// returns an error if the model cannot be shown it.
func WithViewer(ctx context.Context, view func(Image) error) context.Context {
	return context.WithValue(ctx, viewerKey{}, view)
}

// show adds a picture to the result of a call, and returns the text that stands for it.
func show(ctx context.Context, name string, data []byte) (string, error) {
	view, _ := ctx.Value(viewerKey{}).(func(Image) error)
	image := Image{name, ImageType(data), data}
	switch {
	case view == nil:
		return "", errors.New("only text can be shown")
	case image.MediaType == "":
		return "", errors.New("it is no PNG, JPEG, GIF or WebP image")
	case len(data) > maxImage:
		return "", errors.New("the image is over the limit of 3.75 MB; make a smaller copy")
	}
	return done(view(image), "[the image %s is attached]", name)
}

// readImage shows a file if it is a picture, and returns "" if it is none.
func readImage(ctx context.Context, file *os.File, name string) (string, error) {
	head := make([]byte, 16)
	n, _ := file.ReadAt(head, 0) // a fault shows again when the rest is read
	if ImageType(head[:n]) == "" {
		return "", nil
	}
	data, err := io.ReadAll(io.LimitReader(file, maxImage+1))
	if err != nil {
		return "", err
	}
	return show(ctx, name, data)
}
