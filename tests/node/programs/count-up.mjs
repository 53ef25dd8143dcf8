// Migrates, then raises a shared counter by reading and writing it, and logs each step.
import { openDB } from 'taladb'

const { name, steps } = JSON.parse(process.argv[2])
const up = (tx) => tx.collection('counter').insert({ n: 0 })
const db = await openDB(name, { migrations: [{ version: 1, up }] })

for (let step = 0; step < steps; step++) {
  const n = await db.transaction(async (tx) => {
    const { n } = await tx.collection('counter').findOne()
    await tx.collection('counter').updateOne({}, { $set: { n: n + 1 } })
    return n
  })
  await db.collection('log').insert({ _id: `${n}` })
}
await db.close()
