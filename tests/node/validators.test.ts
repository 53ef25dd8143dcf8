import { randomUUID } from 'node:crypto'
import * as v from 'valibot'
import { z } from 'zod'
import { rejects } from '../suite/harness/assert'
import { testsOnNode } from '../support/node-host'

const test = testsOnNode()

const zodFields = { n: z.number().max(9), at: z.date(), tag: z.string().default('none') }
const valibotFields = {
  n: v.pipe(v.number(), v.maxValue(9)),
  at: v.date(),
  tag: v.optional(v.string(), 'none'),
}

for (const [name, schema] of Object.entries({
  'a Zod object': z.object(zodFields),
  'a strict Zod object': z.strictObject(zodFields),
  'a Zod object that requires _id': z.object({ ...zodFields, _id: z.string() }),
  'an async Zod object': z.object(zodFields).refine(async () => true),
  'a Zod object with a catch-all': z.object(zodFields).catchall(z.number()),
  'a strict Valibot object that requires _id': v.strictObject({
    ...valibotFields,
    _id: v.string(),
  }),
  'a Valibot object': v.object(valibotFields),
  'a strict, async Valibot object': v.strictObjectAsync(valibotFields),
})) {
  test(`${name} guards inserts and updates`, async (t) => {
    const notes = (await t.open()).collection('notes', { schema })
    const at = new Date(5)
    await notes.insert({ _id: 'a', n: 8, at })
    await notes.updateOne({}, { $inc: { n: 1 } })
    await rejects(notes.updateOne({}, { $inc: { n: 1 } }), 'VALIDATION_FAILED', '"n"')
    await rejects(notes.insert({ _id: 'b', n: 1, at: 'now' }), 'VALIDATION_FAILED', '"at"')
    expect(await notes.find()).toMatchObject([{ _id: 'a', n: 9, at, tag: 'none' }])
  })
}

const n = z.number()
const valibotId = v.pipe(v.string(), v.uuid())

for (const [name, schema] of Object.entries({
  'optional in Zod': z.object({ _id: z.uuid().optional(), n }),
  'optional in strict Zod': z.strictObject({ _id: z.uuid().exactOptional(), n }),
  'optional in a Zod union': z.union([
    z.strictObject({ _id: z.uuid().optional(), n }),
    z.strictObject({ text: z.string() }),
  ]),
  'defaulted in Zod': z.object({ _id: z.uuid().default(randomUUID), n }),
  'optional in strict Valibot': v.strictObject({ _id: v.exactOptional(valibotId), n: v.number() }),
  'defaulted in async Valibot': v.objectAsync({
    _id: v.optional(valibotId, () => randomUUID()),
    n: v.number(),
  }),
})) {
  test(`an _id that is ${name} is judged when the caller chooses it`, async (t) => {
    const notes = (await t.open()).collection('notes', { schema })
    for (const write of [
      (_id) => notes.insert({ _id, n: 1 }),
      (_id) => notes.replaceOne({ _id }, { n: 1 }, { upsert: true }),
      (_id) => notes.updateOne({ _id }, { $set: { n: 1 } }, { upsert: true }),
    ]) {
      await rejects(write('nope'), 'VALIDATION_FAILED', '"_id"')
      const _id = randomUUID()
      await write(_id)
      expect(await notes.findOne({ _id })).toMatchObject({ n: 1 })
    }
    expect(await notes.count()).toBe(3)
  })

  test(`an _id that is ${name} may be generated, and then never changes`, async (t) => {
    const notes = (await t.open()).collection('notes', { schema })
    const _id = await notes.insert({ n: 1 })
    await notes.updateOne({ _id }, { $inc: { n: 1 } })
    await notes.replaceOne({ n: 2 }, { n: 3 })
    await notes.replaceOne({ n: 3 }, { n: 4 }, { upsert: true })
    await notes.replaceOne({ _id }, { _id: undefined, n: 5 })
    await notes.updateOne({ n: 0 }, { $set: { n: 6 } }, { upsert: true })
    expect(await notes.find()).toMatchObject([{ _id, n: 5, _v: 5 }, { n: 6 }])
  })
}

test("a strict schema that does not know _id blames the caller's key alone", async (t) => {
  const db = await t.open()
  await db.collection('notes').insert({ title: 'a' })
  for (const [schema, place] of [
    [v.strictObject({ title: v.string() }), 'at "titel".'],
    [z.strictObject({ title: z.string() }), 'at its top level.'],
  ] as const) {
    const update = db.collection('notes', { schema }).updateOne({}, { $set: { titel: 'b' } })
    const { cause } = await rejects(update, 'VALIDATION_FAILED', place)
    expect(cause).toMatchObject([{ message: expect.not.stringContaining('_id') }])
  }
})

test('a rule that compares a field with an optional _id holds for updates too', async (t) => {
  const schema = z
    .object({ _id: z.string().optional(), parent: z.string() })
    .refine(({ _id, parent }) => _id !== parent)
  const notes = (await t.open()).collection('notes', { schema })
  await notes.insert({ _id: 'a', parent: 'b' })
  await rejects(notes.insert({ _id: 'c', parent: 'c' }), 'VALIDATION_FAILED')
  await rejects(notes.updateOne({}, { $set: { parent: 'a' } }), 'VALIDATION_FAILED')
})
