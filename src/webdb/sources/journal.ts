// A history for sources that have none, such as a folder or a static site. Each listing is compared
// with the last, which is kept in the file, so that indexing resumes after a restart.

import type { Collection, Database } from 'taladb'
import { transact } from '../store'
import type { HistoryEntry } from '../types'
import { isWithin } from './files'

export const JOURNAL = '_webdb_journal'
/** Its stamp describes the source itself, and history leaves it out. */
export const ROOT = '/'
const ROWS_AT_ONCE = 2000

/** A file's last change. `stamp` differs whenever its content may, and is null once it is deleted. */
interface Row {
  source: string
  path: string
  version: number
  stamp: string | null
}

export interface Listing {
  /** Each file's stamp, by path. */
  files: Map<string, string>
  /** The files and the folders that were looked at. Default: everything. */
  only?: { paths: string[]; folders: string[] }
  /** Paths that could not be looked at. What is known of them, and of all under them, stays. */
  unreadable?: string[]
}

export class Journal {
  private readonly rows: Collection<Row>

  constructor(
    private readonly source: string,
    private readonly db: Database,
  ) {
    this.rows = db.collection<Row>(JOURNAL)
  }

  /** Notes how a listing differs from what is known, and gives the version. */
  record({ files, only, unreadable = [] }: Listing): Promise<number> {
    const { source } = this
    return transact(this.db, async (tx) => {
      const journal = tx.collection<Row>(JOURNAL)
      await journal.createIndex(['source', 'version'])
      await journal.createIndex(['source', 'path'])
      const filters = only
        ? [
            { _id: { $in: only.paths.map((path) => this.idOf(path)) } },
            // '0' is the character after the slash.
            ...only.folders.map((path) => ({
              source,
              path: { $gte: `${path}/`, $lt: `${path}0` },
            })),
          ]
        : [{ source }]
      const known = new Map<string, string | null>()
      for (const filter of filters) {
        const rows = await journal.find(filter, { projection: { path: 1, stamp: 1 } })
        for (const { path, stamp } of rows) known.set(path, stamp)
      }
      const isHidden = (path: string): boolean => unreadable.some((top) => isWithin(path, top))
      const changed = [...new Set([...known.keys(), ...files.keys()])].filter((path) =>
        files.has(path)
          ? files.get(path) !== known.get(path)
          : known.get(path) !== null && !isHidden(path),
      )
      let version = (await journal.findOne({ source }, { sort: { version: -1 } }))?.version ?? 0
      for (let at = 0; at < changed.length; at += ROWS_AT_ONCE) {
        const rows = changed.slice(at, at + ROWS_AT_ONCE).map((path) => ({
          _id: this.idOf(path),
          source,
          path,
          stamp: files.get(path) ?? null,
          version: ++version,
        }))
        const replaced = rows.filter(({ path }) => known.has(path)).map(({ _id }) => _id)
        await journal.deleteMany({ _id: { $in: replaced } })
        await journal.insertMany(rows)
      }
      return version
    })
  }

  async stampOf(path: string): Promise<string | null | undefined> {
    return (await this.rows.findOne({ _id: this.idOf(path) }))?.stamp
  }

  async hasFiles(): Promise<boolean> {
    const filter = { source: this.source, path: { $ne: ROOT }, stamp: { $ne: null } }
    return (await this.rows.findOne(filter)) !== null
  }

  async history({ start, end }: { start: number; end: number }): Promise<HistoryEntry[]> {
    const filter = { source: this.source, version: { $gte: start, $lt: end } }
    const rows = await this.rows.find(filter, { sort: { version: 1 } })
    return rows
      .filter(({ path }) => path !== ROOT)
      .map(({ path, version, stamp }) => ({
        path,
        version,
        type: stamp === null ? 'del' : 'put',
      }))
  }

  private idOf(path: string): string {
    return JSON.stringify([this.source, path])
  }
}
