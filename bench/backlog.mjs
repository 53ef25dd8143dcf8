// A backlog of 1,000,000 events must drain in flat memory and at a steady rate.
import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { openDB } from '../dist/node.mjs'
import { figure, printTable } from './measure.mjs'
import { reply } from './reply.mjs'

const EVENTS = 1_000_000
const ROUNDS = 1000

/** `sync` is left out of the last case, as a failing document holds up its whole collection. */
const CASES = [
  { format: 'webhook', stuck: 0 },
  { format: 'sync', stuck: 0 },
  { format: 'webhook', stuck: 900_000 },
]

/** The stuck document's events are spread through the outbox, so delivery must pass over them. */
async function fill(path, format, config, stuck) {
  const db = await openDB(path, { [format]: config })
  db[format].pause()
  if (stuck) await db.collection('notes').insert({ _id: 'stuck', edits: 0 }, { report: false })
  for (let round = 0; round < ROUNDS; round++) {
    await db.transaction(async (tx) => {
      const notes = tx.collection('notes')
      const edit = () => notes.updateOne({ _id: 'stuck' }, { $inc: { edits: 1 } })
      await Promise.all(Array.from({ length: stuck / ROUNDS }, edit))
      const note = (_, at) => ({ title: `Note ${at} of round ${round}`, done: false })
      await notes.insertMany(Array.from({ length: (EVENTS - stuck) / ROUNDS }, note))
    })
  }
  assert.equal(db[format].status().pending, EVENTS)
  await db.close()
}

function print(title, tenths) {
  printTable(title, [
    ['Tenth', ...tenths.map((_, at) => at + 1)],
    ['Events a second', ...tenths.map(({ rate }) => figure(rate))],
    ['Resident MiB', ...tenths.map(({ rss }) => Math.round(rss / 2 ** 20))],
  ])
}

export async function run(folder) {
  for (const { format, stuck } of CASES) {
    const path = join(folder, `backlog-${format}-${stuck}.db`)
    const receiver = fork(new URL('backlog-receiver.mjs', import.meta.url))
    const config = {
      enabled: true,
      endpoint: `http://127.0.0.1:${await reply(receiver)}/events`,
      batch: { max_events: 100 },
      max_outbox_bytes: 2 ** 30,
    }
    await fill(path, format, config, stuck)
    const phases = [EVENTS - stuck, stuck].filter(Boolean)
    const job = JSON.stringify({ path, format, config, phases })
    const drain = fork(new URL('backlog-drain.mjs', import.meta.url), [job])
    await reply(drain)

    const { tenths, pending } = await reply(drain, 'measure')
    assert.equal(pending, stuck)
    const behind = stuck ? `, among ${figure(stuck)} of a failing document` : ''
    print(`\`${format}\`: ${figure(EVENTS - stuck)} events${behind}`, tenths)
    if (stuck) {
      await reply(receiver, 'heal')
      print(`That document's events, once it is accepted`, (await reply(drain, 'measure')).tenths)
    }
    assert.equal(await reply(receiver, 'count'), EVENTS)
    drain.send('close')
    await once(drain, 'exit')
    receiver.disconnect()
  }
}
