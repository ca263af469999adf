triggers:
  - {name: ask, type: chat, public: true}
  - {name: clock, type: schedule, cron: "@every 876000h"} # next in 2069
variables: {message: "", history: ""}
agents: {bot: {}}
workflow:
  - {step: answer, agent: bot, input: "{{var:history}} {{var:message}}"}
