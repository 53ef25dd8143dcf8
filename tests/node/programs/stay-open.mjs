// Holds a file open until it is killed.
import { openDB } from 'taladb'

const db = await openDB(JSON.parse(process.argv[2]).name)
await db.collection('notes').insert({})
console.log('open')
process.stdin.resume().on('end', () => db.close())
