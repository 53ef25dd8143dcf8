import { TalaDBError } from 'taladb'
import type { Definition, Entry } from './definition'
import { encodeKey, EVERYTHING } from './keys'
import { withMethods } from './records'
import { countScan, isInScan, keyIn, readScan, type Scan, type Selection } from './scan'
import type { Store } from './store'
import type { Edit, Key, WebDBRecord } from './types'
import { WhereClause } from './where'
import type { Match, Writes } from './writes'

type Test<T> = (record: WebDBRecord<T>) => unknown

/** What a query needs of its table. The last two throw while the database is closed. */
export interface Subject {
  definition: Definition
  store(): Store
  writes(): Writes
}

function checkCount(name: string, count: number): number {
  if (count >= 0 && (Number.isInteger(count) || count === Infinity)) return count
  throw new TalaDBError('INVALID_ARGUMENT', `${name} must be a whole number, 0 or more.`)
}

function checkFunction<F>(callback: F): F {
  if (typeof callback === 'function') return callback
  throw new TalaDBError('INVALID_ARGUMENT', 'The callback must be a function.')
}

/** Methods that narrow or order a query change it and return it. `clone` gives one to branch from. */
export class Query<T> {
  private scan: Scan
  private filters: Test<T>[] = []
  private stops: Test<T>[] = []
  private skipped = 0
  private most = Infinity

  /** @internal */
  constructor(private readonly table: Subject) {
    const order = { index: table.definition.index(':url'), folded: false, ranges: [EVERYTHING] }
    this.scan = { order, within: [], reversed: false }
  }

  clone(): Query<T> {
    // Members are replaced and never edited, so the copy may share them.
    return Object.assign(new Query<T>(this.table), this)
  }

  where(index: string): WhereClause<T> {
    return new WhereClause(this.table.definition.index(index), (selection) =>
      this.select(selection),
    )
  }

  orderBy(name: string): this {
    const index = this.table.definition.index(name)
    const { order } = this.scan
    return index === order.index && !order.folded
      ? this
      : this.select({ index, folded: false, ranges: [EVERYTHING] })
  }

  reverse(): this {
    this.scan = { ...this.scan, reversed: !this.scan.reversed }
    return this
  }

  filter(test: Test<T>): this {
    this.filters = [...this.filters, checkFunction(test)]
    return this
  }

  /** Stops at the first record for which `test` is true, and includes it. */
  until(test: Test<T>): this {
    this.stops = [...this.stops, checkFunction(test)]
    return this
  }

  offset(count: number): this {
    this.skipped = checkCount('The offset', count)
    return this
  }

  limit(count: number): this {
    this.most = checkCount('The limit', count)
    return this
  }

  async count(): Promise<number> {
    if (this.filters.length + this.stops.length > 0) return (await this.collect(() => 0)).length
    const { skipped, most } = this
    return Math.min(most, Math.max(0, (await countScan(this.table.store(), this.scan)) - skipped))
  }

  toArray(): Promise<WebDBRecord<T>[]> {
    return this.collect((entry) => entry.record as WebDBRecord<T>)
  }

  async first(): Promise<WebDBRecord<T> | undefined> {
    return (await this.clone().limit(Math.min(this.most, 1)).toArray())[0]
  }

  async last(): Promise<WebDBRecord<T> | undefined> {
    const isWhole = this.skipped === 0 && this.most === Infinity && this.stops.length === 0
    return isWhole ? this.clone().reverse().first() : (await this.toArray()).pop()
  }

  keys(): Promise<Key[]> {
    return this.collect(this.keyOf())
  }

  async uniqueKeys(): Promise<Key[]> {
    return [...new Map((await this.keys()).map((key) => [encodeKey(key), key])).values()]
  }

  urls(): Promise<string[]> {
    return this.collect((entry) => entry.url)
  }

  async each(visit: (record: WebDBRecord<T>) => unknown): Promise<void> {
    checkFunction(visit)
    await this.run((entry) => visit(entry.record as WebDBRecord<T>))
  }

  async eachKey(visit: (key: Key) => unknown): Promise<void> {
    const keyOf = this.keyOf()
    checkFunction(visit)
    await this.run((entry) => visit(keyOf(entry)))
  }

  async eachUrl(visit: (url: string) => unknown): Promise<void> {
    checkFunction(visit)
    await this.run((entry) => visit(entry.url))
  }

  /** Each of these gives the number of records written, and writes none if any is read-only. */
  async put(record: T): Promise<number> {
    const writes = this.table.writes()
    return writes.each(this.matches(), writes.putting(record))
  }

  async update(change: Partial<T> | Edit<T, WebDBRecord<T>>): Promise<number> {
    const writes = this.table.writes()
    return writes.each(this.matches(), writes.updating(change, false))
  }

  async delete(): Promise<number> {
    const writes = this.table.writes()
    return writes.each(this.matches(), writes.deleting())
  }

  private matches(): Promise<Match[]> {
    const { scan, filters } = this
    // A filter may keep state, so it is asked again only about a record that has changed.
    const textOf = ({ record }: Entry): string => (filters.length > 0 ? JSON.stringify(record) : '')
    return this.collect((found) => {
      const text = textOf(found)
      const holds = async (entry: Entry): Promise<boolean> =>
        isInScan(scan, entry) &&
        (textOf(entry) === text || !(await someGives(false, filters, withMethods<T>(entry))))
      return { url: found.url, origin: found.origin, holds }
    })
  }

  /** An earlier condition still holds when another index takes over the order. */
  private select(order: Selection): this {
    const { order: earlier, within } = this.scan
    this.scan = {
      ...this.scan,
      order,
      within: earlier.ranges[0] === EVERYTHING ? within : [...within, earlier],
    }
    return this
  }

  private keyOf(): (entry: Entry) => Key {
    const { order } = this.scan
    return (entry) => keyIn(order, entry).key as Key
  }

  private async collect<R>(pick: (entry: Entry) => R): Promise<R[]> {
    const picked: R[] = []
    await this.run((entry) => void picked.push(pick(entry)), true)
    return picked
  }

  private async run(visit: (entry: Entry) => unknown, isPassive = false): Promise<void> {
    const { scan, filters, stops, skipped } = this
    const [store, end] = [this.table.store(), skipped + this.most]
    if (end === skipped) return
    // A callback that writes could move a record into a later page, where it must not be met again.
    const met = isPassive ? undefined : new Set<string>()
    let passed = 0
    await readScan(
      store,
      scan,
      filters.length + stops.length > 0 ? undefined : end,
      async (entries) => {
        for (const entry of entries) {
          if (met?.has(entry.url)) continue
          met?.add(entry.url)
          const record = withMethods<T>(entry)
          const isLast = stops.length > 0 && (await someGives(true, stops, record))
          const isOut = filters.length > 0 && (await someGives(false, filters, record))
          const visiting = !isOut && ++passed > skipped && visit(entry)
          if (visiting) await (visiting as Promise<unknown>)
          if (isLast || passed >= end) return false
        }
        return true
      },
    )
  }
}

async function someGives<T>(
  answer: boolean,
  tests: Test<T>[],
  record: WebDBRecord<T>,
): Promise<boolean> {
  for (const test of tests) if (Boolean(await test(record)) === answer) return true
  return false
}
