// Indexing and a range query, beside @beaker/webdb, from the same archive in memory.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { WebDB } from 'taladb/webdb'
import { against, alternate, figure, median, printTable, time } from './measure.mjs'

const SITE = 'dat://bench.test'
const [FILES, MANY_FILES, RANGE] = [5_000, 50_000, 500]

function archiveClass(count) {
  const files = new Map()
  for (let n = 0; n < count; n++) {
    // Scattered, and all of one width, as the peer may order numbers as text.
    const score = 100_000 + ((n * 7919) % count)
    const record = { family: `Family ${n % 400}`, given: `Given ${n % 97}`, score }
    files.set(`/people/${n}.json`, JSON.stringify(record))
  }
  const log = [...files.keys()].map((path, at) => ({ path, version: at + 1, type: 'put' }))
  return class {
    url = SITE
    getInfo = async () => ({ version: count, isOwner: false })
    history = async ({ start, end }) =>
      log.filter(({ version }) => version >= start && version < end)
    readFile = async (path) => files.get(path)
  }
}

async function index(Class, name, count) {
  const webdb = new Class(name, { DatArchive: archiveClass(count) })
  webdb.define('people', {
    index: ['family', 'family+given', 'score'],
    filePattern: '/people/*.json',
  })
  await webdb.open()
  const { ms } = await time(() => webdb.indexArchive(SITE, { watch: false }))
  assert.equal(await webdb.people.count(), count)
  return { ms, webdb }
}

function contentsOf(records) {
  return records.map((record) => [record.getRecordURL(), record.family, record.given, record.score])
}

export async function run(folder, requirePeer) {
  async function ourMedian(count) {
    const times = []
    for (let round = 0; round < 3; round++) {
      const { ms, webdb } = await index(WebDB, join(folder, `${count}-${round}.db`), count)
      times.push(ms)
      await webdb.close()
    }
    return median(times)
  }

  const theirs = await index(requirePeer('@beaker/webdb'), join(folder, 'peer'), FILES)
  const ours = await index(WebDB, join(folder, 'ours.db'), FILES)
  const tables = [ours, theirs].map(({ webdb }) => webdb.people)
  const inRange = (people) =>
    people
      .where('score')
      .between(101_000, 101_000 + RANGE, { includeLower: true })
      .toArray()
  const [ourRange, theirRange] = await alternate(
    41,
    tables.map((people) => () => time(() => inRange(people))),
  )
  assert.equal(ourRange.result.length, RANGE)
  // The peer does not always give a range in order. Ours must.
  const inOrder = [...theirRange.result].sort((a, b) => a.score - b.score)
  assert.deepEqual(contentsOf(ourRange.result), contentsOf(inOrder))
  const [ourAll, theirAll] = await Promise.all(tables.map((people) => people.toArray()))
  assert.deepEqual(contentsOf(ourAll).sort(), contentsOf(theirAll).sort())
  await Promise.all([ours.webdb.close(), theirs.webdb.close()])
  const [few, many] = [await ourMedian(FILES), await ourMedian(MANY_FILES)]

  const row = (name, ms, peerMs, limit) => [
    name,
    figure(ms),
    figure(peerMs),
    figure(ms / peerMs),
    against(ms / peerMs, limit),
  ]
  printTable('WebDB beside @beaker/webdb', [
    ['Work', 'TalaDB (ms)', '@beaker/webdb (ms)', 'Ratio', 'Target'],
    row('Index 5,000 files, three indexes', few, theirs.ms, 1 / 25),
    row('Range query, 500 records', ourRange.ms, theirRange.ms, 1),
  ])
  const growth = many / MANY_FILES / (few / FILES)
  printTable('WebDB as a source grows', [
    ['Files', 'Indexing (ms)', 'Time per file, against 5,000', 'Target'],
    ['5,000', figure(few), 1, ''],
    ['50,000', figure(many), figure(growth), against(growth, 1.5)],
  ])
}
