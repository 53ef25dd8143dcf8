import { openDB } from 'taladb'
import type { Database, OpenOptions } from '../types/database'

export type Opening = { db: Database } | { error: unknown } | undefined

/** A store that holds a database open while React is subscribed to it. */
export function createOpener(name: string, options: OpenOptions | undefined) {
  let state: Opening
  let opening: Promise<Opening> | undefined
  let listener: (() => void) | undefined

  function open(): void {
    const mine = openDB(name, options).then(
      (db) => ({ db }),
      (error: unknown) => ({ error }),
    )
    opening = mine
    void mine.then((outcome) => {
      if (opening !== mine) return
      state = outcome
      listener?.()
    })
  }

  function closeIfUnused(onChange: () => void): Promise<void> | undefined {
    if (listener) return
    const abandoned = opening
    state = opening = undefined
    // A hidden <Activity> ends the subscription but keeps the children. They must go now, or their
    // effects would start again on the closed database.
    onChange()
    return abandoned?.then((outcome) =>
      outcome && 'db' in outcome ? outcome.db.close() : undefined,
    )
  }

  return {
    name,
    read: (): Opening => state,
    subscribe: (onChange: () => void): (() => void) => {
      listener = onChange
      if (!opening) open()
      return () => {
        listener = undefined
        // StrictMode and Fast Refresh subscribe again at once. Closing in between would run the
        // open twice, and empty a ':memory:' database.
        Promise.resolve()
          .then(() => closeIfUnused(onChange))
          .catch((error: unknown) => console.warn('TalaDB: The database failed to close.', error))
      }
    },
  }
}
