import { existsSync } from 'node:fs'
import { openDB, type Database } from 'taladb'

export const CHANNELS = ['webhook', 'sync'] as const

/** Opens a file with no endpoint, so that nothing is sent and what it captures stays as it is. */
async function open(path: string, create: boolean): Promise<Database> {
  if (!create && !existsSync(path)) throw new Error(`There is no database at ${path}.`)
  // The warning is for an app that forgot its endpoint. Here there is none on purpose.
  const { warn } = console
  console.warn = (...parts: unknown[]) => {
    if (!/events are waiting/.test(String(parts[0]))) warn(...parts)
  }
  try {
    return await openDB(path, { configPath: false, create })
  } finally {
    console.warn = warn
  }
}

export async function withDatabase<T>(
  path: string,
  work: (db: Database) => Promise<T>,
  create = false,
): Promise<T> {
  const db = await open(path, create)
  try {
    return await work(db)
  } finally {
    await db.close()
  }
}

/** The named collection, or all. A mistyped name must not pass for an empty collection. */
export async function chosenCollections(db: Database, name: string | undefined): Promise<string[]> {
  const names = await db.listCollections()
  if (name === undefined) return names
  if (names.includes(name) || (await db.collection(name).count()) > 0) return [name]
  throw new Error(`There is no collection "${name}". The file has: ${names.join(', ') || 'none'}.`)
}
