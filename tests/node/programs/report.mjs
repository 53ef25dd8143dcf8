// Writes with a channel on, and then ends without closing, stays until killed, or blocks its thread.
import { existsSync } from 'node:fs'
import { openDB } from 'taladb'

const { name, config, count, stay, blockUntil } = JSON.parse(process.argv[2])
if (blockUntil) config.sync.headers = async () => ({ Authorization: 'ann' })
const db = await openDB(name, config)

await db.collection('notes').insertMany(Array.from({ length: count }, () => ({})))
console.log('written')
if (stay) process.stdin.resume()
const cell = new Int32Array(new SharedArrayBuffer(4))
while (blockUntil && !existsSync(blockUntil)) Atomics.wait(cell, 0, 0, 10)
