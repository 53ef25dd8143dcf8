// Integers beyond 2^53, such as ids, which JSON.parse rounds.

import { TalaDBError } from 'taladb'

/** Strings are matched too, so that the digits inside them are passed over. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi
const LONG = /^-?\d{16}/

/** Gives the rounded integers in a file's new text the digits that they have in its old one. */
export function keepIntegers(before: string, after: string): string {
  if (!/\d{16}/.test(before)) return after
  const spellings = new Map<number, Set<string>>()
  for (const token of before.match(TOKEN) ?? []) {
    const rounded = Number(token)
    if (LONG.test(token) && !Number.isSafeInteger(rounded))
      spellings.set(rounded, (spellings.get(rounded) ?? new Set<string>()).add(token))
  }
  return after.replace(TOKEN, (token) => {
    const [exact = token, other] = spellings.get(Number(token)) ?? []
    if (other === undefined) return exact
    throw new TalaDBError(
      'INVALID_DOCUMENT',
      'The file holds integers beyond 2^53 that JavaScript cannot tell apart, so an update would change one. Store them as strings.',
    )
  })
}
