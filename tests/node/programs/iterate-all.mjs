// Walks a collection, and prints how many documents it met and by how much its memory grew.
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { openDB } from 'taladb'

setFlagsFromString('--expose-gc')
const collectGarbage = runInNewContext('gc')

const { name, options } = JSON.parse(process.argv[2])
const db = await openDB(name)
const before = process.memoryUsage.rss()
let [count, peak] = [0, before]
for await (const note of db.collection('notes').iterate({}, options)) {
  if (note.text && ++count % 1000 !== 0) continue
  collectGarbage()
  peak = Math.max(peak, process.memoryUsage.rss())
}
console.log(JSON.stringify({ count, grewMiB: (peak - before) / 2 ** 20 }))
await db.close()
