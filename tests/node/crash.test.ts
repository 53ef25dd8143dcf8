import type { Context } from '../suite/harness/case'
import { idsOf, stats } from '../suite/harness/documents'
import { testsOnNode } from '../support/node-host'
import { startProgram } from '../support/program'

const test = testsOnNode()

/** Kills a writer in mid-stream, none of whose requests has been answered. */
async function crash(t: Context, name: string, durable: boolean) {
  const inbox = await t.inbox()
  await inbox.script({ hold: true })
  const webhook = { enabled: true, endpoint: inbox.url, durable }
  const writer = startProgram(t, 'write-forever.mjs', { name, webhook })
  await writer.printed(30)
  await t.until(async () => (await inbox.requests()).length > 0, 'a request')
  const { exit, lines } = await writer.kill()
  expect(exit).toBe('SIGKILL')
  return { acknowledged: lines, unanswered: await inbox.requests() }
}

test('every committed write is reported, in order, after SIGKILL', async (t) => {
  const name = t.path()
  const crashes = [await crash(t, name, true), await crash(t, name, true)]

  const backend = t.backend()
  const db = await t.open({ webhook: backend.webhook() }, name)
  await t.flush(db)

  const stored = await db.collection('notes').find()
  const finished = idsOf(stored.filter((note) => note.n === 2))
  expect(finished).toEqual(expect.arrayContaining(crashes.flatMap((each) => each.acknowledged)))

  const reported = new Map<string, string[]>()
  for (const { method, body } of backend.calls) {
    reported.set(body.id, [...(reported.get(body.id) ?? []), method])
  }
  expect(reported).toEqual(
    new Map(stored.map((note) => [note._id, note.n === 2 ? ['POST', 'PUT'] : ['POST']])),
  )

  // A receiver that had applied these must be able to tell that they are repeats.
  const repeats = crashes.flatMap((each) => each.unanswered).map(({ body }) => body)
  expect(backend.calls.map(({ body }) => body)).toEqual(expect.arrayContaining(repeats))
})

test('with durable: false, SIGKILL loses the events and keeps the documents', async (t) => {
  const name = t.path()
  const { acknowledged } = await crash(t, name, false)

  const backend = t.backend()
  const db = await t.open({ webhook: backend.webhook() }, name)
  await t.flush(db)
  expect(backend.calls).toEqual([])
  expect(db.webhookStats()).toEqual(stats())
  expect(idsOf(await db.collection('notes').find())).toEqual(expect.arrayContaining(acknowledged))
})
