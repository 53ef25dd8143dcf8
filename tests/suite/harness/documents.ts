export const ULID = /^[0-7][0-9A-HJKMNP-TV-Z]{25}$/

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index))
}

export function idsOf(documents: { _id: string }[]): string[] {
  return documents.map((document) => document._id)
}

/** A document without the engine's three fields. */
export function fieldsOf(document: object): object {
  // A rest pattern, once a bundler has lowered it, would turn a `__proto__` key into a prototype.
  const engineFields = ['_id', '_v', '_changed_at']
  return Object.fromEntries(Object.entries(document).filter(([key]) => !engineFields.includes(key)))
}

/** What `webhookStats()` gives when the counters that are not named are zero. */
export function stats(counters: Record<string, number> = {}) {
  return { pending: 0, delivered: 0, failed: 0, dropped: 0, ...counters }
}
