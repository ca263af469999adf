package secret

import "testing"

func TestSecretsInSettings(t *testing.T) {
	for value, want := range map[string]string{
		"jdbc:postgresql://db/app?user=ann&password=Hunter2xyz9": "jdbc:postgresql://db/app?user=ann&password=***",
		"Server=db;User Id=ann;Password=Hunter2xyz9;":            "Server=db;User Id=ann;Password=***;",
		"https://example.com/feed?api_key=abcdef123456&page=2":   "https://example.com/feed?api_key=***&page=2",
		"https://example.com/list?sort_key=created_at_desc":      "https://example.com/list?sort_key=created_at_desc",
	} {
		if got := FromEnviron([]string{"SOURCE=" + value}).Masked(value); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
