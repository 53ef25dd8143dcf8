// Awaits a transaction whose callback never ends.
import { openDB } from 'taladb'

const db = await openDB(':memory:')
await db
  .transaction(() => new Promise(() => {}), { timeoutMs: 50 })
  .catch(({ code }) => console.log(code))
