// The archives that an open WebDB knows, by origin.

import { TalaDBError, type Database } from 'taladb'
import type { Cutoff } from './cutoff'
import { Source, type Surroundings } from './source'
import type { Archive, WebDBOptions } from './types'
import { originOf } from './urls'

/** Opens the URLs of one scheme. */
export type Opener = (url: string, db: Database, options: WebDBOptions, cutoff: Cutoff) => Archive

export class Sources {
  private readonly known = new Map<string, Source>()

  constructor(
    private readonly world: Surroundings,
    private readonly options: WebDBOptions,
    private readonly openers: Record<string, Opener>,
  ) {}

  /** An archive that is given takes the place of the one known for its URL. */
  get(given: string | Archive): Source {
    const origin = originOf(given)
    const archive = typeof given === 'string' ? undefined : given
    const source =
      this.known.get(origin) ?? new Source(origin, archive ?? this.open(origin), this.world)
    if (archive) source.use(archive)
    this.known.set(origin, source)
    return source
  }

  /** The source, if it has been used since the WebDB was opened. */
  find(origin: string): Source | undefined {
    return this.known.get(origin)
  }

  stop(): void {
    this.known.forEach((source) => source.stop())
    this.world.cutoff.cut()
  }

  private open(origin: string): Archive {
    const scheme = origin.slice(0, origin.indexOf(':') + 1)
    const opener = this.openers[scheme]
    if (opener) return opener(origin, this.world.db, this.options, this.world.cutoff)
    if (this.options.DatArchive) return new this.options.DatArchive(origin)
    const cause =
      scheme === 'dat:' ? 'The dat:// network is retired.' : `Nothing here opens ${scheme}// URLs.`
    throw new TalaDBError(
      'INVALID_ARGUMENT',
      `${cause} Use a local archive (local://name), a folder on Node.js (file://), a static site (https://) ` +
        'or a Hyperdrive (hyper://, through HyperArchive), or pass your own class as the option DatArchive.',
    )
  }
}
