package agent

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// asked returns a digest of what the question gave the model, by which a recording notices that a
// reply was for something else. It leaves out what differs between two runs of the same work: folders,
// the run's id, secrets and white space.
func (c *conversation) asked() string {
	var places []string
	for _, place := range []string{c.rt.RunDir, c.place.OutputDir, c.rt.Host.WorkDir, c.rt.RunID} {
		if len(place) >= shortestPlace {
			places = append(places, place, "")
		}
	}
	text := strings.NewReplacer(places...).Replace(c.rt.Host.Secrets.Masked(Paragraphs(c.q.Documents, c.q.Prompt)))
	digest := sha256.New()
	digest.Write([]byte(strings.Join(strings.Fields(text), " ")))
	for _, attachment := range c.q.Attachments {
		digest.Write(attachment.Data)
	}
	return fmt.Sprintf("%.6x", digest.Sum(nil))
}

// shortestPlace keeps a folder such as / or a run's id such as "a" from being cut out of every word.
const shortestPlace = 8
