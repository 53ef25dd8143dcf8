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
