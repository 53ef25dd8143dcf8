// One round of every kind of work on one side, in a process of its own so that its memory is its own.
import { createHash } from 'node:crypto'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { cities } from '../cities.mjs'
import { median, time } from '../measure.mjs'

const [side, folder, size] = [process.argv[2], process.argv[3], Number(process.argv[4])]
const scale = size / 100_000

/** As long as a ULID, and rising as ULIDs do. */
const idOf = (n) => `01K${n.toString(32).toUpperCase().padStart(23, '0')}`
const withIds = (from, to) =>
  cities(from, to).map((city, at) => ({ _id: idOf(from + at), ...city }))

/** The same for the same documents in any order, whatever else a side keeps in them. */
function digest(documents) {
  const fields = ['_id', 'name', 'lat', 'lng', 'country', 'admin1', 'admin2', 'visited']
  const lines = documents.map((document) =>
    JSON.stringify(fields.map((field) => document[field] || 0)),
  )
  return `${lines.length} ${createHash('sha256').update(lines.sort().join()).digest('hex')}`
}

/**
 * A read is short and changes nothing, so it is repeated. `work` moves a bound by a hair each time,
 * or a side that remembers its queries' answers would run only the first.
 */
async function read(work) {
  const runs = []
  for (let run = 0; run < 5; run++) {
    const { ms, result } = await time(() => work(run * 1e-9))
    runs.push({ ms, result: run === 0 && digest(result) })
  }
  return { ms: median(runs.map(({ ms }) => ms)), result: runs[0].result }
}

async function write(work, written) {
  return { ms: (await time(work)).ms, result: digest(await written()) }
}

const db = await (await import(`./${side}.mjs`)).open(join(folder, 'cities.db'))
const results = {}

let documents = withIds(0, size)
results.insertMany = await write(
  () => db.insertMany(documents),
  () => db.inCountry('FR'),
)
documents = withIds(size, size + 500 * scale).map((city) => ({ ...city, country: 'new' }))

const ids = Array.from({ length: 5000 * scale }, (_, n) => idOf((n * 7919) % size))
results.lookups = await read(async () => {
  const found = []
  for (const id of ids) found.push(await db.get(id))
  return found
})
results.indexed = await read((hair) => db.between(40 - hair, 42.6))
results.scan = await read((hair) => db.scan('08', 20 + hair))
results.numericScan = await read((hair) => db.scanNumbers(100 + hair, 120))
results.updateMany = await write(
  () => db.mark('IT', 'AT'),
  async () => [...(await db.inCountry('IT')), ...(await db.inCountry('AT'))],
)
results.inserts = await write(
  () => Promise.all(documents.map((document) => db.insert(document))),
  () => db.inCountry('new'),
)
await db.close()

const fileBytes = readdirSync(folder).reduce(
  (sum, name) => sum + statSync(join(folder, name)).size,
  0,
)
process.send({ results, fileBytes, peakBytes: process.resourceUsage().maxRSS * 1024 }, () =>
  process.exit(),
)
