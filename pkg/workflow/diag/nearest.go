package diag

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that word most likely misspells, or "".
// Letter case, "_" and "-" are ignored, so dependsOn finds depends_on.
func Nearest(word string, known []string) string {
	folded := fold(word)
	limit := min(1+len(folded)/5, 3, len(folded)-1)
	best := ""
	for _, k := range known {
		other := fold(k)
		if k == word || max(len(other)-len(folded), len(folded)-len(other)) > limit {
			continue
		}
		distance := levenshtein.ComputeDistance(folded, other)
		if distance == 2 && swapped(folded, other) {
			distance = 1
		}
		if distance <= limit {
			best, limit = k, distance-1
		}
	}
	return best
}

func fold(s string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(s, "_", ""), "-", ""))
}

// swapped reports whether a and b differ by two neighbouring letters changing places.
func swapped(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
