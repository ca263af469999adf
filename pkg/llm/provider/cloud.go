package provider

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

func locateAzure(func(string) string) (string, error) {
	return "", errors.New("set AZURE_OPENAI_ENDPOINT to the address of the resource, such as https://NAME.openai.azure.com")
}

func locateBedrock(env func(string) string) (string, error) {
	region := cmp.Or(env("AWS_REGION"), env("AWS_DEFAULT_REGION"))
	if !isLabel(region) {
		return "", errors.New("set AWS_REGION to a region, such as us-east-1")
	}
	return "https://bedrock-mantle." + region + ".api.aws", nil
}

func locateVertex(env func(string) string) (string, error) {
	project, location := env("GOOGLE_CLOUD_PROJECT"), cmp.Or(env("GOOGLE_CLOUD_LOCATION"), "global")
	if !isLabel(project) || !isLabel(location) {
		return "", errors.New("set GOOGLE_CLOUD_PROJECT to a project's id, and perhaps GOOGLE_CLOUD_LOCATION to a region, such as us-central1")
	}
	host := strings.TrimPrefix(location+"-aiplatform.googleapis.com", "global-")
	return fmt.Sprintf("https://%s/v1/projects/%s/locations/%s/endpoints/openapi", host, project, location), nil
}

// isLabel reports whether text can be a part of a host's name, and so cannot lead to another host.
func isLabel(text string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// Root returns where the API for a model is, on a host whose address has no path.
func (p *Provider) Root(model string) string {
	switch {
	case p.ID == Bedrock && Maker(model) == Find(Anthropic):
		return "/anthropic/v1"
	case p.ID == Azure, p.Facts(model).Has(OpenAIPath):
		return "/openai/v1"
	}
	return "/v1"
}

// WireAt returns what to speak to a model at an API's path. own says that the host is the provider's.
func (p *Provider) WireAt(model, path string, own bool) Wire {
	switch {
	case p.ID == Anthropic, (p.ID == Bedrock || p.ID == Azure) && strings.HasPrefix(path, "/anthropic"):
		return Messages
	case p.ID == OpenAI && own, p.ID != OpenRouter && p.Facts(model).Has(NeedsResponses):
		return Responses
	}
	return Chat
}
