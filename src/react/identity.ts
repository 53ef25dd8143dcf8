// Tells whether two renders ask for the same thing, though each made its arguments anew.

import { useEffect, useRef } from 'react'

/**
 * The value that `create` gave, for as long as `same` accepts it. `useMemo` would not do, since
 * React forgets it at each Fast Refresh. Nor would state: setting it renders again at once, without
 * end if `same` never agrees.
 */
export function useKept<T>(create: () => T, same: (kept: T) => boolean): T {
  const committed = useRef<T>(undefined)
  const kept = committed.current
  const value = kept && same(kept) ? kept : create()
  useEffect(() => {
    committed.current = value
  }, [value])
  return value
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
