package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/llm"
	"braidrun/pkg/steps/agent/tools"
)

// Keep stores what a model is shown in the run's folder, once however often it is shown. It returns
// the file's path from that folder.
func (r *Runtime) Keep(data []byte, extension string) (string, error) {
	name := fmt.Sprintf("attachments/%x.%s", sha256.Sum256(data), extension)
	file := filepath.Join(r.RunDir, name)
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		return name, err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	return name, textfile.Write(file, string(data))
}

// sees returns an error if the agent is known not to take a kind of attachment.
func (a *Agent) sees(mediaType string) error {
	switch {
	case a.rt.Client.Mocked():
		return nil
	case a.AgentType().External():
		return fmt.Errorf("a %s is given only text; name the file's path in the prompt", a.Type.Text)
	}
	return a.models[0].Takes(mediaType)
}

// keptImage is an image of a tool's result, as the record has it.
type keptImage struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	File      string `json:"file"` // see Runtime.Keep
}

// viewer returns what takes the images of one tool call.
func (c *conversation) viewer(into *[]keptImage) func(tools.Image) error {
	return func(image tools.Image) error {
		if err := c.sees(image.MediaType); err != nil {
			return err
		}
		file, err := c.rt.Keep(image.Data, path.Base(image.MediaType))
		if err == nil {
			*into = append(*into, keptImage{image.Name, image.MediaType, file})
		}
		return err
	}
}

func (r *Runtime) load(images []keptImage) (attachments []llm.Attachment, err error) {
	for _, image := range images {
		data, err := os.ReadFile(filepath.Join(r.RunDir, "attachments", path.Base(image.File)))
		if err != nil {
			return nil, fmt.Errorf("the run's record has lost the image %s: %w", image.Name, err)
		}
		attachments = append(attachments, llm.Attachment{Name: image.Name, MediaType: image.MediaType, Data: data})
	}
	return attachments, nil
}
