summary: "#12 reports lost uploads and has no fix yet. #9 and #10 are closed."
