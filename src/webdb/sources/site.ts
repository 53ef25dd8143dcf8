// A static site, read through its manifest: http(s)://host/path.

import { TalaDBError, type Database } from 'taladb'
import type { Cutoff } from '../cutoff'
import { MAX_FILE_BYTES } from '../records'
import { Turns } from '../turns'
import type { ActivityStream, Archive, HistoryEntry, WebDBOptions } from '../types'
import { placeIn } from '../urls'
import { download } from './download'
import { activity, notFound, pollDelay, unreachable, withFolders } from './files'
import { Journal } from './journal'
import { hashOf, MANIFEST, MAX_MANIFEST_BYTES, parseManifest } from './manifest'

interface Deploy {
  text: string
  etag: string | null
  hashes: Map<string, string>
  version: number
}

export class SiteArchive implements Archive {
  private readonly journal: Journal
  private readonly fetch: typeof fetch
  private readonly pollMs: number
  private readonly turns = new Turns()
  private deploy: Deploy | undefined
  /** The version that `getInfo` last gave, unless it has failed since. */
  private told: number | undefined
  /** Files that the manifest lists, and that the site has not yet served as listed. */
  private readonly owed = new Set<string>()

  constructor(
    readonly url: string,
    db: Database,
    options: WebDBOptions,
    private readonly cutoff: Cutoff,
  ) {
    if (!/^\w+:\/\/[^/?#@\s]+(\/[^?#]*)?$/.test(url))
      throw new TalaDBError(
        'INVALID_ARGUMENT',
        "A site's URL has a host and a path, and no password, query or fragment. To sign in, pass your own fetch.",
      )
    this.journal = new Journal(url, db)
    this.fetch = options.fetch ?? ((...request) => fetch(...request))
    this.pollMs = pollDelay(options)
  }

  async getInfo(): Promise<{ version: number; isOwner: boolean }> {
    this.told = undefined
    this.told = (await this.refresh()).version
    return { version: this.told, isOwner: false }
  }

  history(range: { start: number; end: number }): Promise<HistoryEntry[]> {
    return this.journal.history(range)
  }

  /** Only text with the manifest's hash is given. Any other failure is one that is tried again. */
  async readFile(given: string): Promise<string> {
    const { path, url } = placeIn(this.url, given)
    const isCurrent = this.deploy?.hashes.has(path)
    const hash = (isCurrent ? this.deploy! : await this.refresh()).hashes.get(path)
    if (hash === undefined) throw notFound(path)
    // The hash gets past a cache of the old file, and the time past one that has kept a wrong reply.
    const query = `?v=${encodeURIComponent(hash)}${this.owed.has(path) ? `&t=${Date.now()}` : ''}`
    const { status, text } = await download(
      this.fetch,
      this.cutoff,
      url + query,
      MAX_FILE_BYTES,
    ).catch((error: TalaDBError) => {
      if (error.code === 'IO_ERROR') this.owed.add(path)
      throw error
    })
    if (status === 200 && hashOf(text) === hash) {
      this.owed.delete(path)
      return text
    }
    this.owed.add(path)
    const fault = status === 200 ? 'differs from the manifest' : `answered ${status}`
    throw new TalaDBError(
      'IO_ERROR',
      `${url} ${fault}, and will be asked for again. If this lasts, run "taladb manifest" and deploy.`,
    )
  }

  writeFile(): Promise<never> {
    return Promise.reject(new TalaDBError('READ_ONLY', `${this.url} is a read-only site.`))
  }

  unlink(): Promise<never> {
    return this.writeFile()
  }

  async readdir(): Promise<string[]> {
    return withFolders((await this.refresh()).hashes.keys())
  }

  watch(): ActivityStream {
    return activity((changed) => {
      let isPolling = false
      const poll = async (): Promise<void> => {
        isPolling = true
        // The pass that follows a failure meets it too, and reports it.
        const deploy = await this.refresh().catch(() => undefined)
        isPolling = false
        if (!deploy || deploy.version !== this.told || this.owed.size > 0) changed()
      }
      const timer = setInterval(() => void (isPolling || poll()), this.pollMs)
      return () => clearInterval(timer)
    })
  }

  private refresh(): Promise<Deploy> {
    return this.turns.take('', async () => {
      const url = this.url + MANIFEST
      const last = this.deploy
      const { status, etag, text } = await download(
        this.fetch,
        this.cutoff,
        url,
        MAX_MANIFEST_BYTES,
        last?.etag,
      )
      if (last && status === 304) return last
      if (status >= 500 || status === 408 || status === 429)
        throw unreachable(`${url} answered ${status}.`)
      if (status !== 200)
        throw new TalaDBError(
          'IO_ERROR',
          `${url} answered ${status}. Write it with "taladb manifest <folder>", and deploy it with the site.`,
        )
      if (text === last?.text) return (this.deploy = { ...last, etag })
      const hashes = parseManifest(text, url)
      const version = await this.journal.record({ files: hashes })
      for (const path of this.owed) if (!hashes.has(path)) this.owed.delete(path)
      return (this.deploy = { text, etag, hashes, version })
    })
  }
}
