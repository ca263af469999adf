package llm

import (
	"fmt"
	"strings"
	"testing"
)

// Nothing is sent here: the addresses are only worked out.
func TestAddressesAndWires(t *testing.T) {
	for _, c := range []struct{ model, env, given, want string }{
		{"openai/gpt-6-sol", "OPENAI_API_KEY=k", "", "responses https://api.openai.com/v1 k"},
		{"openai/m", "OPENAI_API_KEY=k", "https://api.openai.com", "responses https://api.openai.com/v1 k"},
		{"openai/m", "OPENAI_BASE_URL=http://gw.test", "", "chat http://gw.test/v1 "},
		{"openai/m", "OPENAI_API_KEY=k", "http://gw.test/compat/chat/completions", "chat http://gw.test/compat "},
		{"kimi/m", "KIMI_API_KEY=k", "https://api.moonshot.cn", "chat https://api.moonshot.cn/v1 k"},
		{"azure/m", "AZURE_OPENAI_ENDPOINT=https://a.test/ AZURE_OPENAI_API_KEY=k", "", "chat https://a.test/openai/v1 k"},
		{"azure/m", "AZURE_OPENAI_ENDPOINT=https://a.test AZURE_OPENAI_API_KEY=k", "https://b.test", "chat https://b.test/openai/v1 "},
		{"azure/m", "AZURE_OPENAI_API_KEY=k", "", "set AZURE_OPENAI_ENDPOINT"},
		{"azure/m", "AZURE_OPENAI_ENDPOINT=https://a.test", "", "set AZURE_OPENAI_API_KEY"},
		{"bedrock/openai.gpt-oss-120b", "AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=k", "", "chat https://bedrock-mantle.eu-west-1.api.aws/v1 k"},
		{"bedrock/openai.gpt-6-sol", "AWS_REGION=us-east-1 AWS_BEARER_TOKEN_BEDROCK=k", "", "responses https://bedrock-mantle.us-east-1.api.aws/openai/v1 k"},
		{"bedrock/anthropic.claude-haiku-4-5", "AWS_REGION=us-east-1 AWS_BEARER_TOKEN_BEDROCK=k", "", "messages https://bedrock-mantle.us-east-1.api.aws/anthropic/v1 k"},
		{"bedrock/m", "AWS_REGION=x.test/ AWS_BEARER_TOKEN_BEDROCK=k", "", "set AWS_REGION"},
		{"vertex/gemini-3.8-flash", "GOOGLE_CLOUD_PROJECT=p VERTEX_ACCESS_TOKEN=k", "", "chat https://aiplatform.googleapis.com/v1/projects/p/locations/global/endpoints/openapi k"},
		{"vertex/m", "GOOGLE_CLOUD_PROJECT=p GOOGLE_CLOUD_LOCATION=us-east4 VERTEX_ACCESS_TOKEN=k", "", "chat https://us-east4-aiplatform.googleapis.com/v1/projects/p/locations/us-east4/endpoints/openapi k"},
	} {
		r := newRig(t, Options{})
		r.setEnv(c.env)
		named, err := ParseModel(c.model)
		r.must(err)
		named.BaseURL = c.given
		if m, err := r.Resolve(named, nil); err != nil {
			failsWith(t, err, c.want)
		} else {
			equal(t, fmt.Sprint(m.wire, " ", m.baseURL, " ", m.key), c.want)
		}
	}
}

func (r *rig) setEnv(entries string) {
	clear(r.env)
	for entry := range strings.FieldsSeq(entries) {
		name, value, _ := strings.Cut(entry, "=")
		r.env[name] = value
	}
}

func TestABaseURLKeepsItsPathAndQuery(t *testing.T) {
	allWires(t, func(t *testing.T, model string) {
		r := newRig(t, Options{})
		address := r.server.URL + "/team/main?api-version=2024-10-21&b=a%20b"
		r.env["OPENAI_BASE_URL"], r.env["ANTHROPIC_BASE_URL"] = address, address
		r.answer(model, prompt("hi"))
		sent := r.server.Requests()[0]
		equal(t, sent.Path, "/team/main"+map[string]string{chatModel: "/chat/completions", messagesModel: "/v1/messages", responsesModel: "/responses"}[model])
		equal(t, sent.Query, "api-version=2024-10-21&b=a%20b")
	})
}

func TestAzureTakesAKeyOrAToken(t *testing.T) {
	for key, want := range map[string]string{"abc": "abc|", "eyJabc": "|Bearer eyJabc"} {
		r := newRig(t, Options{})
		r.setEnv("AZURE_OPENAI_API_KEY=" + key + " AZURE_OPENAI_ENDPOINT=" + r.server.URL)
		r.answer("azure/main", prompt("hi"))
		header := r.server.Requests()[0].Header
		equal(t, header.Get("Api-Key")+"|"+header.Get("Authorization"), want)
	}
}
