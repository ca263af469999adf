notes: Reports can now be exported as CSV.
