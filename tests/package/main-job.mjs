import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startReceiver as startCopy } from '../../demo/receiver.mjs'
import { startReceiver } from '../support/receiver.mjs'
import { exec, node } from './apps.mjs'

/** Checks that writes reach a backend through `import`, `require` and the command line. */
export async function checkMainJob(app) {
  for (const [name, program] of [
    ['import', 'import.mjs'],
    ['require', 'require.cjs'],
  ]) {
    const backend = await startCopy()
    await node(app, [program, backend.url]).finally(backend.stop)
    assert.deepEqual(backend.counts, { POST: 2, PUT: 1, DELETE: 1, duplicates: 0 })
    const copy = [...backend.copyOf('notes').values()].map(({ _id, via }) => ({ _id, via }))
    assert.deepEqual(copy, [{ _id: 'kept', via: name }])
  }
  await checkCommandLine(app)
}

async function checkCommandLine(app) {
  const taladb = (...args) => exec(app, join(app, 'node_modules/.bin/taladb'), args)
  const receiver = await startReceiver()
  try {
    const { id } = await (await fetch(`${receiver.url}/control`, { method: 'POST' })).json()
    const sync = { enabled: true, endpoint: `${receiver.url}/inbox/${id}` }
    // YAML, so that the package's one dependency is loaded too.
    writeFileSync(join(app, 'push.yml'), `sync: ${JSON.stringify(sync)}\n`)
    writeFileSync(join(app, 'books.json'), '[{ "title": "Noli" }]')
    await taladb('import', 'cli.db', 'books', '--in', 'books.json', '--create')
    await taladb('sync', 'cli.db', '--config', 'push.yml')
    const requests = await (await fetch(`${receiver.url}/control/${id}/requests`)).json()
    assert.equal(requests.length, 1)
    assert.match(requests[0].body, /"title":"Noli"/)
  } finally {
    await receiver.close()
  }
}
