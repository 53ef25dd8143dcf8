import { testsOnNode } from '../support/node-host'
import { startProgram } from '../support/program'

const test = testsOnNode()

test('a CommonJS script stores and reports', async (t) => {
  const inbox = await t.inbox()
  const input = { name: t.path(), webhook: { enabled: true, endpoint: inbox.url } }
  const outcome = await startProgram(t, 'commonjs.cjs', input).ended
  expect(outcome).toEqual({ exit: 0, lines: ['required'], stderr: '' })
  expect((await inbox.requests()).map(({ body }) => body.id)).toEqual(['required'])
})

test('ESM and CommonJS export the same, and share a file in one process', async (t) => {
  const inbox = await t.inbox()
  const input = { name: t.path(), webhook: { enabled: true, endpoint: inbox.url } }
  const { exit, lines, stderr } = await startProgram(t, 'both-formats.mjs', input).ended
  expect({ exit, stderr }).toEqual({ exit: 0, stderr: '' })

  const { imported, required, ...error } = JSON.parse(lines[0])
  expect(imported).toEqual(expect.arrayContaining(['openDB', 'TalaDBModule', 'TalaDBError']))
  expect(required).toEqual(imported)
  expect(error).toEqual({ code: 'DUPLICATE_KEY', recognised: [true, true] })
  const reported = (await inbox.requests()).map(({ body }) => body.id)
  expect(reported.sort()).toEqual(['imported', 'required'])
})
