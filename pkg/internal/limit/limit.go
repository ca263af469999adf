// Package limit holds the limits that every source of text shares.
package limit

// Text is the most bytes of one value: a step's output, a rendered template, a reply or a variable.
const Text = 64 << 20

// TextInWords is Text as a message gives it.
const TextInWords = "64 MiB"
