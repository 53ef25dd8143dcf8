// TalaDB beside hand-written SQL, and beside other document databases, on real cities.
import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { against, figure, median, printTable } from './measure.mjs'
import { buildBetterSqlite3 } from './peers/load.mjs'

/** Each with the most that our time may be of better-sqlite3's. */
const WORK = {
  insertMany: [(size) => `\`insertMany\` of ${size}`, 1],
  lookups: [(_, found) => `${found} awaited lookups by id`, 1.2],
  indexed: [(_, found) => `indexed read of ${found}`, 1],
  scan: [() => 'unindexed scan on two fields', 0.7],
  numericScan: [() => 'the same, with no string to look for', 0.7],
  updateMany: [(_, found) => `\`updateMany\` of ${found}`, 1.5],
  inserts: [(_, found) => `${found} inserts at once, each durable`, 0.2],
}

/** How each side stores its data, since they do not all promise the same. */
const NOTES = {
  taladb: 'SQLite with a write-ahead log, synced at every commit.',
  'better-sqlite3':
    'JSON rows and expression indexes, with a write-ahead log, synced at every commit. Ratios and targets are against this side.',
  watermelondb:
    'ordinary columns in SQLite through its Node.js adapter, with a rollback journal, synced at every commit. It keeps every record in memory once seen, and answers lookups from there.',
  rxdb: 'memory storage, so nothing is durable and there is no file. Its free SQLite storage stops at 500 documents, and its other free storages need a browser, Deno or a server.',
}

const RUNS = [
  { size: 100_000, rounds: 5, sides: Object.keys(NOTES) },
  // The other two hold every document in memory, and would take minutes.
  { size: 1_000_000, rounds: 3, sides: ['taladb', 'better-sqlite3'] },
]

async function round(parent, side, size) {
  const folder = mkdtempSync(join(parent, `${side}-`))
  const child = fork(new URL('sides/work.mjs', import.meta.url), [side, folder, size], {
    env: { ...process.env, NODE_ENV: 'production' },
  })
  const [[report], [code]] = await Promise.all([
    Promise.race([once(child, 'message'), once(child, 'exit')]),
    once(child, 'exit'),
  ])
  assert.equal(code, 0, `${side} failed`)
  rmSync(folder, { recursive: true })
  return report
}

export async function run(folder) {
  buildBetterSqlite3()
  for (const { size, rounds, sides } of RUNS) {
    const reports = sides.map(() => [])
    for (let turn = 0; turn < rounds * sides.length; turn++) {
      const at = (turn + Math.floor(turn / sides.length)) % sides.length
      reports[at].push(await round(folder, sides[at], size))
    }
    const medians = (pick) => reports.map((own) => median(own.map(pick)))
    const rows = Object.entries(WORK).map(([work, [name, target]]) => {
      const answers = new Set(reports.flat().map(({ results }) => results[work].result))
      assert.equal(answers.size, 1, `The sides differ in ${work}: ${[...answers]}`)
      const times = medians(({ results }) => results[work].ms)
      const ratio = times[0] / times[1]
      const counts = [size, parseInt([...answers][0])].map((count) => count.toLocaleString('en-US'))
      return [
        name(...counts),
        ...times.map((ms) => `${figure(ms)} ms`),
        ratio.toFixed(2),
        against(ratio, target),
      ]
    })
    for (const [name, key] of [
      ['peak memory', 'peakBytes'],
      ['file size', 'fileBytes'],
    ]) {
      const sizes = medians((report) => report[key] / 2 ** 20)
      rows.push([
        name,
        ...sizes.map((mib) => `${figure(mib)} MiB`),
        (sizes[0] / sizes[1]).toFixed(2),
        '',
      ])
    }
    printTable(`${size.toLocaleString('en-US')} cities on Node.js`, [
      ['Work', ...sides, 'Ratio', 'Target'],
      ...rows,
    ])
  }
  console.log()
  for (const [side, note] of Object.entries(NOTES)) console.log(`- ${side}: ${note}`)
}
