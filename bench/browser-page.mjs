// The page's half of browser.mjs: the same work, asked of each library in its own words.
import Dexie from 'dexie'
import { deleteDB, openDB } from '../dist/browser.mjs'
import { alternate, time } from './measure.mjs'

const PAGE = 50

/** Both flush each commit to disk, and both have the same two indexes. */
async function openTalaDB(name) {
  const db = await openDB(name, { durability: { flush_every_write: true } })
  const cities = db.collection('cities')
  for (const fields of ['lat', ['country', 'name']]) await cities.createIndex(fields)
  return {
    insert: (documents) => cities.insertMany(documents),
    count: (country) => cities.count({ country }),
    get: (_id) => cities.findOne({ _id }),
    range: (low, high) => cities.find({ lat: { $gte: low, $lt: high } }, { sort: { lat: 1 } }),
    page: (country, name) =>
      cities.find({ country, name: { $gte: name } }, { sort: { name: 1 }, limit: PAGE }),
    remove: () => db.close().then(() => deleteDB(name)),
  }
}

async function openDexie(name) {
  const db = new Dexie(name, { chromeTransactionDurability: 'strict' })
  db.version(1).stores({ cities: '++id, lat, [country+name]' })
  const { cities } = await db.open()
  const byName = (country, name) =>
    cities.where('[country+name]').between([country, name], [country, Dexie.maxKey])
  return {
    insert: (documents) => cities.bulkAdd(documents, { allKeys: true }),
    count: (country) => byName(country, '').count(),
    get: (id) => cities.get(id),
    range: (low, high) => cities.where('lat').between(low, high).toArray(),
    page: (country, name) => byName(country, name).limit(PAGE).toArray(),
    remove: () => db.delete(),
  }
}

const COUNTRIES = ['US', 'FR', 'DE', 'IT']

/** Each is a number of calls, and the nth call. */
const READS = {
  'lookup by id': [200, (side, n) => side.get(side.ids[(n * 7919) % side.ids.length])],
  'page of 50 in one country, by `name`': [
    52,
    (side, n) => side.page(COUNTRIES[n % 4], 'ABCDEFGHIJKLM'[n % 13]),
  ],
  'one degree of `lat`': [20, (side, n) => side.range(35 + (n % 20), 36 + (n % 20))],
  'count of one country': [20, (side, n) => side.count(COUNTRIES[n % 4])],
}

const withoutOwnKeys = (key, value) => (/^(_|id$)/.test(key) ? undefined : value)

/** Gives each measure's `[ours, theirs]`, with their results as text for the caller to compare. */
export async function measure(cities) {
  const sides = []
  const inserting = (open, at) => async (round) => {
    await sides[at]?.remove()
    const side = (sides[at] = await open(`cities-${round}`))
    const documents = structuredClone(cities)
    const { ms, result } = await time(() => side.insert(documents))
    side.ids = result
    return { ms, result: new Set(result).size }
  }
  const measures = {
    [`insert ${cities.length.toLocaleString('en-US')} cities`]: await alternate(
      3,
      [openTalaDB, openDexie].map(inserting),
    ),
  }
  for (const [name, [calls, read]] of Object.entries(READS)) {
    const reading = (side) => async (round) => {
      const results = []
      const { ms } = await time(async () => {
        for (let n = 0; n < calls; n++) results.push(await read(side, round * calls + n))
      })
      return { ms: ms / calls, result: JSON.stringify(results, withoutOwnKeys) }
    }
    measures[name] = await alternate(7, sides.map(reading))
  }
  return measures
}
