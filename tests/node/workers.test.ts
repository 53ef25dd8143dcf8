import { testsOnNode } from '../support/node-host'
import { startProgram } from '../support/program'

const test = testsOnNode()

// A fault here would take the process down, so the threads run in a child.
for (const ending of ['terminate', 'exit']) {
  for (const mainHoldsFile of [true, false]) {
    const file = mainHoldsFile ? 'a shared file' : 'a file of its own'
    test(`a worker that ends by ${ending} gives up ${file} and its open requests`, async (t) => {
      const inbox = await t.inbox()
      const webhook = { enabled: true, endpoint: inbox.url }
      const input = { name: t.path(), webhook, ending, workers: 4, mainHoldsFile }
      const outcome = await startProgram(t, 'workers.mjs', input).ended
      expect(outcome).toEqual({ exit: 0, lines: ['4'], stderr: '' })

      const reported = (await inbox.requests()).map(({ body }) => body.id)
      expect(reported).toHaveLength(4)
      expect(new Set(reported).size).toBe(4)
    })
  }
}
