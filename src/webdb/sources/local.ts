// A writable archive kept in the WebDB's own file: local://<name>.

import { TalaDBError, type Collection, type Database } from 'taladb'
import { transact } from '../store'
import type { ActivityStream, Archive, HistoryEntry } from '../types'
import { hostOf, placeIn } from '../urls'
import { notFound, withFolders } from './files'

export const LOCAL_FILES = '_webdb_local_files'

/** A file's last change. A deleted file keeps its row, with no text, so that history can tell of it. */
interface Row {
  archive: string
  path: string
  version: number
  text?: string | undefined
  deleted: boolean
}

export class LocalArchive implements Archive {
  private readonly files: Collection<Row>
  private indexed: Promise<void> | undefined

  constructor(
    readonly url: string,
    private readonly db: Database,
  ) {
    if (url !== hostOf(url))
      throw new TalaDBError('INVALID_ARGUMENT', `${url} is not local://<name>. Leave out the path.`)
    this.files = db.collection<Row>(LOCAL_FILES)
  }

  async getInfo(): Promise<{ version: number; isOwner: boolean }> {
    await (this.indexed ??= this.files.createIndex(['archive', 'version']))
    return { version: await this.versionIn(this.files), isOwner: true }
  }

  async history({ start, end }: { start: number; end: number }): Promise<HistoryEntry[]> {
    const filter = { archive: this.url, version: { $gte: start, $lt: end } }
    const rows = await this.files.find(filter, { sort: { version: 1 }, projection: { text: 0 } })
    return rows.map(({ path, version, deleted }) => ({
      path,
      version,
      type: deleted ? 'del' : 'put',
    }))
  }

  async readFile(path: string): Promise<string> {
    const text = (await this.files.findOne({ _id: placeIn(this.url, path).url }))?.text
    if (text === undefined) throw notFound(path)
    return text
  }

  writeFile(path: string, text: string): Promise<void> {
    return this.change(path, String(text))
  }

  async unlink(path: string): Promise<void> {
    await this.readFile(path)
    await this.change(path, undefined)
  }

  async readdir(): Promise<string[]> {
    const rows = await this.files.find(
      { archive: this.url, deleted: false },
      { projection: { path: 1 } },
    )
    return withFolders(rows.map(({ path }) => path))
  }

  /** A live query, so writes by other handles and processes are seen too. */
  async watch(): Promise<ActivityStream> {
    const { version } = await this.getInfo()
    const stops: (() => void)[] = []
    return {
      addEventListener: (type, listener) => {
        if (type !== 'changed') return
        const latest = {
          sort: { version: -1 },
          limit: 1,
          projection: { path: 1, version: 1 },
        } as const
        const tell = ([row]: Pick<Row, 'path' | 'version'>[]): void => {
          // Even the first result may hold a write made since `watch` was called.
          if (row && row.version > version) listener({ path: row.path })
        }
        stops.push(this.files.subscribe({ archive: this.url }, tell, latest))
      },
      close: () => stops.forEach((stop) => stop()),
    }
  }

  private async versionIn(files: Pick<Collection<Row>, 'findOne'>): Promise<number> {
    const last = await files.findOne(
      { archive: this.url },
      { sort: { version: -1 }, projection: { version: 1 } },
    )
    return last?.version ?? 0
  }

  private async change(given: string, text: string | undefined): Promise<void> {
    const { path, url } = placeIn(this.url, given)
    await this.getInfo()
    await transact(this.db, async (tx) => {
      const files = tx.collection<Row>(LOCAL_FILES)
      const row = {
        archive: this.url,
        path,
        version: (await this.versionIn(files)) + 1,
        deleted: text === undefined,
        text,
      }
      await files.replaceOne({ _id: url }, row, { upsert: true })
    })
  }
}
