package tools

import "testing"

func TestArgumentsOfANearType(t *testing.T) {
	const schema = `{"type":"object","required":["must"],"$defs":{"Line":{"type":"object","properties":{"n":{"type":"integer"}}},"Loop":{"$ref":"#/$defs/Loop"}},
		"properties":{"must":{"type":"string"},"n":{"type":"integer"},"x":{"type":"number"},"on":{"type":"boolean"},"text":{"type":"string"},
		"tags":{"type":"array","items":{"type":"string"}},"lines":{"type":"array","items":{"$ref":"#/$defs/Line"}},"loop":{"$ref":"#/$defs/Loop"},
		"maybe":{"anyOf":[{"type":"integer"},{"type":"null"}]},"either":{"type":["integer","string"]}}}`
	for given, want := range map[string]string{
		``:                                     `{}`,
		`{"n":"5","x":" 2.5","on":"True"}`:     `{"n":5,"x":2.5,"on":true}`,
		`{"n":5.0,"maybe":"7.00"}`:             `{"n":5,"maybe":7}`,
		`{"n":"12345678901234567890123"}`:      `{"n":12345678901234567890123}`,
		`{"text":9007199254740993}`:            `{"text":"9007199254740993"}`,
		`{"text":{"a": 1}}`:                    `{"text":"{\"a\": 1}"}`,
		`{"tags":"[\"a\",2]"}`:                 `{"tags":["a","2"]}`,
		`{"tags":"one"}`:                       `{"tags":["one"]}`,
		`{"lines":{"n":"1"}}`:                  `{"lines":[{"n":1}]}`,
		`"{\"n\":\"1\"}"`:                      `{"n":1}`,
		`{"n":null,"maybe":null,"must":null}`:  `{"maybe":null,"must":null}`,
		`{"either":"5","other":"5","loop":""}`: ``,
		`{"n":"5.5","x":"007","on":"yes"}`:     ``,
		`{"n":"","tags":"a, b","on":1}`:        ``,
		`{"n":`:                                ``,
	} {
		if want == "" {
			want = given
		}
		if got := fitArguments([]byte(schema), given); got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}
