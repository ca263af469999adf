package event

// Replies is the Name of a Forget that voids only the calls of a step that follow its last call of a tool.
const Replies = "replies"
