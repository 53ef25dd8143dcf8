import { equal, matches, ok, rejects } from '../harness/assert'
import { channelTopic, countersOf, wire } from '../harness/channel'
import { stats, times, ULID } from '../harness/documents'

const { cases, test, testEach } = channelTopic('batches')
export default cases

const idsIn = ({ body }: any): string => body.events.map(({ id }: any) => id).join('')

testEach('one POST holds events in order, under a key that a retry keeps', async (t, channel) => {
  const w = await wire(t, channel, { batch: { max_events: 3 } }, { status: 500, times: 1 })
  await w.db.transaction(async (tx: any) => {
    const notes = tx.collection('notes')
    await notes.insert({ _id: 'a' })
    for (const n of [1, 2]) await notes.updateOne({}, { $set: { n } })
    await notes.deleteOne({})
  })
  await w.flush()
  const [first, again, last, ...rest] = await w.inbox.requests()
  equal([again, rest, last.method, Object.keys(last.body)], [first, [], 'POST', ['events']])
  const events = [...first.body.events, ...last.body.events]
  equal(
    events.map((each) => each.op ?? each._taladb_event),
    ['insert', 'update', 'update', 'delete'],
  )
  for (const { event_id } of events) matches(event_id, ULID)
  ok(first.headers['idempotency-key'] !== last.headers['idempotency-key'], 'another key')
  equal(countersOf(w.delivery), stats({ delivered: 4 }))
})

testEach('a 4xx splits the batch until the refused event stands alone', async (t, channel) => {
  const w = await wire(t, channel, { batch: {}, order: 'collection' }, { status: 400, times: 3 })
  await w.notes.insertMany(times(4, (n) => ({ _id: String(n) })))
  await w.flush()
  const requests = await w.inbox.requests()
  equal(requests.map(idsIn), ['0123', '01', '0', '123'])
  equal(new Set(requests.map(({ headers }) => headers['idempotency-key'])).size, 4)
  equal(countersOf(w.delivery), stats({ delivered: 3, failed: 1 }))
})

test('only the refused documents of a batch become dead letters', async (t) => {
  const { db, notes } = await t.reporting({ batch: { max_events: 16 } }, ({ body }) =>
    body.events.some(({ document }: any) => document.bad) ? 422 : 200,
  )
  await notes.insertMany(times(50, (n) => ({ _id: `d${n}`, bad: n === 7 || n === 33 })))
  await t.flush(db)
  equal((await db.webhook.deadLetters()).map(({ id }: any) => id).sort(), ['d33', 'd7'])
  equal(db.webhookStats(), stats({ delivered: 48, failed: 2 }))
})

testEach('a batch cannot have an endpoint for each operation', async (t, channel) => {
  const { url } = await t.inbox()
  const block = { enabled: true, endpoint: url, delete_endpoint: url, batch: {} }
  await rejects(t.open({ [channel]: block }), 'INVALID_CONFIG', 'delete_endpoint')
})
