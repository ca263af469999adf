answer: Each parent has 16 weeks on full pay (handbook/leave.pdf, page 2).
