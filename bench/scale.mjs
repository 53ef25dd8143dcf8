// Opening, a lookup and a page must not slow down as a collection grows.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { openDB } from '../dist/node.mjs'
import { cities } from './cities.mjs'
import { against, alternate, figure, printTable, time } from './measure.mjs'

const SIZES = [100_000, 1_000_000]
const BATCH = 50_000
const CALLS = 200

async function build(path, size) {
  const db = await openDB(path)
  const collection = db.collection('cities')
  for (const fields of ['lat', ['country', 'name']]) await collection.createIndex(fields)
  const ids = []
  for (let at = 0; at < size; at += BATCH)
    ids.push(...(await collection.insertMany(cities(at, at + BATCH))))
  await db.close()
  return { path, ids }
}

const page = async (collection, filter, sort) =>
  (await collection.find(filter, { sort, limit: 50 })).length === 50

/** Each gives whether its answer was whole. `n` differs in every call, so no call repeats another. */
const READS = {
  'lookup by id': async (collection, n, ids) =>
    (await collection.findOne({ _id: ids[(n * 7919) % ids.length] })) !== null,
  'page of 50 from a range of `lat`': (collection, n) =>
    page(collection, { lat: { $lt: ((n * 7919) % 9000) / 100 - 30 } }, { lat: -1 }),
  'page of 50 in one country, by `name`': (collection, n) =>
    page(
      collection,
      { country: ['US', 'FR', 'DE', 'IT'][n % 4], name: { $gte: 'ABCDEFGHIJKLM'[n % 13] } },
      { name: 1 },
    ),
}

export async function run(folder) {
  const files = []
  for (const size of SIZES) files.push(await build(join(folder, `scale-${size}.db`), size))

  const rows = []
  const report = (name, [small, large]) => {
    const ratio = large.ms / small.ms
    rows.push([
      name,
      `${figure(small.ms)} ms`,
      `${figure(large.ms)} ms`,
      ratio.toFixed(2),
      against(ratio, 2),
    ])
  }
  const opening =
    ({ path }) =>
    async () => {
      const { ms, result: db } = await time(() => openDB(path))
      await db.close()
      return { ms }
    }
  report('open', await alternate(41, files.map(opening)))

  const dbs = await Promise.all(files.map(({ path }) => openDB(path)))
  for (const [name, read] of Object.entries(READS)) {
    const reading =
      ({ ids }, at) =>
      async (round) => {
        const collection = dbs[at].collection('cities')
        const { ms } = await time(async () => {
          for (let call = 0; call < CALLS; call++)
            assert(await read(collection, round * CALLS + call, ids))
        })
        return { ms: ms / CALLS }
      }
    report(name, await alternate(21, files.map(reading)))
  }
  await Promise.all(dbs.map((db) => db.close()))
  printTable('Growth', [
    ['Work', '100,000 documents', '1,000,000 documents', 'Ratio', 'Target'],
    ...rows,
  ])
}
