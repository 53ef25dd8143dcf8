// Inserts and updates until it is killed, printing the id of each document that it has finished.
import { openDB } from 'taladb'

const { name, webhook } = JSON.parse(process.argv[2])
const notes = (await openDB(name, { webhook })).collection('notes')

for (;;) {
  const _id = await notes.insert({ n: 1 })
  await notes.updateOne({ _id }, { $inc: { n: 1 } })
  console.log(_id)
}
