// A history for sources that have none, such as a folder or a static site. Each listing is compared
// with the last, which is kept in the file, so that indexing resumes after a restart.

import type { Database } from 'taladb'
import { Turns } from '../turns'
import type { HistoryEntry } from '../types'

export const JOURNAL = '_webdb_journal'

/** A file's last change. `stamp` differs whenever its content may, and is null once it is deleted. */
interface Row {
  source: string
  path: string
  version: number
  stamp: string | null
}

export class Journal {
  private readonly turns = new Turns()

  constructor(
    private readonly source: string,
    private readonly db: Database,
  ) {}

  /** Notes how the files that `list` gives, with their stamps, differ. Gives the version. */
  record(list: () => Promise<Map<string, string>>): Promise<number> {
    const { source, db } = this
    return this.turns.take('', async () => {
      const files = await list()
      return db.transaction(async (tx) => {
        const journal = tx.collection<Row>(JOURNAL)
        await journal.createIndex(['source', 'version'])
        const rows = await journal.find(
          { source },
          { projection: { path: 1, version: 1, stamp: 1 } },
        )
        const known = new Map(rows.map(({ path, stamp }) => [path, stamp]))
        let version = rows.reduce((last, row) => Math.max(last, row.version), 0)
        const changed = [...new Set([...known.keys(), ...files.keys()])]
          .map((path) => ({ path, stamp: files.get(path) ?? null }))
          .filter(({ path, stamp }) => known.get(path) !== stamp)
          .map((file) => ({
            ...file,
            _id: JSON.stringify([source, file.path]),
            source,
            version: ++version,
          }))
        await journal.deleteMany({ _id: { $in: changed.map(({ _id }) => _id) } })
        await journal.insertMany(changed)
        return version
      })
    })
  }

  async history({ start, end }: { start: number; end: number }): Promise<HistoryEntry[]> {
    const filter = { source: this.source, version: { $gte: start, $lt: end } }
    const rows = await this.db.collection<Row>(JOURNAL).find(filter, { sort: { version: 1 } })
    return rows.map(({ path, version, stamp }) => ({
      path,
      version,
      type: stamp === null ? 'del' : 'put',
    }))
  }
}
