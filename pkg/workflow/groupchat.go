package workflow

import "braidrun/pkg/workflow/diag"

// GroupChat is a discussion among agents.
type GroupChat struct {
	Place
	Participants       []Name   `key:"participants" is:"required" min:"2" doc:"The agents"`
	Moderator          Name     `key:"moderator" doc:"The only participant who may end the chat"`
	InitialMessage     Template `key:"initial_message" doc:"The topic; by default the step's input"`
	MaxRounds          int      `key:"max_rounds" default:"10" min:"1" doc:"The most rounds; in each, everyone speaks once"`
	SpeakerSelection   string   `key:"speaker_selection" default:"round_robin" enum:"round_robin random" doc:"The order of speakers"`
	TerminationKeyword string   `key:"termination_keyword" is:"null" default:"CONSENSUS_REACHED" doc:"A line or sentence of just this ends the chat"`
	SummaryAgent       Name     `key:"summary_agent" doc:"Who sums up; by default the last speaker"`
}

// Check reports roles given to agents who take no part.
func (g *GroupChat) Check(r diag.Reporter) {
	Among(r, "a participant", g.Moderator, Texts(g.Participants))
	Among(r, "a participant", g.SummaryAgent, Texts(g.Participants))
}

// Describe implements Kind.
func (g *GroupChat) Describe(u *Uses) {
	u.Call(g.Participants...)
	u.Read(g.InitialMessage)
	if g.InitialMessage.Blank() {
		u.Read(u.Body.Message())
	}
}
