import type { Context } from '../harness/case'
import { MemoryArchive, opening } from './archive'

export const HOME = 'dat://home.test'

/** A WebDB with these tables, not yet open, which is closed after the case. */
export function defined(t: Context, tables: object, name = t.path(), options?: object): any {
  const webdb = new t.webdb.WebDB(name, options)
  t.defer(() => webdb.close())
  for (const [table, definition] of Object.entries(tables)) webdb.define(table, definition)
  return webdb
}

export async function opened(t: Context, tables: object, name?: string, options?: object) {
  const webdb = defined(t, tables, name, options)
  await webdb.open()
  return webdb
}

/** The table `items`, with these files of the archive at HOME indexed and watched. */
export async function indexed(t: Context, definition: object, files?: Record<string, unknown>) {
  const [archive, name] = [new MemoryArchive(HOME, files), t.path()]
  const webdb = await opened(t, { items: definition }, name, { DatArchive: opening(archive) })
  const errors = heard(webdb, 'source-error')
  await webdb.indexArchive(HOME)
  return { archive, name, webdb, items: webdb.items, errors }
}

/** Collects each of these events as its name and then its arguments. */
export function heard(emitter: any, ...names: string[]): any[][] {
  const events: any[][] = []
  for (const name of names) emitter.on(name, (...args: unknown[]) => events.push([name, ...args]))
  return events
}

/** Files named /00.json, /01.json and so on. */
export function numbered(records: unknown[]): Record<string, unknown> {
  return Object.fromEntries(
    records.map((record, at) => [`/${String(at).padStart(2, '0')}.json`, record]),
  )
}

/** The names of the files that a query finds, without their extension, joined by spaces. */
export async function found(query: any): Promise<string> {
  const urls: string[] = await query.urls()
  return urls.map((url) => url.replace(/^.*\/|\.json$/g, '')).join(' ')
}
