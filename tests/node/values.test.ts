// Value rules that only Node can show.
import { runInNewContext } from 'node:vm'
import { equal, rejects } from '../suite/harness/assert'
import { fieldsOf } from '../suite/harness/documents'
import { testsOnNode } from '../support/node-host'

const test = testsOnNode()

test('a Buffer comes back as a Uint8Array, without the rest of its pool', async (t) => {
  const notes = await t.collection([{ bytes: Buffer.from('abc') }])
  equal((await notes.findOne({ bytes: Buffer.from('abc') })).bytes, new Uint8Array([97, 98, 99]))
})

test('values from another realm follow the same rules', async (t) => {
  const foreign = runInNewContext(
    '({ at: new Date(1), bytes: new Uint8Array([1]), vector: new Float32Array([1]), list: [{}] })',
  )
  const notes = await t.collection([foreign])
  equal(fieldsOf(await notes.findOne({})), {
    at: new Date(1),
    bytes: new Uint8Array([1]),
    vector: new Float32Array([1]),
    list: [{}],
  })
  await rejects(notes.insert(runInNewContext('({ lookup: new Map() })')), 'INVALID_DOCUMENT')
})
