// Tells whether two renders ask for the same thing, though each made its arguments anew.

import { useState } from 'react'

/**
 * The value that `create` gave, for as long as `same` accepts it. This is state and not `useMemo`,
 * which React may forget, and does forget at each Fast Refresh.
 */
export function useKept<T extends object>(create: () => T, same: (kept: T) => boolean): T {
  const [kept, keep] = useState(create)
  if (same(kept)) return kept
  const fresh = create()
  keep(fresh)
  return fresh
}

/** Keeps apart what JSON alone would confuse: a Date and its text, `undefined` and no member. */
function tagged(this: Record<string, unknown>, key: string, json: unknown): unknown {
  const value = this[key]
  const type = Object.prototype.toString.call(value)
  if (ArrayBuffer.isView(value) || type === '[object RegExp]') return type + String(value)
  if (typeof json !== 'object' || json === null) return type + String(json)
  if (Object.keys(json).length > 0) return json
  // A Map or an object with only symbols is refused as a filter, and must not pass for {}.
  return `${type}${json.constructor?.name}${Reflect.ownKeys(json).length}`
}

export function fingerprint(value: unknown): string {
  try {
    return JSON.stringify(value, tagged)
  } catch {
    // A cycle. The subscription refuses it too, and names its path.
    return 'unreadable'
  }
}

/**
 * `db.collection` gives a new object at each call. Two for one name on one handle hold the same
 * members, but for a schema, which reads do not use.
 */
export function sameCollection(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false
  return Object.entries(a).every(
    ([key, value]) => key === 'schema' || value === Reflect.get(b, key),
  )
}
