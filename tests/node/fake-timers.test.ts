// The client's clock is Jest's here, while the engine's threads still answer in real time.
import type { Context } from '../suite/harness/case'
import { stats } from '../suite/harness/documents'
import { testsOnNode } from '../support/node-host'

const test = testsOnNode()

/** Opens a database under fake timers. Its backend gives `answer` and notes when it was asked. */
async function withFakeTimers(t: Context, options: object, answer: number | 'hold') {
  jest.useFakeTimers()
  const start = performance.now()
  const attempts: number[] = []
  const { db, notes } = await t.reporting(options, () => {
    attempts.push(performance.now() - start)
    return answer
  })
  t.defer(async () => {
    // The close may wait on timers that belong to the fake clock.
    let closed = false
    void db.close().then(() => (closed = true))
    await t.until(() => {
      jest.advanceTimersByTime(100)
      return closed
    }, 'the close')
    jest.useRealTimers()
  })

  /** Lets the engine work through all that the client has asked of it, and what that leads to. */
  async function settle() {
    for (let trip = 0; trip < 4; trip++) await db.collection('_barrier').insert({})
  }

  /** Moves the clock by `ms`, stopping just short to give anything early the chance to show. */
  async function advance(ms: number) {
    await settle()
    jest.advanceTimersByTime(ms - 1)
    await settle()
    jest.advanceTimersByTime(1)
  }

  return { db, notes, attempts, advance, settle }
}

for (const durable of [true, false]) {
  test(`retries come after exactly 200, 400 and 800 ms (durable: ${durable})`, async (t) => {
    const { db, notes, attempts, advance, settle } = await withFakeTimers(t, { durable }, 500)
    await notes.insert({})
    for (const [index, delay] of [200, 400, 800].entries()) {
      await t.until(() => attempts.length > index, 'an attempt')
      await advance(delay)
    }
    await t.until(() => attempts.length > 3, 'an attempt')
    await settle()
    expect(attempts).toEqual([0, 200, 600, 1400])
    expect(db.webhookStats()).toEqual(stats(durable ? { pending: 1 } : { failed: 1 }))
  })
}

test('the long backoff never gives up, and never waits more than five minutes', async (t) => {
  const { db, notes, attempts, advance } = await withFakeTimers(t, { retries: 0 }, 500)
  await notes.insert({})
  for (let made = 1; made <= 20; made++) {
    await t.until(() => attempts.length >= made, 'an attempt')
    await advance(300_000)
  }
  await t.until(() => attempts.length > 20, 'an attempt')
  expect(db.webhookStats()).toEqual(stats({ pending: 1 }))
})

test('after a 401, unchanged headers probe once a minute', async (t) => {
  const { notes, attempts, advance, settle } = await withFakeTimers(t, {}, 401)
  await notes.insert({})
  await t.until(() => attempts.length > 0, 'an attempt')
  for (let step = 0; step < 18; step++) await advance(10_000)
  await t.until(() => attempts.length > 3, 'the third probe')
  await settle()
  expect(attempts).toEqual([0, 60_000, 120_000, 180_000])
})

test('after a 401, a new token is found on the long backoff', async (t) => {
  let token = 'stale'
  const headers = () => ({ Authorization: token })
  const { notes, attempts, advance } = await withFakeTimers(t, { headers }, 401)
  await notes.insert({})
  await t.until(() => attempts.length > 0, 'an attempt')
  token = 'fresh'
  await advance(2000)
  await t.until(() => attempts.length > 1, 'the new token')
  expect(attempts[1]).toBeGreaterThanOrEqual(1000)
})

test('a flush starts the long backoff afresh', async (t) => {
  const { db, notes, attempts, settle } = await withFakeTimers(t, { retries: 0 }, 500)
  await notes.insert({})
  await t.until(() => attempts.length > 0, 'an attempt')
  await settle()
  expect(attempts).toEqual([0])

  const flushed = db.flushWebhook(1)
  await t.until(() => attempts.length > 1, 'an attempt')
  await settle()
  expect(attempts).toEqual([0, 0])
  jest.advanceTimersByTime(1)
  expect(await flushed).toBe(false)
})

test('close does not wait for the long backoff', async (t) => {
  const { db, notes, attempts, settle } = await withFakeTimers(t, { retries: 0 }, 500)
  await notes.insert({})
  await t.until(() => attempts.length > 0, 'an attempt')
  await settle()
  let closed = false
  void db.close().then(() => (closed = true))
  await t.until(() => closed, 'the close')
  expect(jest.getTimerCount()).toBe(0)
})

test('a request is given up after 30 seconds', async (t) => {
  const options = { durable: false, retries: 0 }
  const { db, notes, attempts, advance, settle } = await withFakeTimers(t, options, 'hold')
  await notes.insert({})
  await t.until(() => attempts.length > 0, 'an attempt')
  await advance(29_999)
  await settle()
  expect(db.webhookStats()).toEqual(stats({ pending: 1 }))
  jest.advanceTimersByTime(1)
  await t.until(() => db.webhookStats().failed === 1, 'the time-out')
})
