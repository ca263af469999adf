team: billing
billing: Sorry about that. The second charge will be back on your card within five working days.
engineering: Uploads over 2 GB fail in the browser, so please try the desktop app.
