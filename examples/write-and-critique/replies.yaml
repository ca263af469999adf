# One reply for each round.
draft:
  - We have leveraged our platform to enable egress.
  - You can now export any report as CSV. Open the report and choose Export.
scores:
  - clarity: {score: 3, reason: It is all jargon.}
    coverage: {score: 8, reason: It names the change.}
  - clarity: {score: 9, reason: It is plain.}
    coverage: {score: 9, reason: It says what is new and how to use it.}
