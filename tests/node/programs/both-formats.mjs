// Loads the package with `import` and with `require`, and uses one file through both.
import { createRequire } from 'node:module'
import * as imported from 'taladb'

const required = createRequire(import.meta.url)('taladb')
const { name, webhook } = JSON.parse(process.argv[2])

const first = await imported.openDB(name, { webhook })
const second = await required.openDB(name, { webhook })
await first.collection('notes').insert({ _id: 'imported' })
await second.collection('notes').insert({ _id: 'required' })
const error = await second
  .collection('notes')
  .insert({ _id: 'imported' })
  .catch((error) => error)
await Promise.all([first.close(), second.close()])

console.log(
  JSON.stringify({
    imported: Object.keys(imported).sort(),
    required: Object.keys(required).sort(),
    code: error.code,
    recognised: [error instanceof imported.TalaDBError, error instanceof required.TalaDBError],
  }),
)
