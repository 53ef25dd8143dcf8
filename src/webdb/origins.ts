// Which source a file's URL belongs to. The list is kept in the file.

import { TalaDBError, type Collection, type Database } from 'taladb'
import { SOURCES } from './store'
import { isAtAnyDepth, isInside, placeOf, type Place } from './urls'

interface Row {
  /** False for a source that only single files have been indexed from. */
  isIndexed: boolean
}

/** A record goes by its URL alone, so two sources must never both hold it. */
function overlap(inner: string, outer: string): TalaDBError {
  return new TalaDBError(
    'INVALID_ARGUMENT',
    `${inner} lies inside ${outer}, and a file can have one source only. Use one of the two, and unindex the other.`,
  )
}

export class Origins {
  private constructor(
    private readonly rows: Collection<Row>,
    private readonly known: Map<string, boolean>,
  ) {}

  static async load(db: Database): Promise<Origins> {
    const rows = db.collection<Row>(SOURCES)
    return new Origins(rows, new Map((await rows.find()).map((row) => [row._id, row.isIndexed])))
  }

  /** The sources that are part of the data set. None lies inside another. */
  indexed(): string[] {
    return [...this.known.keys()].filter((origin) => this.known.get(origin))
  }

  /** In the order in which they claim a file: those indexed, and then the innermost. */
  all(): string[] {
    const others = [...this.known.keys()].filter((origin) => !this.known.get(origin))
    return [...this.indexed(), ...others.sort((a, b) => b.length - a.length)]
  }

  /** Throws rather than guess at a folder or a site, which would open a whole disk or host. */
  placeOf(url: string): Place {
    const place = placeOf(url, this.all())
    if (this.known.has(place.origin) || !isAtAnyDepth(url)) return place
    throw new TalaDBError(
      'INVALID_ARGUMENT',
      `${place.url} is in no known folder or site. Name its source first, with indexArchive(source) or indexFile(source, path).`,
    )
  }

  /** Throws unless these can be indexed, together and beside those that are. */
  checkApart(origins: string[]): void {
    const all = [...this.indexed(), ...origins]
    for (const origin of origins.filter((given) => !this.known.get(given))) {
      for (const other of all) {
        if (isInside(origin, other)) throw overlap(origin, other)
        if (isInside(other, origin)) throw overlap(other, origin)
      }
    }
  }

  /** Throws if the file belongs to an indexed source other than its own. */
  checkFile({ origin, url }: Place): void {
    const owner = this.indexed().find((known) => isInside(url, known)) ?? origin
    if (owner !== origin)
      throw isInside(origin, owner) ? overlap(origin, owner) : overlap(owner, origin)
  }

  async add(origin: string, isIndexed: boolean): Promise<void> {
    const before = this.known.get(origin)
    if (before || before === isIndexed) return
    this.known.set(origin, isIndexed)
    await this.rows.replaceOne({ _id: origin }, { isIndexed }, { upsert: true })
  }

  async remove(origin: string): Promise<void> {
    this.known.delete(origin)
    await this.rows.deleteOne({ _id: origin })
  }
}
