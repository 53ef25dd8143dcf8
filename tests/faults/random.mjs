import { createHash } from 'node:crypto'

/** Gives numbers in [0, 1) that depend only on `keys`, so each part has a stream of its own. */
export function seeded(...keys) {
  let drawn = 0
  return () => createHash('sha256').update(`${keys}:${drawn++}`).digest().readUInt32BE() / 2 ** 32
}
