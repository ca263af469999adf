package keys

import "strings"

// Withheld reports whether a recorded key is that of work in which a rehearsal kept something back.
func Withheld(recorded string) bool { return strings.HasSuffix(recorded, withheldMark) }
