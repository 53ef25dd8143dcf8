// Reads ranges of an index through the engine, in order.

import type { AnyDocument } from 'taladb'
import { storedKeys, type Entry, type Index } from './definition'
import { compare, type Range } from './keys'
import { ENTRY, type Store } from './store'

/** Ranges of one index, in order and not overlapping. */
export interface Selection {
  index: Index
  /** The ranges are of the keys without their case. */
  folded: boolean
  ranges: Range[]
}

export interface Scan {
  order: Selection
  /** Earlier selections, which records must also lie in. */
  within: Selection[]
  reversed: boolean
}

const FIRST_PAGE = 64
const LARGEST_PAGE = 1024
const LONGEST_PREFIX = 64

function fieldOf({ index, folded }: Selection): string {
  return folded ? index.foldedField! : index.field
}

/**
 * On a field with arrays the engine narrows its scan by one bound only. A prefix is a single
 * condition that closes both ends.
 */
function narrowing([low, high]: Range): AnyDocument {
  const [lows, highs] = [Array.from(low).slice(0, LONGEST_PREFIX), Array.from(high)]
  const differs = lows.findIndex((character, at) => character !== highs[at])
  const prefix = (differs < 0 ? lows : lows.slice(0, differs)).join('')
  if (prefix.length > 1) return { $regex: `^${prefix.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}` }
  return low.length > 1 ? { $gte: low } : { $lt: high }
}

function inRanges(selection: Selection, ranges = selection.ranges): AnyDocument {
  const field = fieldOf(selection)
  const branches = ranges.map((range): AnyDocument => {
    const bounds = { $gte: range[0], $lt: range[1] }
    if (!selection.index.multiple) return { [field]: bounds }
    // One key must meet both bounds, and not each a different one.
    const alone = { [field]: { ...bounds, $not: { $elemMatch: { $exists: true } } } }
    return { [field]: narrowing(range), $or: [alone, { [field]: { $elemMatch: bounds } }] }
  })
  if (branches.length === 0) return { _id: { $in: [] } }
  return branches.length === 1 ? branches[0]! : { $or: branches }
}

function filterOf({ order, within }: Scan, ranges?: Range[]): AnyDocument {
  return { $and: [inRanges(order, ranges), ...within.map((selection) => inRanges(selection))] }
}

function holds(ranges: Range[], stored: string): boolean {
  return ranges.some(([low, high]) => low <= stored && stored < high)
}

/** Whether a record that the engine found still lies in the scan. */
export function isInScan({ order, within }: Scan, entry: Entry): boolean {
  return [order, ...within].every(({ index, folded, ranges }) =>
    storedKeys(index, entry, folded).some(({ stored }) => holds(ranges, stored)),
  )
}

/** The key by which a record has its place in a selection: its least one in the ranges. */
export function keyIn(
  { index, folded, ranges }: Selection,
  entry: Entry,
): { key: unknown; stored: string } {
  const keys = storedKeys(index, entry, folded).sort((a, b) => compare(a.stored, b.stored))
  if (keys.length === 1) return keys[0]!
  return keys.find(({ stored }) => holds(ranges, stored))!
}

export async function countScan(store: Store, scan: Scan): Promise<number> {
  const { collection } = store
  if (scan.order.folded) await store.indexFolded(fieldOf(scan.order))
  if (scan.order.index.multiple) return store.checked(collection.count(filterOf(scan)))
  const counts = await store.checked(
    Promise.all(scan.order.ranges.map((range) => collection.count(filterOf(scan, [range])))),
  )
  return counts.reduce((sum, count) => sum + count, 0)
}

/**
 * Gives `take` the scan's entries, a page at a time, until it returns false. `wanted` is how many
 * the caller will take, if it knows.
 */
export async function readScan(
  store: Store,
  scan: Scan,
  wanted: number | undefined,
  take: (entries: Entry[]) => Promise<boolean>,
): Promise<void> {
  const [{ collection }, { order, reversed }] = [store, scan]
  if (order.folded) await store.indexFolded(fieldOf(order))
  if (order.index.multiple) {
    // The engine sorts by an array's least key, in the ranges or not, so it only finds these.
    const entries = (await store.checked(
      collection.find(filterOf(scan), { projection: ENTRY }),
    )) as unknown as Entry[]
    const placed = entries.map((entry) => ({ entry, stored: keyIn(order, entry).stored }))
    placed.sort((a, b) => compare(a.stored, b.stored) * (reversed ? -1 : 1))
    await take(placed.map(({ entry }) => entry))
    return
  }
  const sort = { [fieldOf(order)]: reversed ? -1 : 1 } as const
  let limit = Math.min(wanted ?? FIRST_PAGE, LARGEST_PAGE)
  for (let [low, high] of reversed ? [...order.ranges].reverse() : order.ranges) {
    for (let isFull = true; isFull; limit = Math.min(limit * 4, LARGEST_PAGE)) {
      const options = { sort, limit, projection: ENTRY }
      const entries = (await store.checked(
        collection.find(filterOf(scan, [[low, high]]), options),
      )) as unknown as Entry[]
      isFull = entries.length === limit
      // Taken before the caller can edit the record.
      const last = isFull ? keyIn(order, entries[limit - 1]!).stored : ''
      if (!(await take(entries))) return
      if (reversed) high = last
      else low = `${last}\0`
    }
  }
}
