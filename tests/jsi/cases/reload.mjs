import assert from 'node:assert/strict'
import { startRecorder } from './recorder.mjs'

const RELOADS = 25
const FLUSH_MS = 60_000

/** The ways in which a runtime's end and its successor's start can fall. */
const RELOAD_ORDERS = {
  async 'invalidating and then destroying the runtime'(old, startNext) {
    await old.invalidate()
    await old.destroy()
    return startNext()
  },
  async 'destroying the runtime without notice'(old, startNext) {
    await old.destroy()
    return startNext()
  },
  async 'opening the next runtime before the old one is destroyed'(old, startNext) {
    await old.invalidate()
    const next = await startNext()
    await old.destroy()
    return next
  },
  async 'opening the next runtime before the old one is invalidated'(old, startNext) {
    const next = await startNext()
    await old.invalidate()
    await old.destroy()
    return next
  },
}

async function setUp({ host, defer }) {
  const recorder = await startRecorder()
  defer(recorder.close)
  const acknowledged = new Map()
  async function start() {
    const app = host.startApp({ onNotice: ({ id, step }) => acknowledged.set(id, step) })
    await app.call('open', 'app.db', recorder.options(app))
    return app
  }
  return { recorder, acknowledged, start }
}

const someNotes = (count) => Array.from({ length: count }, () => ({ step: 1 }))

/** Checks that each revision of each note arrived, in order, and that no runtime sent one twice. */
async function assertAllArrived(app, recorder) {
  assert.equal(await app.call('db', 'flushWebhook', FLUSH_MS), true)
  const documents = await app.call('notes', 'find', {})

  const attempts = new Set(recorder.requests.map(({ sender, key }) => `${sender} ${key}`))
  assert.equal(attempts.size, recorder.requests.length)

  // An event whose reply died with its runtime comes again, under the same key.
  const events = new Map(recorder.requests.map((request) => [request.key, request]))
  const steps = new Map()
  for (const { id, document } of events.values()) {
    steps.set(id, [...(steps.get(id) ?? []), document.step])
  }
  const upTo = (last) => Array.from({ length: last }, (_, i) => i + 1)
  assert.deepEqual(steps, new Map(documents.map(({ _id, step }) => [_id, upTo(step)])))
  return documents
}

const cases = {
  async 'a transaction that its runtime leaves open is rolled back'(context) {
    const { recorder, start } = await setUp(context)
    const old = await start()
    await old.call('leaveTransactionOpen')
    await old.destroy()

    const next = await start()
    const id = await next.call('notes', 'insert', { step: 1 })
    const documents = await assertAllArrived(next, recorder)
    assert.deepEqual(
      documents.map(({ _id }) => _id),
      [id],
    )
  },

  async 'two live runtimes on one file send each event once'(context) {
    const { recorder, start } = await setUp(context)
    recorder.holding = true
    const old = await start()
    await old.call('notes', 'insertMany', someNotes(100))
    await recorder.until(() => recorder.requests.length > 0)

    const next = await start()
    await next.call('notes', 'updateMany', {}, { $inc: { step: 1 } })
    await old.call('notes', 'insertMany', someNotes(100))
    recorder.release()

    await assertAllArrived(next, recorder)
    assert.equal(recorder.requests.length, 300)
  },

  async 'an invalidated runtime that is still running writes nothing more'(context) {
    const { start } = await setUp(context)
    const old = await start()
    await old.invalidate()
    old.call('notes', 'insert', { step: 1 }).catch(() => {})
    // Its JavaScript still answers, and has by then made the call above.
    await old.call('changeAppState', 'background')

    const next = await start()
    await next.call('notes', 'insert', { step: 1 })
    assert.equal(await next.call('notes', 'count', {}), 1)
  },
}

for (const [order, reload] of Object.entries(RELOAD_ORDERS)) {
  cases[`${order} in mid-delivery loses no event`] = async (context) => {
    const { recorder, start } = await setUp(context)
    // No request is answered until the last reload, so each runtime dies holding claims.
    recorder.holding = true
    let app = await start()
    for (let i = 0; i < RELOADS; i++) {
      await app.call('notes', 'insertMany', someNotes(4))
      await app.call('notes', 'updateMany', { step: 1 }, { $inc: { step: 1 } })
      await recorder.until(() => recorder.from(app).length > 0)
      app = await reload(app, start)
    }
    recorder.release()
    const documents = await assertAllArrived(app, recorder)
    assert.equal(documents.length, RELOADS * 4)
  }

  cases[`${order} with writes in flight keeps and reports each one acknowledged`] = async (
    context,
  ) => {
    const { recorder, acknowledged, start } = await setUp(context)
    let app = await start()
    let failure
    for (let i = 0; i < RELOADS; i++) {
      app.call('keepWriting', 8).catch((error) => {
        // What a write gets if it is made at the very moment of invalidation.
        if (error.code !== 'DATABASE_CLOSED') failure = error
      })
      // A different count each time moves the moment of destruction.
      await recorder.until(() => recorder.from(app).length > 10 + i)
      app = await reload(app, start)
    }
    assert.ifError(failure)
    const documents = await assertAllArrived(app, recorder)
    const stored = new Map(documents.map(({ _id, step }) => [_id, step]))
    assert.ok(acknowledged.size > 0)
    for (const [id, step] of acknowledged) assert.ok(stored.get(id) >= step, `${id} lost a write`)
  }
}

export default cases
